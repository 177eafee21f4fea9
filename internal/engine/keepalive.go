package engine

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/verdict"
)

// deliverStream holds a streamed vote. If that takes long enough for a load
// balancer or an SDK to give up, it starts the response without the verdict.
func deliverStream(ctx context.Context, x *exchange.Exchange, v *voteRun) (*http.Response, error) {
	s := &pendingStream{exchange: x, request: v.request, done: make(chan struct{}), ticker: time.NewTicker(x.Settings.Vote.KeepAlive.Duration)}
	ctx, s.cancel = context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		if s.final, s.err = v.run(ctx); s.err != nil && ctx.Err() == nil {
			s.final, s.err = v.errorResponse(s.err, nil), nil
		}
	}()
	select {
	case <-s.done:
		s.ticker.Stop()
		s.cancel()
		if s.err != nil {
			return nil, s.err
		}
		return s.final.send(x), nil
	case <-s.ticker.C:
	}
	header := http.Header{
		"Content-Type": {"text/event-stream; charset=utf-8"}, "Cache-Control": {"no-cache"},
		"X-Accel-Buffering": {"no"}, // or nginx would hold the comments back
	}
	v.calls.cors.copyTo(header)
	(&verdict.Verdict{ID: v.id, Outcome: verdict.Pending}).WriteHeaders(header)
	s.next = strings.NewReader(dialect.KeepAlive)
	return x.Response(http.StatusOK, header, -1, s), nil
}

// A pendingStream is the body of a response that began before its vote ended:
// a comment at each tick, and then the winner's events or an error.
type pendingStream struct {
	exchange *exchange.Exchange
	request  *dialect.Request
	ticker   *time.Ticker
	cancel   context.CancelFunc

	done  chan struct{} // closed once final and err are set
	final response
	err   error // set only if the client has gone

	next     io.Reader
	last     bool // nothing follows next
	finished sync.Once
}

func (s *pendingStream) Read(p []byte) (int, error) {
	for {
		if n, err := s.next.Read(p); n > 0 || len(p) == 0 || s.last {
			return n, err
		}
		select {
		case <-s.ticker.C:
			s.next = strings.NewReader(dialect.KeepAlive)
		case <-s.done:
			if s.err != nil {
				return 0, s.err
			}
			s.finish()
			s.next, s.last = s.ending(), true
		}
	}
}

func (s *pendingStream) ending() io.Reader {
	if s.final.streamed {
		return s.final.body.Reader()
	}
	return strings.NewReader(s.request.ErrorEvent(s.final.status, s.final.body.String(), s.final.verdict.JSON()))
}

// finish records the status that the response would have had.
func (s *pendingStream) finish() {
	s.finished.Do(func() { s.exchange.Finish(cmp.Or(s.final.status, exchange.StatusClientLeft)) })
}

func (s *pendingStream) Close() error {
	s.ticker.Stop()
	s.cancel()
	<-s.done
	s.finish()
	s.exchange.Memory.Release()
	return nil
}
