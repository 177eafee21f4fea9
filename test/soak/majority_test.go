package soak

import (
	"maps"
	"regexp"
	"strings"
	"sync"

	"github.com/scproxy/scproxy/proxy"
)

// The upstream gives the usual answer two times in three.
const (
	usualAnswer = "1"
	rareAnswer  = "2"
)

var answerPattern = regexp.MustCompile(`<answer>(\d)</answer>`)

// A callLog is what the upstreams did for one request. It is safe for concurrent use.
type callLog struct {
	// onCall, if set, is told how many samples have been asked for so far.
	onCall func(samples int)

	mu      sync.Mutex
	samples int
	answers map[string]int // in the replies that were sent whole
}

func (l *callLog) addCall(samples int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.samples += samples; l.onCall != nil {
		l.onCall(l.samples)
	}
}

func (l *callLog) addAnswers(answers []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answer := range answers {
		l.answers[answer]++
	}
}

func (l *callLog) snapshot() (samples int, answers map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.samples, maps.Clone(l.answers)
}

// startLog has the upstreams log a request's calls until stop is called.
func (h *harness) startLog(r request, onCall func(samples int)) (log *callLog, stop func()) {
	log = &callLog{onCall: onCall, answers: map[string]int{}}
	h.callLogs.Store(r.ID, log)
	return log, func() { h.callLogs.Delete(r.ID) }
}

// logOf returns a request's log, or one that nobody reads if its client has gone.
func (h *harness) logOf(r request) *callLog {
	log, _ := h.callLogs.Load(r.ID)
	if log, ok := log.(*callLog); ok {
		return log
	}
	return &callLog{answers: map[string]int{}}
}

// checkMajority compares the answer that a client got with the upstream's own
// count of what it sent. Every answer that was sent must have been counted, unless
// the vote may stop early or took long enough for a timeout.
func (c *client) checkMajority(r request, resp response, log *callLog) {
	verdict, ok := verdictInBody(resp.body)
	if !ok || len(verdict.Votes) == 0 || verdict.Outcome == proxy.Judged {
		return
	}
	_, sent := log.snapshot()
	uncounted := sent[usualAnswer] + sent[rareAnswer]
	for _, votes := range verdict.Votes {
		uncounted -= votes
	}
	var returned string
	if m := answerPattern.FindStringSubmatch(resp.body); m != nil {
		returned = m[1]
	}
	switch {
	case uncounted < 0, uncounted > 0 && !r.stopsEarly() && !c.mayHaveTimedOut(resp):
		c.t.Errorf("%+v: the upstream sent %v, and the verdict counts %v", r, sent, verdict.Votes)
	case sent[returned] == 0, sent[returned]+uncounted < max(sent[usualAnswer], sent[rareAnswer]):
		c.t.Errorf("%+v: the upstream sent %v, and the vote returned %q", r, sent, returned)
	case verdict.Answer != returned:
		c.t.Errorf("%+v: the verdict says %q, and the response %q", r, verdict.Answer, returned)
	case len(verdict.Votes) > 1 && uncounted == 0 && sent[usualAnswer] != sent[rareAnswer]:
		c.count("split vote checked")
	}
}

// verdictInBody reads the verdict of a whole response or of a stream.
func verdictInBody(body string) (proxy.Verdict, bool) {
	for line := range strings.Lines(body) {
		if strings.Contains(line, `"self_consistency"`) {
			return proxy.VerdictOf(strings.TrimPrefix(line, "data: "))
		}
	}
	return proxy.Verdict{}, false
}
