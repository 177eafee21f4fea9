package proxy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestDetailListsEveryBallot(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		four := delayed(1500*time.Millisecond, sim.Reply{Text: "<answer>4.0</answer>"})
		r := startInBubble(t, bySeed(toolReply("f", "{}"), four, four, noAnswerReply, refusalReply, cutOffReply, rejectedReply), "")
		got := a.ask(r, `7; detail; models="a,b"; expect=4`).is(t, "200 tie 4 [2 1]/7 failed=4")
		same(t, "expected", got.Verdict.Expected, new(2))
		ballots := gjson.Get(got.Raw, "self_consistency.ballots")
		same(t, "ballots", ballots.Get("#.[answer,reason,rule,model,seconds,returned,tool_calls.0.name]").Raw, `[["f","tool","a",0,"f"],`+
			`["4","tag","b",1.5,true],["4","tag","a",1.5],[null,"no-answer","b",0],[null,"refusal","a",0],[null,"cut-off","b",0],[null,"error","a",0]]`)
		same(t, "texts", []string{ballots.Get("1.text").Str, ballots.Get("4.text").Str}, []string{four.Text, refusalReply.Refusal})
		tokens := 0
		for _, count := range ballots.Get("#.usage.total_tokens").Array() {
			tokens += int(count.Int())
		}
		same(t, "tokens", tokens, got.Tokens)
	})
}

func TestDetailLeavesOutTextsThatThereIsNoMemoryFor(t *testing.T) {
	long := sim.Reply{Text: strings.Repeat("word ", 30<<10) + "<answer>4</answer>"}
	got := chatAPI.ask(start(t, sim.Cycle(long), "vote.max_memory_mb = 1"), "2; detail").is(t, "200 unanimous 4 [2]/2")
	same(t, "adjusted", got.adjusted(), "detail=shortened, seed=varied")
	same(t, "ballots", gjson.Get(got.Raw, "self_consistency.ballots.#.[answer,text]").Raw, `[["4",""],["4",""]]`)
}

func TestDiversity(t *testing.T) {
	other := sim.Reply{Text: "Two pairs make a quartet, as any child knows. <answer>4</answer>"}
	r := start(t, bySeed(sim.Answer("4"), sim.Answer("4"), other), "")
	same(t, "of one", chatAPI.ask(r, "1").Verdict.Diversity, nil)
	same(t, "of copies", chatAPI.ask(r, "2").Verdict.Diversity, new(0.0))
	if d := *chatAPI.ask(r, "3").Verdict.Diversity; d < 0.3 || d > 0.7 {
		t.Errorf("with one reply of three unlike the others, got %v", d)
	}
}
