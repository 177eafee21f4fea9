package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A countingContext never ends, and counts the functions that wait for it to.
type countingContext struct {
	context.Context
	done    chan struct{}
	waiting int
}

func (c *countingContext) Done() <-chan struct{} { return c.done }

func (c *countingContext) AfterFunc(func()) (stop func() bool) {
	c.waiting++
	return func() bool {
		c.waiting--
		return true
	}
}

func TestAnUnverifiedCallLeavesNothingOnItsConnectionsContext(t *testing.T) {
	ctx := &countingContext{Context: context.Background(), done: make(chan struct{})}
	for _, failure := range []error{nil, errors.New("refused")} {
		req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
		link := Link{Request: req, Unverified: NewUnverifiedKeys(), Transport: transportFunc(func(*http.Request) (*http.Response, error) {
			if ctx.waiting != 1 {
				t.Errorf("%d functions wait during the call, want 1", ctx.waiting)
			}
			return &http.Response{StatusCode: http.StatusUnauthorized, Body: io.NopCloser(strings.NewReader("no"))}, failure
		})}
		if resp, err := link.Forward(); err == nil {
			resp.Body.Close()
		}
		if ctx.waiting != 0 {
			t.Errorf("with error %v, %d functions still wait", failure, ctx.waiting)
		}
	}
}
