package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

// A fault is something that the upstream does to a call.
type fault string

const (
	rateLimit        fault = "429"
	serverError      fault = "500"
	htmlPage         fault = "HTML"
	errorIn200       fault = "error in a 200"
	dropped          fault = "dropped connection"
	cutShort         fault = "cut body"
	garbage          fault = "garbage"
	hangs            fault = "hang"
	hangsMidway      fault = "hang midway"
	rejectsUpload    fault = "rejected upload"
	closesConnection fault = "closing connection"
)

var (
	unbilledFaults = []fault{rateLimit, serverError, htmlPage} // not billed
	brokenReplies  = []fault{errorIn200, dropped, cutShort, garbage}
	timingFaults   = []fault{hangs, hangsMidway, rejectsUpload, closesConnection} // how they end depends on timing
)

const oversizedStream = 8 << 20 // more than sockets buffer for a client that does not read

// An upstream is the simulated model with faults, and with accounts of its own.
type upstream struct {
	*harness
	*httptest.Server
	model string
	major int // its version of HTTP

	calls, idleCount, open, delayed atomic.Int64
}

func (h *harness) startUpstream(major int) *upstream {
	u := &upstream{harness: h, model: fmt.Sprint("over-http", major), major: major}
	u.Server = httptest.NewUnstartedServer(u)
	u.Config.ErrorLog = log.New(io.Discard, "", 0)
	if u.EnableHTTP2 = major == 2; u.EnableHTTP2 {
		u.StartTLS()
	} else {
		u.Config.ConnState = u.closeSomeIdle
		u.Start()
	}
	h.t.Cleanup(u.Close)
	return u
}

func (u *upstream) closeSomeIdle(conn net.Conn, state http.ConnState) {
	if u.timingFaults && state == http.StateIdle && u.idleCount.Add(1)%100 == 0 {
		u.idleCloses.Add(1)
		u.count("idle close")
		conn.Close()
	}
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	u.open.Add(1)
	defer u.open.Add(-1)
	if req.Method == http.MethodDelete {
		u.count("loser deleted")
		u.recordResponseUse(path.Base(req.URL.Path), "deleted")
		return
	}
	var r request
	u.check(json.Unmarshal([]byte(req.Header.Get(requestHeader)), &r))
	u.count("call over " + req.Proto)
	u.count("call to " + req.URL.Path)
	u.onCall(r)
	// Only the calls that the proxy makes for a vote ask not to be answered from a cache.
	if req.Header.Get("Cache-Control") != "no-cache" {
		r.Vote = ""
	} else if r.shadowed() {
		u.count("shadow sample")
	}
	u.accounts[r.Tenant].tokensAtMost.Add(r.maxTokens())

	number := 2*u.calls.Add(1) + int64(u.major)
	rng := rand.New(rand.NewPCG(*seed, uint64(number)))
	if r.Vote != "" && rng.IntN(3) > 0 {
		r.Fault = "" // a vote's other calls go well
	}
	if r.Fault != "" {
		u.count("fault: " + string(r.Fault))
	}
	if r.Fault == rejectsUpload {
		http.Error(w, "Too large.", http.StatusRequestEntityTooLarge)
		return
	}
	body := u.receive(req, r)
	samples := max(gjson.GetBytes(body, "n").Int(), 1)
	u.bill(r, samples)
	calls := u.logOf(r)
	calls.addCall(int(samples))
	if r.Behaviour == abandons {
		r.Fault = hangs
	} else {
		u.delay(time.Duration(rng.ExpFloat64() * float64(2*time.Millisecond)))
	}
	status, reply, answers := makeReply(req, body, r, rng)
	reply = strings.ReplaceAll(reply, "sim0", fmt.Sprint("call", number)) // every id
	u.accounts[r.Tenant].tokensBilled.Add(totalTokens(reply))
	deliver(req.Context(), w, r, status, reply, func() { calls.addAnswers(answers) })
}

// receive reads a call's body, and checks that it belongs with its headers.
func (u *upstream) receive(req *http.Request, r request) []byte {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // cut on its way
	}
	if r.Vote == "" && crc32.ChecksumIEEE(body) != r.Sum {
		u.t.Errorf("%+v: a plain call's body was changed", r)
	}
	if req.Header.Get("Content-Encoding") == "gzip" {
		if unpacked, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
			body, _ = io.ReadAll(unpacked)
		}
	}
	key := req.Header.Get("X-Api-Key") + strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
	if key != r.Tenant || !bytes.Contains(body, []byte(r.ID)) || r.foreignIDs(string(body)) != nil {
		u.t.Errorf("%+v arrived with %q and %.300s", r, key, body)
	}
	return body
}

