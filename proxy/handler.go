package proxy

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/scproxy/scproxy/internal/route"
)

// Handler returns a handler that votes in front of next, which serves an
// OpenAI-compatible API and is called once for each sample, concurrently.
// Requests that generate nothing go straight to next. Put authentication
// outside this handler: it checks no tenant's key.
func (p *Proxy) Handler(next http.Handler) http.Handler {
	from := p.through(func(req *http.Request) (*http.Response, error) { return p.serveInProcess(next, req) })
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !route.Of(req).Generates || route.Upgrades(req) || req.Context().Value(madeBy{p}) != nil {
			if req.Header[Header] != nil {
				req = own(req.Context(), req)
				req.Header.Del(Header)
			}
			next.ServeHTTP(w, req)
			return
		}
		// next may answer before it has read the whole request.
		_ = http.NewResponseController(w).EnableFullDuplex()
		resp, err := p.service.Handle(own(req.Context(), req), from)
		if err == nil {
			defer resp.Body.Close()
			err = writeResponse(w, resp)
		}
		if err != nil {
			panic(http.ErrAbortHandler) // a broken response must look broken
		}
	})
}

func writeResponse(w http.ResponseWriter, resp *http.Response) error {
	for name, values := range resp.Header {
		switch name {
		case "Vary", "Set-Cookie", "Access-Control-Expose-Headers": // lists that outer middleware may have begun
			values = slices.Concat(w.Header()[name], values)
		}
		w.Header()[name] = values
	}
	w.WriteHeader(resp.StatusCode)
	var out io.Writer = w
	if resp.ContentLength < 0 {
		out = flushingWriter{w}
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		_, _ = out.Write(nil) // the first event may be long in coming
	}
	_, err := io.Copy(out, resp.Body)
	return err
}

type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	_ = http.NewResponseController(f.w).Flush() // a writer that cannot flush still gets it all
	return n, err
}

// behindHandler is the value of [madeBy] for a wrapped handler. Only another
// [Proxy.Handler] heeds it: the calls that a handler makes as a client are its
// own, and must not escape the budgets.
type behindHandler struct{}

// serveInProcess calls a handler as if over a connection: the response is
// returned once it has begun, and closing its body cancels the handler.
func (p *Proxy) serveInProcess(handler http.Handler, req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(context.WithValue(req.Context(), madeBy{p}, behindHandler{}))
	if req = req.WithContext(ctx); req.Body == nil {
		req.Body = http.NoBody
	}
	req.RequestURI = req.URL.RequestURI()
	body, out := io.Pipe()
	stop := context.AfterFunc(ctx, func() { out.CloseWithError(ctx.Err()) })
	w := &pipeWriter{PipeWriter: out, header: http.Header{}, begun: make(chan struct{})}
	go func() {
		status, err := http.StatusInternalServerError, errPanicked // unless the handler returns
		defer func() {
			if cause := recover(); cause != nil {
				err = p.panicked(cause)
			}
			req.Body.Close()
			out.CloseWithError(err)
			w.WriteHeader(status)
		}()
		handler.ServeHTTP(w, req)
		status, err = http.StatusOK, nil
	}()
	select {
	case <-w.begun:
	case <-ctx.Done():
		cancel()
		return nil, ctx.Err()
	}
	return &http.Response{StatusCode: w.status, Header: w.sent, ContentLength: -1, Body: pipeBody{body, func() {
		stop()
		cancel()
	}}}, nil
}

// A pipeWriter is a ResponseWriter whose body is read from a pipe.
type pipeWriter struct {
	*io.PipeWriter
	header http.Header
	once   sync.Once
	begun  chan struct{} // closed once status and sent are set
	status int
	sent   http.Header
}

func (w *pipeWriter) Header() http.Header { return w.header }

func (w *pipeWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.once.Do(func() {
			w.status, w.sent = status, w.header.Clone()
			close(w.begun)
		})
	}
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.Flush()
	return w.PipeWriter.Write(p)
}

func (w *pipeWriter) Flush() { w.WriteHeader(http.StatusOK) }

type pipeBody struct {
	*io.PipeReader
	cancel func()
}

func (b pipeBody) Close() error {
	b.cancel()
	return b.PipeReader.Close()
}
