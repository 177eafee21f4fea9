package engine

import (
	"io"
	"net/http"
	"sync"

	"github.com/scproxy/scproxy/internal/payload"
)

// A recorder copies a body as it passes by. If it runs out of room it gives up
// the copy, and the body passes on unharmed.
type recorder struct {
	source  io.ReadCloser
	onClose func()
	closed  sync.Once

	mu   sync.Mutex // a transport may still be reading a request when its response ends
	copy payload.Buffer
	err  error
}

func (r *recorder) watch(source io.ReadCloser, memory *payload.Claim) io.ReadCloser {
	r.source, r.copy.Claim = source, memory.Grow
	return r
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		_, r.err = r.copy.Write(p[:n])
	}
	return n, err
}

func (r *recorder) Close() error {
	err := r.source.Close()
	if r.onClose != nil {
		r.closed.Do(r.onClose)
	}
	return err
}

// text hands over the copy, decoded as the headers say.
func (r *recorder) text(h http.Header, memory *payload.Claim) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return "", r.err
	}
	raw := r.copy.String()
	r.copy, r.err = payload.Buffer{}, io.ErrClosedPipe
	return payload.Decode(raw, h.Get("Content-Encoding"), memory.Grow)
}
