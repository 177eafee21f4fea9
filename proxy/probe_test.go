package proxy_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

const agentBody = `{"model":"m","stream":true,"seed":0,"tools":[{"type":"function","name":"f","function":{"name":"f"}}]}`

var longEssay = essayReply(strings.Repeat("and so on, ", 200))

func TestALeadEndsAVote(t *testing.T) {
	chatAPI.ask(start(t, bySeed(tagged("4")...), ""), "9; lead=2").is(t, "200 unanimous 4 [2]/2 stopped=lead")
	chatAPI.ask(start(t, bySeed(tagged("5", "4", "4", "4")...), ""), "9; lead=2").is(t, "200 majority 4 [3 1]/4 stopped=lead")
}

func TestProseCostsAProbeOneCall(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(essayReply("a"), sim.Answer("4")), monthly("samples = 10", "tokens = 9999"))
		got := a.ask(r, "5; probe; tie=error; expect=4").is(t, "200 skipped")
		same(t, "text", got.Text, essayReply("a").Text)
		mustLack(t, got.Raw, "self_consistency")
		same(t, "calls and budget", []any{r.Model.Calls(), got.Verdict.BudgetRemaining}, []any{1, new(int64(9))})
	})
}

func TestAProbeWithAnAnswerIsTheFirstSample(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(tagged("5", "4", "4")...), monthly("samples = 10"))
		got := a.ask(r, "3; probe").is(t, "200 majority 4 [2 1]/3")
		same(t, "tokens and budget", []any{got.Tokens, got.Verdict.BudgetRemaining}, []any{r.Model.Tokens(), new(int64(7))})
	})
}

func TestAProbeMayBeTheOnlySample(t *testing.T) {
	for _, mode := range []string{"all", "fast", "cheap", "adaptive"} {
		for header, toml := range map[string]string{"1": "", "3": "vote.max_samples = 1", "5": monthly("samples = 1", degrades)} {
			synctest.Test(t, func(t *testing.T) {
				r := startInBubble(t, sim.Answers("4"), toml)
				got := r.Vote(chatPath, header+"; probe; mode="+mode, chatBody)
				got.mustSucceed(t, "Answer", "4")
				same(t, "calls", r.Model.Calls(), 1)
			})
		}
	}
}

func TestAProbeThatIsRejectedIsNotRepeated(t *testing.T) {
	r := start(t, sim.Cycle(rejectedReply), monthly("samples = 10"))
	same(t, "code", chatAPI.ask(r, "5; probe").code(), "context_length_exceeded")
	same(t, "calls and spending", []int{r.Model.Calls(), r.Spent("key", "samples")}, []int{1, 0})
}

func TestAProbeThatSpendsTheBudgetStillFinishesItsRound(t *testing.T) {
	chatAPI.ask(start(t, sim.Answers("4"), monthly("tokens = 1")), "3; probe").is(t, "200 unanimous 4 [3]/3")
}

// slowly makes each of a reply's ten pieces take a minute.
func slowly(reply sim.Reply) sim.Reply {
	reply.Pieces, reply.Pause = 10, func() { time.Sleep(time.Minute) } // on synctest's clock
	return reply
}

func TestAnAgentsProseGoesLive(t *testing.T) {
	eachStreamInBubble(t, func(t *testing.T, a api) {
		const toml = "vote.keepalive = '1h'\nvote.timeout = '5m'\n"
		r := startInBubble(t, sim.Cycle(slowly(longEssay)), toml+monthly("tokens = 9999"))
		began := time.Now()
		resp, err := r.HTTP.Do(r.Request("POST", a.path(), agentBody, proxy.Header, "5; probe"))
		if err != nil {
			t.Fatal(err)
		}
		same(t, "outcome and wait", []any{resp.Header.Get(proxy.Header + "-Outcome"), time.Since(began)}, []any{"skipped", time.Minute})
		body, err := io.ReadAll(resp.Body)
		same(t, "error", errors.Join(err, resp.Body.Close()), nil)
		same(t, "events", string(body), startInBubble(t, sim.Cycle(slowly(longEssay)), "").Call("POST", a.path(), agentBody).Body)
		same(t, "calls and tokens", []int{r.Model.Calls(), r.Spent("key", "tokens"), r.Model.Deleted()}, []int{1, r.Model.Tokens(), 0})
		wantMetrics(t, r, "scproxy_held_bytes 0")
	})
}

func TestAProbeGoesLiveAfterKeepAlives(t *testing.T) {
	eachStreamInBubble(t, func(t *testing.T, a api) {
		got := startInBubble(t, sim.Cycle(slowly(longEssay)), "").Vote(a.path(), "5; probe", agentBody)
		unvoted := startInBubble(t, sim.Cycle(slowly(longEssay)), "").Call("POST", a.path(), agentBody)
		same(t, "events", got.Body, ": voting\n\n"+unvoted.Body)
	})
}

func TestAGuardedProbeIsHeld(t *testing.T) {
	eachStreamInBubble(t, func(t *testing.T, a api) {
		late := slowly(sim.Reply{Text: longEssay.Text, Tools: toolReply("f", "{}").Tools})
		got := startInBubble(t, bySeed(late), "vote.keepalive = '1h'\nvote.timeout = '1h'").Vote(a.path(), "2; probe; tie=error", agentBody)
		got.mustSucceed(t, "Outcome", "unanimous", "Answer", "f")
	})
}

func TestALiveProbeThatBreaksLooksBroken(t *testing.T) {
	r := start(t, sim.Cycle(sim.Reply{Text: longEssay.Text, Drop: sim.DropMidway}), "")
	resp, err := r.HTTP.Do(r.Request("POST", chatPath, agentBody, proxy.Header, "5; probe"))
	if err == nil {
		_, err = io.ReadAll(resp.Body)
		resp.Body.Close()
	}
	same(t, "broken, and calls", []any{err != nil, r.Model.Calls()}, []any{true, 1})
}

func TestAClientMayLeaveALiveProbe(t *testing.T) {
	eachStreamInBubble(t, func(t *testing.T, a api) {
		r := startInBubble(t, sim.Cycle(slowly(longEssay)), "vote.keepalive = '1h'\n"+monthly("tokens = 9999"))
		resp, err := r.HTTP.Do(r.Request("POST", a.path(), agentBody, proxy.Header, "5; probe"))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		same(t, "what arrived is charged", r.Spent("key", "tokens") >= 100, true)
		wantMetrics(t, r, "scproxy_held_bytes 0")
		time.Sleep(time.Hour) // lets the model finish, on synctest's clock
	})
}

func TestOnlyProseBeforeAToolCallSendsAProbeLive(t *testing.T) {
	call := toolReply("f", "{}").Tools
	eachAPI(t, func(t *testing.T, a api) {
		for text, outcome := range map[string]string{longEssay.Text: "skipped", "<think>" + longEssay.Text + "</think>": "unanimous"} {
			got := start(t, sim.Cycle(sim.Reply{Text: text, Tools: call}), "").Vote(a.path(), "2; probe", agentBody)
			same(t, "outcome", got.Verdict("Outcome"), outcome)
		}
	}, responsesStreamAPI, chatStreamAPI)
}
