package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/vote"
)

func plain(texts ...string) []sim.Reply {
	replies := make([]sim.Reply, len(texts))
	for i, text := range texts {
		replies[i].Text = text
	}
	return replies
}

// Three bookings, each with one slip, and one that is right. No two are equal.
var bookings = plain(
	`{"guest":"Okafor","nights":3,"rooms":[{"type":"twin","rate":80}],"code":"VIP"}`,
	`{"guest":"Okafor","nights":8,"rooms":[{"type":"twin","rate":80}]}`,
	`{"guest":"Okafor","nights":3,"rooms":[{"type":"twin","rate":80}],"code":null}`,
	`{"guest":"Okafor","nights":4,"rooms":[{"type":"twin","rate":30}]}`,
	`{"guest":"Okafer","nights":3,"rooms":[{"type":"twin","rate":80}]}`,
)

func TestFieldsChooseTheSampleAndSayWhatIsInDoubt(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(bookings...), "")
		got := a.ask(r, "5")
		same(t, "outcome", []any{got.Verdict.Outcome, got.Verdict.Tie, got.Verdict.Agreement}, []any{vote.Closest, true, 0.2})
		same(t, "text", got.Text, bookings[2].Text)
		same(t, "fields", got.Verdict.Fields, map[string]float64{"nights": 0.6, "code": 0.8, "guest": 0.8, "rooms.0.rate": 0.8})
		same(t, "header", got.Header.Get(proxy.Header+"-Disputed"), "nights,code,guest,rooms.0.rate")
		same(t, "a guard on whole answers", a.ask(r, "5; tie=error").code(), "vote_uncertain")
		same(t, "without the doubtful fields", a.ask(r, `5; ignore="nights,code,guest,rooms.*.rate"`).Verdict.Outcome, vote.Unanimous)
	})
}

func TestAConsensusMayMatchNoSample(t *testing.T) {
	got := chatAPI.ask(start(t, bySeed(bookings[0], bookings[1], bookings[4]), ""), "3; consensus")
	same(t, "consensus", gjson.GetBytes(got.Verdict.Consensus, "[guest,nights,rooms.0.rate]").Raw, `["Okafor",3,80]`)
	same(t, "its code", gjson.GetBytes(got.Verdict.Consensus, "code").Str, "")
	same(t, "the reply is a sample", slices.ContainsFunc(bookings, func(b sim.Reply) bool { return b.Text == got.Text }), true)
}

func TestFieldsDescribeTheSampleThatAJudgePicked(t *testing.T) {
	got := chatAPI.ask(start(t, bySeed(append(slices.Clone(bookings), sim.Answer("2"))...), ""), "5; judge=pick")
	same(t, "text", got.Text, bookings[1].Text)
	same(t, "its nights", got.Verdict.Fields["nights"], 0.2)
}

func TestScoresHaveAMean(t *testing.T) {
	same(t, "scores", chatAPI.ask(start(t, bySeed(tagged("2", "2", "5")...), ""), "3").Verdict.Mean, new(3.0))
	same(t, "words", chatAPI.ask(start(t, bySeed(tagged("2", "2", "fine")...), ""), "3").Verdict.Mean, nil)
}

func TestTheUsualKindOfReplyWins(t *testing.T) {
	cancel := toolReply("cancel", `{"booking":7}`)
	lookups := bySeed(cancel, cancel, toolReply("look_up", `{"q":"fees"}`), toolReply("look_up", `{"q":"terms"}`), toolReply("look_up", `{"q":"rules"}`))
	for _, header := range []string{"5", "5; mode=fast", "5; mode=cheap"} {
		same(t, header, responsesAPI.ask(start(t, lookups, ""), header).Verdict.Answer, "look_up")
	}
	unsure := bySeed(append(tagged("1871"), plain("I don't know.", "I do not know.")...)...)
	chatAPI.ask(start(t, unsure, ""), "3").is(t, "200 no-answer [1]/3 failed=2")
}

