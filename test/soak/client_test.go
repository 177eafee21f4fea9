package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/proxy"
)

var (
	responseIDPattern = regexp.MustCompile(`resp_call\d+`)
	usagePattern      = regexp.MustCompile(`"total_tokens":(\d+)`)
)

// totalTokens returns the last usage in a body or a stream.
func totalTokens(body string) (n int64) {
	if at := strings.LastIndex(body, `"total_tokens"`); at >= 0 {
		if m := usagePattern.FindStringSubmatch(body[at:]); m != nil {
			n, _ = strconv.ParseInt(m[1], 10, 64)
		}
	}
	return n
}

// A client sends one request after another.
type client struct {
	*harness
	rng *rand.Rand
}

// send carries out a request, checks what comes back, and reports whether that was a whole success.
func (c *client) send(r request) bool {
	c.count("request")
	c.count("client " + string(r.Behaviour))
	ctx, leave := context.WithTimeout(c.t.Context(), stuckAfter)
	defer leave()
	switch r.Behaviour {
	case stallsSending, stallsReading:
		c.stall(r)
		c.allowForLoss(r, 1)
		return false
	case leaves:
		defer time.AfterFunc(time.Duration(c.rng.ExpFloat64()*float64(20*time.Millisecond)), leave).Stop()
	case abandons:
		if !c.abandon(r) {
			c.t.Errorf("%+v never had all its samples under way", r)
		}
		return false
	}

	start := time.Now()
	resp := c.exchange(r.httpRequest(ctx, c.address))
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		c.t.Errorf("%+v is stuck", r)
	}
	c.inspect(r, resp)
	switch {
	case time.Since(start) >= shortTimeout || r.Fault == rejectsUpload:
		c.allowForLoss(r, 3) // every try may have timed out, or been cut
	case resp.err != nil || resp.header.Get(proxy.Header+"-Cancelled") != "":
		c.allowForLoss(r, 1)
	}

	succeeded := resp.err == nil && resp.status == http.StatusOK
	mayFail := c.scenario == timingFailures || c.closing.Load() || r.Fault != "" || r.Behaviour != waits ||
		(r.Tenant == fewSamples || r.Tenant == fewTokens) && gjson.Get(resp.body, "error.code").Str == "budget_exceeded"
	if !succeeded && !mayFail {
		c.t.Errorf("%+v failed for no reason: %v %.300s", r, resp.err, resp.body)
	}
	return succeeded
}

// A response is one that has been read, to its end or until it broke.
type response struct {
	status int // 0 if none began
	header http.Header
	body   string
	err    error
}

func (c *client) exchange(req *http.Request) response {
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return response{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(body), err}
}

// inspect checks that a response, whole or not, belongs to the request.
func (c *client) inspect(r request, resp response) {
	body := resp.body
	if others := r.foreignIDs(fmt.Sprint(resp.header) + body); others != nil {
		c.t.Errorf("%s was sent the response to %s", r.ID, others)
	}
	if resp.err != nil {
		c.count("response cut")
		return
	}
	c.count("status " + strconv.Itoa(resp.status))
	if gjson.Get(body, "error.code").Str == "budget_exceeded" {
		c.count("budget spent by " + r.Tenant)
	}
	if sum := resp.header.Get(sumHeader); r.Vote == "" && sum != "" && sum != fmt.Sprint(crc32.ChecksumIEEE([]byte(body))) {
		c.t.Errorf("%+v: a plain call's response was changed, or cut without a sign: %.300s", r, body)
	}
	c.accounts[r.Tenant].tokensReceived.Add(totalTokens(body))

	verdict, voted := proxy.VerdictOfHeader(resp.header)
	if voted {
		c.count("outcome " + string(verdict.Outcome))
	}
	if resp.status != http.StatusOK || verdict.Outcome == proxy.Pending {
		return
	}
	if voted != (r.Vote != "") {
		c.t.Errorf("%+v: has a verdict: %t", r, voted)
	}
	if (r.Fault == "" || len(verdict.Votes) > 0) && !strings.Contains(body, r.ID) {
		c.t.Errorf("%+v: a success lacks the reply: %.300s", r, body)
	}
	if id := responseIDPattern.FindString(body); id != "" {
		c.recordResponseUse(strings.Clone(id), "returned") // or the id would keep the body in memory
	}
}

// stall sends half a request and waits to be cut off, or sends it all and reads nothing.
func (c *client) stall(r request) {
	conn, err := net.Dial("tcp", c.address)
	if err != nil {
		c.t.Error(err)
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(stuckAfter))
	var wire bytes.Buffer
	req := r.httpRequest(c.t.Context(), c.address)
	c.check(req.Write(&wire))
	if r.Behaviour == stallsSending {
		wire.Truncate(wire.Len() - int(req.ContentLength/2))
	}
	_, _ = wire.WriteTo(conn) // the proxy may refuse it early
	if r.Behaviour == stallsReading {
		time.Sleep(3 * shortTimeout)
	} else if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Errorf("%+v was never cut off", r)
	}
}

// abandon leaves a vote once all its samples hang at the upstream, and reports whether they did.
func (c *client) abandon(r request) bool {
	ctx, leave := context.WithTimeout(c.t.Context(), stuckAfter)
	defer leave()
	want, _ := strconv.ParseInt(r.Vote, 10, 64)
	var arrived atomic.Int64
	c.sampleListeners.Store(r.ID, func(samples int64) {
		if arrived.Add(samples) == want {
			leave()
		}
	})
	defer c.sampleListeners.Delete(r.ID)
	start := time.Now()
	c.exchange(r.httpRequest(ctx, c.address))
	c.allowForLoss(r, 3*maxConcurrent/maxSamples)
	// After a timeout, a retry could stand in for a sample that never had a place.
	return arrived.Load() >= want && (c.scenario != timingFailures || time.Since(start) < shortTimeout)
}

// allowForLoss notes that so many tries at each of a request's calls may have
// been charged without the upstream's billing them. Only a timingFailures has that excuse.
func (c *client) allowForLoss(r request, tries int64) {
	switch a := c.accounts[r.Tenant]; {
	case c.scenario != timingFailures:
	case r.Vote == "":
		a.tokensAtMost.Add(r.maxTokens())
	default:
		a.samplesInDoubt.Add(tries * maxSamples)
		a.tokensAtMost.Add(tries * maxSamples * r.maxTokens())
	}
}
