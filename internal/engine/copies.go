package engine

import (
	"slices"
	"sync"

	"github.com/scproxy/scproxy/internal/upstream"
)

// copyFinder spots samples that a gateway replayed from its response cache.
// They are not independent, so only the first of them may vote. It is safe for
// concurrent use.
type copyFinder struct {
	mu   sync.Mutex
	seen []original
}

type original struct {
	*sample
	cacheHit bool
}

// isCopy reports whether a sample repeats one from another call.
func (f *copyFinder) isCopy(s *sample) bool {
	cacheHit := upstream.IsCacheHit(s.call.Header)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, earlier := range f.seen {
		a, b := s.call, earlier.call
		replayed := cacheHit || earlier.cacheHit || a.Reply.ID != "" && a.Reply.ID == b.Reply.ID
		if a != b && replayed && a.target.sharesUpstream(b.target) && s.Text == earlier.Text && slices.Equal(s.Calls, earlier.Calls) {
			return true
		}
	}
	f.seen = append(f.seen, original{s, cacheHit})
	return false
}