func (u *upstream) bill(r request, samples int64) {
	if samples > 1 {
		u.count("native n")
	}
	if r.Vote == "" || r.Fault == errorIn200 || slices.Contains(unbilledFaults, r.Fault) {
		return
	}
	billed := u.accounts[r.Tenant].samplesBilled.Add(samples)
	if limit := u.grants.Load() * sampleGrant; r.Tenant == fewSamples && u.upstreamFaults && billed > limit {
		u.t.Errorf("%s has drawn %d samples on a budget of %d", r.Tenant, billed, limit)
	}
}

// delay takes time over a call, and checks the number of calls at once. Where the proxy
// gives up calls, the upstream learns of it late and may count more than the limit.
func (u *upstream) delay(d time.Duration) {
	defer u.delayed.Add(-1)
	if n := u.delayed.Add(1); n > maxConcurrent && !u.timingFaults && !u.lowMemory {
		u.t.Errorf("%d calls at once, with a limit of %d", n, maxConcurrent)
	}
	time.Sleep(d)
}

// makeReply returns what the upstream means to say, and the answers of the samples in it.
func makeReply(req *http.Request, body []byte, r request, rng *rand.Rand) (status int, reply string, answers []string) {
	problem := sim.Error(http.StatusInternalServerError, "server_error", r.ID).Body
	switch {
	case r.Fault == rateLimit:
		return http.StatusTooManyRequests, sim.Error(http.StatusTooManyRequests, "rate_limit_exceeded", r.ID).Body, nil
	case r.Fault == serverError:
		return http.StatusInternalServerError, problem, nil
	case r.Fault == htmlPage:
		return http.StatusBadGateway, "<html><h1>Bad gateway</h1>" + r.ID + "</html>", nil
	case r.Fault == garbage:
		return http.StatusOK, "{\"\xff\x00" + r.ID, nil
	case r.Fault == errorIn200 && r.Stream:
		return http.StatusOK, "data: " + problem + "\n\n", nil
	case r.Fault == errorIn200:
		return http.StatusOK, problem, nil
	}
	recorder, call := httptest.NewRecorder(), httptest.NewRequest(req.Method, req.URL.Path, bytes.NewReader(body))
	call.Header = req.Header
	sim.New(func(context.Context, sim.Call) sim.Reply {
		if r.Prose {
			return sim.Reply{Text: r.ID + " is the question, and after some thought I must say that I don't know."}
		}
		answer, working := pick(rng, usualAnswer, usualAnswer, rareAnswer), ""
		if answer == usualAnswer {
			working = strings.Repeat("Hm. ", r.ReplySize/4)
		}
		// A judge's prompt quotes the samples, and its answer is read as the number of one.
		if !bytes.Contains(body, []byte("after some thought")) {
			answers = append(answers, answer)
		}
		return sim.Reply{Text: fmt.Sprintf("%s is the question, and after some thought %sI say <answer>%s</answer>", r.ID, working, answer)}
	}).ServeHTTP(recorder, call)
	if r.Behaviour == stallsReading {
		reply = strings.Repeat(": "+strings.Repeat(".", 1020)+"\n\n", oversizedStream>>10)
	}
	return recorder.Code, reply + recorder.Body.String(), answers
}

// deliver sends a reply in two halves, unless a fault gets in the way.
// It calls finishing just before the second half.
func deliver(ctx context.Context, w http.ResponseWriter, r request, status int, reply string, finishing func()) {
	breakOff := func(atOnce, afterHanging fault) {
		if r.Fault == afterHanging {
			<-ctx.Done()
		}
		if r.Fault == atOnce || r.Fault == afterHanging {
			panic(http.ErrAbortHandler)
		}
	}
	breakOff(dropped, hangs)
	w.Header().Set("X-Request-Id", r.ID)
	w.Header().Set(sumHeader, fmt.Sprint(crc32.ChecksumIEEE([]byte(reply))))
	w.Header().Set("Content-Type", "application/json")
	if r.Fault == htmlPage {
		w.Header().Set("Content-Type", "text/html")
	} else if strings.HasSuffix(reply, "\n\n") {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if r.Fault == closesConnection {
		w.Header().Set("Connection", "close") // over HTTP/2, a GOAWAY
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply[:len(reply)/2])
	if r.Stream || r.Fault != "" {
		_ = http.NewResponseController(w).Flush()
	}
	breakOff(cutShort, hangsMidway)
	finishing()
	_, _ = io.WriteString(w, reply[len(reply)/2:])
}
