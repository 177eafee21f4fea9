package soak

import (
	"bytes"
	"cmp"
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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/proxy"
)

var responseIDPattern = regexp.MustCompile(`resp_call\d+`)

// totalTokens returns the last usage in a body or a stream.
func totalTokens(body string) int64 {
	at := strings.LastIndex(body, `"usage":{`)
	if at < 0 {
		return 0
	}
	usage := gjson.Get("{"+body[at:], "usage")
	return cmp.Or(usage.Get("total_tokens").Int(), usage.Get("input_tokens").Int()+usage.Get("output_tokens").Int())
}

// A client sends one request after another.
type client struct {
	*harness
	rng *rand.Rand
}

// send makes a request, checks what comes back, and reports whether that was a whole success.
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

	log, stopLog := c.startLog(r, nil)
	defer stopLog()
	resp := c.exchange(r.httpRequest(ctx, c.address))
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		c.t.Errorf("%+v is stuck", r)
	}
	c.inspect(r, resp)
	switch {
	case c.mayHaveTimedOut(resp) || r.Fault == rejectsUpload || r.shadowed():
		c.allowForLoss(r, 3) // every try may have timed out, or been cut
	case resp.err != nil || resp.header.Get(proxy.Header+"-Cancelled") != "" || resp.errorCode() == "out_of_memory":
		c.allowForLoss(r, 1)
	}
	if resp.err != nil || resp.status != http.StatusOK {
		c.checkFailure(r, resp, log)
		return false
	}
	c.checkMajority(r, resp, log)
	return true
}

// checkFailure fails the test unless the scenario explains why a request failed.
func (c *client) checkFailure(r request, resp response, log *callLog) {
	explained := c.timingFaults || c.closing.Load() || r.Fault != ""
	switch resp.errorCode() {
	case "budget_exceeded":
		c.count("budget spent by " + r.Tenant)
		explained = c.upstreamFaults && slices.Contains(smallBudgets, r.Tenant)
	case "budget_store_unavailable":
		explained = c.redis
	case "out_of_memory":
		explained = c.lowMemory && resp.header.Get("X-Should-Retry") == "false"
	case "overloaded":
		if samples, _ := log.snapshot(); samples > 0 {
			c.t.Errorf("%+v was refused as overload after %d samples had been sent", r, samples)
		}
		explained = explained || c.lowRateLimits || c.lowMemory
		time.Sleep(time.Duration(c.rng.Int64N(int64(100 * time.Millisecond)))) // as an SDK backs off
	}
	if !explained {
		c.t.Errorf("%+v failed for no reason: %v %.300s", r, resp.err, resp.body)
	}
}

func (c *client) mayHaveTimedOut(resp response) bool {
	return c.timingFaults && resp.took >= shortTimeout
}

// A response is one that has been read, to its end or until it broke.
type response struct {
	status int // 0 if none began
	header http.Header
	body   string
	err    error
	took   time.Duration
}

func (r response) errorCode() string { return gjson.Get(r.body, "error.code").Str }

func (c *client) exchange(req *http.Request) response {
	start := time.Now()
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return response{err: err, took: time.Since(start)}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(body), err, time.Since(start)}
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
	if code := resp.errorCode(); code != "" {
		c.count("error " + code)
	}
	if sum := resp.header.Get(sumHeader); r.plain() && sum != "" && sum != fmt.Sprint(crc32.ChecksumIEEE([]byte(body))) {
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
	want, _ := strconv.Atoi(r.Vote)
	log, stopLog := c.startLog(r, func(samples int) {
		if samples == want {
			leave()
		}
	})
	defer stopLog()
	resp := c.exchange(r.httpRequest(ctx, c.address))
	c.allowForLoss(r, 3*maxConcurrent/maxSamples)
	// After a timeout, a retry could stand in for a sample that never had a slot.
	samples, _ := log.snapshot()
	return samples >= want && !c.mayHaveTimedOut(resp)
}

// allowForLoss notes that so many tries at each of a request's calls may have
// been charged without the upstream's billing them. That takes timing faults or a lack of memory.
func (c *client) allowForLoss(r request, tries int64) {
	switch a := c.accounts[r.Tenant]; {
	case !c.timingFaults && !c.lowMemory:
	case r.Vote == "":
		a.tokensAtMost.Add(r.maxTokens())
	default:
		a.samplesInDoubt.Add(tries * maxSamples)
		a.tokensAtMost.Add(tries * maxSamples * r.maxTokens())
	}
}