func TestAJudgeGroupsProse(t *testing.T) {
	for ruling, want := range map[string]string{
		"2 3; 1":      "200 judged [2 1]/4",
		"[2 3]; [1].": "200 judged [2 1]/4",
		"3, 2":        "200 judged [2 1]/4",
		"1; 2; 3":     "422 judged [1 1 1]/4 tied",
		"1 2; 2 3":    "422 no-answer []/4",
		"1 2 4":       "422 no-answer []/4",
		"not 1 2":     "422 no-answer []/4",
	} {
		r := start(t, bySeed(essayReply("a"), cutOffReply, essayReply("c"), essayReply("d"), sim.Answer(ruling)), "judge.group_prompt = 'Sort.'")
		got := chatStreamAPI.ask(r, "4; from=none; judge=group; tie=error; min-agreement=0.5")
		summary, _, _ := strings.Cut(got.summary(), " failed")
		same(t, ruling, summary, want)
		same(t, "prompt", lastCall(r.Model).System, "Sort.")
		if got.Status == http.StatusOK {
			same(t, "text and agreement", []any{got.Text, got.Verdict.Agreement}, []any{essayReply("c").Text, 0.5})
		}
	}
}

func TestAClearVoteNeedsNoGrouping(t *testing.T) {
	r := start(t, bySeed(tagged("4", "5", "4")...), "")
	chatAPI.ask(r, "3; judge=group").is(t, "200 majority 4 [2 1]/3")
	same(t, "calls", r.Model.Calls(), 3)
}

func TestReplayedResponsesCountOnce(t *testing.T) {
	replay := sim.Reply{Status: http.StatusOK, Body: `{"id":"same","choices":[{"message":{"content":"4"},"finish_reason":"stop"}]}`}
	marked := func(name, value string) sim.Reply { return sim.Reply{Text: "4", Header: http.Header{name: {value}}} }
	for name, c := range map[string]struct {
		reply sim.Reply
		votes string
	}{
		"one id":          {replay, "1"},
		"Helicone":        {marked("Helicone-Cache", "HIT"), "1"},
		"Portkey":         {marked("X-Portkey-Cache-Status", "SEMANTIC HIT"), "1"},
		"LiteLLM":         {marked("X-Litellm-Cache-Key", "k"), "1"},
		"a miss":          {marked("Cf-Aig-Cache-Status", "MISS"), "3"},
		"a cached prompt": {marked("X-Prompt-Cache", "hit"), "3"},
	} {
		got := start(t, sim.Cycle(c.reply), "").Vote(chatPath, "3; detail", chatBody)
		same(t, name, got.Verdict("Votes"), c.votes)
		same(t, name+": copies", len(got.Get(`self_consistency.ballots.#(reason="copy")#`).Array()) == 2, c.votes == "1")
	}
}

func TestSamplesAskGatewaysNotToReplay(t *testing.T) {
	r := start(t, sim.Answers("4"), "")
	headers := []string{"Helicone-Cache-Enabled", "true", "Cf-Aig-Cache-Ttl", "60", "Cache-Control", "max-age=60, no-store"}
	r.Vote(chatPath, "1", chatBody, headers...).mustSucceed(t, "Adjusted", "")
	r.Call("POST", chatPath, chatBody, headers...)
	for i, want := range []string{"||true|no-cache, no-store", "true|60||max-age=60, no-store"} {
		h := r.Model.Seen()[i].Header
		same(t, "headers", strings.Join([]string{h.Get(headers[0]), h.Get(headers[2]), h.Get("Cf-Aig-Skip-Cache"), h.Get("Cache-Control")}, "|"), want)
	}
}

func TestAnObjectWithFreeNamesBeatsARarerEmptyOne(t *testing.T) {
	replies := plain(`{"specs":{}}`, `{"specs":{}}`, `{"specs":{"weight":2}}`, `{"specs":{"mass":2}}`, `{"specs":{"kg":2}}`)
	same(t, "text", chatAPI.ask(start(t, bySeed(replies...), ""), "5").Text, replies[2].Text)
}
