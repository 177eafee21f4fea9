package upstream

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

const (
	maxDeleting   = 32
	maxUndeleted  = 4096
	deleteTimeout = 10 * time.Second
)

// deleteWaits are the pauses between tries. Azure stores a streamed response up
// to 30 seconds after it ends, and until then answers 404.
var deleteWaits = []time.Duration{time.Second, 3 * time.Second, 9 * time.Second, 27 * time.Second}

// A Deleter removes stored responses in the background, within the rate limits.
type Deleter struct {
	report          func(outcome string)
	queued, running *semaphore.Weighted
	pending         sync.WaitGroup
	closing         context.Context
	beginClosing    context.CancelFunc
	stopped         context.Context
	stop            context.CancelFunc
}

// NewDeleter returns a Deleter that reports each response as "deleted",
// "failed", or "dropped" because too many were waiting or the proxy stopped.
func NewDeleter(report func(outcome string)) *Deleter {
	d := &Deleter{report: report, queued: semaphore.NewWeighted(maxUndeleted), running: semaphore.NewWeighted(maxDeleting)}
	d.closing, d.beginClosing = context.WithCancel(context.Background())
	d.stopped, d.stop = context.WithCancel(context.Background())
	return d
}

// Delete removes the response that was created over the link. It does not wait.
func (d *Deleter) Delete(over *Link, id string) {
	if strings.Trim(id, ".") == "" || !d.queued.TryAcquire(1) {
		d.report("dropped")
		return
	}
	// Copies, so that waiting does not keep a vote's bodies in memory.
	link, id := *over, strings.Clone(id)
	u := *over.Request.URL
	u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/")+"/"+id, strings.TrimSuffix(u.EscapedPath(), "/")+"/"+url.PathEscape(id)
	link.Request = &http.Request{Method: http.MethodDelete, URL: &u, Host: over.Request.Host, Header: over.Request.Header.Clone()}
	for _, name := range append([]string{"Content-Type"}, uniqueHeaders...) {
		link.Request.Header.Del(name)
	}
	d.pending.Go(func() {
		defer d.queued.Release(1)
		d.report(d.delete(&link))
	})
}

func (d *Deleter) delete(link *Link) (outcome string) {
	outcome, retry := d.try(link)
	for _, wait := range deleteWaits {
		if !retry || d.stopped.Err() != nil {
			break
		}
		closing := !sleep(d.closing, wait)
		if outcome, retry = d.try(link); closing {
			break
		}
	}
	return outcome
}

func (d *Deleter) try(link *Link) (outcome string, retry bool) {
	if d.running.Acquire(d.stopped, 1) != nil {
		return "dropped", false
	}
	defer d.running.Release(1)
	ticket, err := link.Endpoint.Limiter.Join(ratelimit.Request{Calls: 1, Background: true})
	if err != nil || ticket.Wait(d.stopped) != nil {
		return "dropped", true
	}
	defer ticket.Done(ratelimit.Feedback{})
	ctx, cancel := context.WithTimeout(d.stopped, deleteTimeout)
	defer cancel()
	resp, err := link.send(link.Request.WithContext(ctx))
	if err != nil {
		return "failed", true
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // to keep the connection
	if resp.StatusCode/100 == 2 {
		return "deleted", false
	}
	a := Attempt{Status: resp.StatusCode, Header: resp.Header}
	return "failed", a.Status == http.StatusNotFound || a.temporary()
}

// Close gives the waiting deletions a few seconds, and drops the rest.
func (d *Deleter) Close() {
	d.beginClosing()
	defer time.AfterFunc(3*time.Second, d.stop).Stop()
	d.pending.Wait()
	d.stop()
}
