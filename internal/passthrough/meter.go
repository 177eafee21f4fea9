package passthrough

import (
	"io"
	"strings"
	"sync"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
)

// A meter counts the tokens of a response that may be compressed. Its methods
// may be called concurrently, and on nil.
type meter struct {
	encoding string
	claim    *payload.Claim

	mu         sync.Mutex
	plain      dialect.Meter
	compressed strings.Builder
	size       int
	counted    bool // the exchange is over, and its claim must not grow again
}

func (m *meter) add(p []byte) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size += len(p); payload.Plain(m.encoding) {
		_, _ = m.plain.Write(p) // never fails
	} else if !m.counted && m.size <= payload.MaxSize && m.claim.Grow(len(p)) == nil {
		m.compressed.Write(p)
	}
}

// usage returns what the response reported, or else an estimate of its output and false.
func (m *meter) usage() (dialect.Used, bool) {
	if m == nil {
		return dialect.Used{}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counted = true; !payload.Plain(m.encoding) {
		text, err := payload.Decode(m.compressed.String(), m.encoding, m.claim.Grow)
		if err != nil && (text == "" || m.compressed.Len() < m.size) {
			return dialect.Used{Tokens: dialect.Tokens{Output: int64(m.size)}}, false // text shrinks to about a byte a token
		}
		_, _ = io.WriteString(&m.plain, text)
	}
	return m.plain.Used()
}
