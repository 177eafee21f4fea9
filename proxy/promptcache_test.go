package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

// startTimes holds a vote on a model that takes a minute to begin and two more
// to finish a stream. It returns the minutes at which the calls were sent.
func startTimes(t *testing.T, path, header, members string, promptBytes int) (minutes string, got result) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var starts []int
		began := time.Now()
		r := startInBubble(t, func(context.Context, sim.Call) sim.Reply {
			mu.Lock()
			defer mu.Unlock()
			starts = append(starts, int(time.Since(began)/time.Minute))
			return sim.Reply{Text: "<answer>4</answer>", Delay: time.Minute, Pieces: 2, Pause: func() { time.Sleep(time.Minute) }}
		}, "vote.keepalive = '1h'\n[[upstream]]\nprompt_cache = true")
		prompt := `[{"role":"user","content":"` + strings.Repeat("a ", promptBytes/2) + `"}]`
		name := map[bool]string{true: "input", false: "messages"}[path == responsesPath]
		got = r.Vote(path, header, `{`+members+`,"max_tokens":99,"`+name+`":`+prompt+`}`, versionHeader, anthropicVersion)
		minutes = fmt.Sprint(starts)
		time.Sleep(time.Hour) // lets cancelled samples finish, on synctest's clock
	})
	return minutes, got
}

func TestSamplesWaitForOneCachedPrompt(t *testing.T) {
	const whole, streamed, long = `"model":"m"`, `"model":"m","stream":true`, 8000
	for _, c := range []struct {
		path, header, members string
		promptBytes           int
		minutes, adjusted     string
	}{
		{chatPath, "3", streamed, long, "[0 1 1]", "warm"},
		{responsesPath, "3; vary", streamed, long, "[0 1 1]", "vary, warm"},
		{chatPath, `4; models="a,m"`, streamed, long, "[0 0 1 1]", "model=varied, warm"},
		{chatPath, "5; mode=cheap", whole, long, "[0 1 1]", "warm"},
		{chatPath, "9; lead=2", whole, long, "[0 1]", "warm"},
		{chatPath, "3; probe", whole, long, "[0 1 1]", "warm"},
		{"/v1/messages", "3", streamed, long, "[0 1 1]", "cache_control, warm"},
		{"/v1/messages", "3", whole, long, "[0 0 0]", ""},
		{chatPath, "3", whole, long, "[0 0 0]", ""},
		{chatPath, "3; mode=fast", streamed, long, "[0 0 0]", ""},
		{chatPath, "3", streamed, 2000, "[0 0 0]", ""},
		{chatPath, "1", streamed, long, "[0]", ""},
	} {
		minutes, got := startTimes(t, c.path, c.header, c.members, c.promptBytes)
		same(t, c.path+" "+c.header+" "+c.members, []string{minutes, got.Verdict("Adjusted"), got.Verdict("Outcome")}, []string{c.minutes, c.adjusted, "unanimous"})
	}
}

func TestAPrewarmComesFirstAndIsNoSample(t *testing.T) {
	body := `{"model":"gpt-5.6-sol","prompt_cache_key":"k","input":"` + strings.Repeat("a ", 4000) + `"}`
	for _, fails := range []bool{false, true} {
		model := newModel(sim.Answers("4"))
		r, up := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if fails && req.Header.Get("X-Request-Id") == "r-8-0" {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			model.ServeHTTP(w, req)
		}), "vote.keep_losers = true\n[[upstream]]\nurl = '$UP'\nprompt_cache = true\n"+monthly("samples = 3"))
		got := r.Vote(responsesPath, "3", body, "X-Request-Id", "r")
		got.mustSucceed(t, "Votes", "3", "Samples", "3", "Budget-Remaining", "0")
		same(t, "usage", int(got.Get("usage.total_tokens").Int()), model.Tokens())
		var calls []string
		for _, req := range up.Take() {
			calls = append(calls, gjson.Get(req.Body, "[prompt_cache_key,prompt_cache_options.prewarm]").Raw)
		}
		same(t, "calls", calls, []string{`["k",true]`, `["k"]`, `["k"]`, `["k"]`})
	}
}

func TestAVoteOutlastsALeaderThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, bySeed(delayed(forever, sim.Answer("5")), sim.Answer("4"), sim.Answer("4")), "vote.keepalive = '1h'\n[[upstream]]\nprompt_cache = true")
		got := r.Vote(responsesPath, "3", withMembers(streamedBody, `"input":"`+strings.Repeat("a ", 4000)+`"`))
		got.mustSucceed(t, "Votes", "2", "Stopped", "timeout")
	})
}
