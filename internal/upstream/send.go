package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
)

// endGrace is how long a stream may stay open after its last event. Reading to
// the end keeps the connection, and any marker that follows that event.
const endGrace = 100 * time.Millisecond

var readBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// attempt makes the job's call once.
func (j *Job) attempt(ctx context.Context) Attempt {
	hangUp := func() {}
	if j.Request.Stream {
		ctx, hangUp = context.WithCancel(ctx)
		defer hangUp()
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	link := j.Model.Link
	resp, err := link.send(j.nextRequest(ctx))
	if err != nil {
		// Someone else's transport may not say what it has sent.
		_, own := link.Transport.(*Transport)
		return Attempt{Err: err, Sent: sent.Load() || !own && MayHaveArrived(err)}
	}
	defer resp.Body.Close()
	j.Owner.OnHeader(resp.Header)
	a := Attempt{Status: resp.StatusCode, Header: resp.Header, Sent: true}
	if a.Status/100 != 2 {
		a.Body, a.Err = j.readWhole(resp)
		return a
	}
	reader := j.Request.NewReader(j.Owner.Claim)
	a.Err = j.readReply(resp, reader, hangUp)
	a.Reply = reader.Finish()
	a.Tokens = a.Reply.Usage.Tokens()
	if a.Reply.Ended && !errors.Is(a.Err, payload.ErrNoMemory) {
		a.Err = nil // a connection that breaks after the last event has lost nothing
	}
	if a.Reply.Err != nil && link.Key != "" {
		a.Reply.Redact(link.Key, hiddenKey) // an error inside a 200
	}
	return a
}

func (j *Job) readWhole(resp *http.Response) (string, error) {
	body, err := payload.Read(resp.Body, resp.ContentLength, j.Owner.Claim)
	if err != nil {
		return body, err
	}
	return payload.Decode(body, resp.Header.Get("Content-Encoding"), j.Owner.Claim)
}

// readReply writes the response to reader as it arrives. It hangs up on a
// stream that stays open after its last event.
func (j *Job) readReply(resp *http.Response, reader *dialect.Reader, hangUp func()) error {
	if !payload.Plain(resp.Header.Get("Content-Encoding")) { // though none was asked for
		body, readErr := j.readWhole(resp)
		_, err := reader.WriteString(body)
		return cmp.Or(readErr, err)
	}
	buffer := readBuffers.Get().(*[16 << 10]byte)
	defer readBuffers.Put(buffer)
	var grace *time.Timer
	for {
		n, readErr := resp.Body.Read(buffer[:])
		_, err := reader.Write(buffer[:n])
		if err == nil && n > 0 && j.OnProgress != nil {
			err = j.OnProgress(resp, reader, buffer[:n])
		}
		switch {
		case err != nil, readErr == io.EOF: // a wrapped EOF is a cut connection
			return err
		case readErr != nil:
			return readErr
		case grace == nil && reader.Progress().Ended:
			grace = time.AfterFunc(endGrace, hangUp)
			defer grace.Stop()
		}
	}
}

// nextRequest returns the request for the next attempt. Every call but a vote's
// first gets ids of its own, or a gateway might replay one answer or refuse the call.
func (j *Job) nextRequest(ctx context.Context) *http.Request {
	req := j.Model.Link.Request.WithContext(ctx)
	if j.Header != nil {
		req.Header = j.Header
	}
	if j.Number+j.Attempts > 0 {
		j.Variation.IDSuffix = "-" + strconv.Itoa(j.Number) + "-" + strconv.Itoa(j.Attempts)
		req.Header = withIDSuffix(req.Header, j.UniqueHeaders, j.Variation.IDSuffix)
	}
	j.Attempts++
	body := j.Request.Vary(j.Variation)
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil }
	req.Body, req.ContentLength = io.NopCloser(body.Reader()), int64(body.Len())
	return req
}
