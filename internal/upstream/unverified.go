package upstream

import (
	"context"
	"io"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/scproxy/scproxy/internal/payload"
)

const (
	// An upstream is given this long to reject a key, and more for a large request.
	authGrace        = 750 * time.Millisecond
	authGracePerByte = time.Second / (1 << 20)

	maxAccepted = 10_000
	acceptedFor = 5 * time.Minute // a key can be revoked
)

// UnverifiedKeys tells made-up keys from real ones when their callers leave early.
//
// A call that is cancelled before its status line may have been billed, so it is
// charged, and anyone could use up a shared budget that way. Calls on a key
// that the upstream has not lately accepted therefore outlive their caller, just
// long enough to get their 401.
type UnverifiedKeys struct {
	accepted *lru.Cache[callerAtHost, time.Time]
}

// A callerAtHost is one caller at one upstream.
type callerAtHost struct{ caller, host string }

// NewUnverifiedKeys returns a set that knows no key.
func NewUnverifiedKeys() *UnverifiedKeys {
	accepted, _ := lru.New[callerAtHost, time.Time](maxAccepted) // fails only for a size under 1
	return &UnverifiedKeys{accepted}
}

// roundTrip makes one call on a link. A nil receiver trusts every key.
func (p *UnverifiedKeys) roundTrip(l *Link, req *http.Request) (resp *http.Response, err error) {
	if p == nil {
		return l.Transport.RoundTrip(req)
	}
	h := callerAtHost{l.Caller, req.URL.Host}
	if at, ok := p.accepted.Peek(h); ok && time.Since(at) <= acceptedFor {
		resp, err = l.Transport.RoundTrip(req)
	} else {
		resp, err = l.roundTripWithGrace(req)
	}
	if err == nil && resp.StatusCode/100 == 2 {
		p.accepted.Add(h, time.Now())
	}
	return resp, err
}

// roundTripWithGrace ends a call as its context does, but if that is because the
// caller has left, not before the upstream has answered or had its grace.
func (l *Link) roundTripWithGrace(req *http.Request) (*http.Response, error) {
	size := min(req.ContentLength, payload.MaxSize)
	grace, stopGrace := context.WithTimeout(context.Background(), authGrace+time.Duration(size)*authGracePerByte)
	defer stopGrace()
	call, caller := req.Context(), l.Request.Context()
	late := graceContext{context.WithoutCancel(call), call, make(chan struct{})}
	stop := context.AfterFunc(call, func() {
		if caller.Err() != nil {
			<-grace.Done()
		}
		close(late.done)
	})
	resp, err := l.Transport.RoundTrip(req.WithContext(late))
	if err != nil {
		stop()
	} else if resp.StatusCode != http.StatusSwitchingProtocols {
		resp.Body = watchedBody{resp.Body, stop}
	}
	return resp, err
}

// A watchedBody stops watching the call's context when it is closed, since that
// context may last as long as the client's connection.
type watchedBody struct {
	io.ReadCloser
	stop func() bool
}

func (b watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

// A graceContext ends with the error of another, so that a timeout stays one.
type graceContext struct {
	context.Context
	original context.Context
	done     chan struct{}
}

func (c graceContext) Done() <-chan struct{} { return c.done }

func (c graceContext) Err() error {
	select {
	case <-c.done:
		return c.original.Err()
	default:
		return nil
	}
}
