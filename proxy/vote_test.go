package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

var (
	noAnswerReply = sim.Reply{Text: "I do not know."}
	refusalReply  = sim.Reply{Refusal: "I cannot help with that."}
	cutOffReply   = sim.Reply{Text: "Nearly there: <answer>9", CutOff: true}
	rejectedReply = sim.Error(http.StatusBadRequest, "context_length_exceeded", "Too long.")
)

func TestTheClientGetsTheLeadersEarliestSample(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		replies := tagged("40", "5,818", "₹5818", "17", "5818.0")
		replies[1].Header = http.Header{"X-Sample": {"second"}, "Etag": {`"stale"`}, proxy.Header + "-Cancelled": {"9"}}
		r := start(t, bySeed(replies...), "")
		got := a.ask(r, "5").is(t, "200 majority 5818 [3 1 1]/5")
		same(t, "text", got.Text, replies[1].Text)
		same(t, "agreement", got.Verdict.Agreement, 0.6)
		same(t, "tokens", got.Tokens, r.Model.Tokens())
		same(t, "the winner's header", got.Header.Get("X-Sample"), "second")
		same(t, "a header about other bytes", got.Header.Get("Etag"), "")
		same(t, "the id is the winner's", strings.HasSuffix(got.ID, got.Header.Get("X-Request-Id")[len("req_"):]), true)
		for _, c := range r.Model.Seen() {
			same(t, "the vote header upstream", c.Header.Get(proxy.Header), "")
			same(t, "the key upstream", c.Header.Get("Authorization"), "Bearer "+callerKey)
		}
	})
}

func TestOutcomes(t *testing.T) {
	four, five, six := sim.Answer("4"), sim.Answer("5"), sim.Answer("6")
	remove, confirm := toolReply("delete_account", "{}"), sim.Reply{Text: "Are you sure that I should delete it?"}
	for _, c := range []struct {
		name, header string
		replies      []sim.Reply
		want         string
		returned     int
	}{
		{"one sample", "1", []sim.Reply{four}, "200 unanimous 4 [1]/1", 0},
		{"half is no majority", "4", []sim.Reply{five, four, four, six}, "200 plurality 4 [2 1 1]/4", 1},
		{"a tie is flagged", "4", []sim.Reply{five, four, four, five}, "200 tie 5 [2 2]/4", 0},
		{"failures lower agreement", "5", []sim.Reply{cutOffReply, rejectedReply, noAnswerReply, four, four}, "200 plurality 4 [2]/5 failed=3", 3},
		{"the best reply has no answer", "3", []sim.Reply{rejectedReply, cutOffReply, noAnswerReply}, "200 no-answer []/3 failed=3", 2},
		{"only cut-off replies", "3", []sim.Reply{rejectedReply, {Reasoning: "Hmm.", CutOff: true}, cutOffReply}, "200 no-answer []/3 failed=3", 2},
		{"refusals outnumber", "3; judge=pick", []sim.Reply{four, refusalReply, refusalReply}, "200 no-answer [1]/3 failed=2", 1},
		{"refusals equal", "2", []sim.Reply{four, refusalReply}, "200 tie 4 [1]/2 failed=1", 0},
		{"prose outnumbers a tool call", "3; judge=pick", []sim.Reply{remove, confirm, confirm}, "200 no-answer [1]/3 failed=2", 1},
		{"a tool call outnumbers prose", "3", []sim.Reply{confirm, remove, remove}, "200 majority delete_account [2]/3 failed=1", 1},
		{"a tie draws two more", "2; tiebreak=9", []sim.Reply{five, four, four, four}, "200 majority 4 [3 1]/4", 1},
		{"tie-breaks have a cap", "2; tiebreak=3", []sim.Reply{five, four, six}, "200 tie 5 [1 1 1]/3", 0},
		{"cheap and easy", "5; mode=cheap", []sim.Reply{four, four, four}, "200 unanimous 4 [3]/3 stopped=decided", 0},
		{"cheap and split", "5; mode=cheap", []sim.Reply{five, four, four, four}, "200 majority 4 [3 1]/4 stopped=decided", 1},
		{"cheap heeds min-agreement", "5; mode=cheap; min-agreement=0.8", []sim.Reply{four, four, four, four}, "200 unanimous 4 [4]/4 stopped=decided", 0},
		{"auto", "auto", []sim.Reply{four, four, four, four}, "200 unanimous 4 [4]/4 stopped=lead", 0},
		{"rounding", "3; round=1", tagged("2", "3.14", "3.1416"), "200 majority 3.1 [2 1]/3", 1},
		{"an expected loser", `3; expect="5.0"`, []sim.Reply{five, four, four}, "200 majority 4 [2 1]/3", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, a api) {
				r := start(t, bySeed(c.replies...), "")
				got := a.ask(r, c.header).is(t, c.want)
				same(t, "text", got.Text, c.replies[c.returned].Text)
				same(t, "tool calls", len(got.Tools), len(c.replies[c.returned].Tools))
				same(t, "calls", r.Model.Calls(), len(c.replies))
				same(t, "tokens", got.Tokens, r.Model.Tokens())
				same(t, "agreement is 0", got.Verdict.Agreement == 0, strings.Contains(c.want, "no-answer"))
			})
		})
	}
}

func TestToolCallsVoteByTheirArguments(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(toolReply("pay", `{"to":"b","sum":9}`), toolReply("pay", `{"to":"a","sum":5}`), toolReply("pay", `{"sum": 5.0, "to": "a"}`)), "")
		same(t, "calls", a.ask(r, "3").is(t, "200 majority pay [2 1]/3").Tools, []string{`pay({"to":"a","sum":5})`})
		same(t, "calls", a.ask(r, "3; from=tool-name").is(t, "200 unanimous pay [3]/3").Tools, []string{`pay({"to":"a","sum":5})`})
	})
}

func TestStructuredOutputVotesByItsFields(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		replies := []sim.Reply{{Text: `{"why":"a","label":"ham"}`}, {Text: `{"why":"b","label":"spam"}`}, {Text: `{"label":"spam","why":"c"}`}}
		got := a.ask(start(t, bySeed(replies...), ""), "3; from=json:label")
		same(t, "votes", got.Verdict.Votes, []int{2, 1})
		same(t, "text", got.Text, replies[1].Text)
	})
}

func TestAnUncertainVoteCanBeRefused(t *testing.T) {
	for header, want := range map[string]string{
		"2; tie=error":                      "422 tie 5 [1 1]/2",
		"2; tie=error; from=tag:result":     "422 no-answer []/2 failed=2",
		"3; min-agreement=0.6667":           "422 majority 4 [2 1]/3",
		"3; expect=7":                       "422 majority 4 [2 1]/3",
		"2; judge=pick; min-agreement=0.6":  "422 judged 4 [1 1]/2 tied",
		"2; judge=pick; expect=7; detail":   "422 judged 4 [1 1]/2 tied",
		"3; mode=cheap; expect=7; tie=flag": "422 majority 4 [2 1]/3",
	} {
		t.Run(header, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, a api) {
				got := a.ask(start(t, bySeed(tagged("5", "4", "4", "2")...), ""), header).is(t, want)
				same(t, "code", got.code(), "vote_uncertain")
				same(t, "a ballot is marked as returned", slices.ContainsFunc(got.Verdict.Ballots, func(b proxy.Ballot) bool { return b.Returned }), false)
			})
		})
	}
}

func TestTheWinnerCanBeFollowedUp(t *testing.T) {
	replies := tagged("5", "4", "4")
	r := start(t, bySeed(replies...), "")
	id := responsesAPI.ask(r, "3").ID
	responsesStreamAPI.ask(r, "3", option.WithJSONSet("previous_response_id", id)).is(t, "200 majority 4 [2 1]/3")
	for _, c := range r.Model.Seen()[3:] {
		same(t, "the previous turn", c.Previous, replies[1].Text)
	}
	if stored, err := r.Client.Responses.Get(t.Context(), id, responses.ResponseGetParams{}); err != nil || stored.OutputText() != replies[1].Text {
		t.Errorf("got %v, %v", stored, err)
	}
}

func TestFastWaitsOnlyUntilTheRestCannotMatter(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		four, five := delayed(time.Second, sim.Answer("4")), sim.Answer("5")
		r := startInBubble(t, bySeed(delayed(forever, five), five, four, four, four), "")
		began := time.Now()
		got := a.ask(r, "5; mode=fast; detail").is(t, "200 majority 4 [3 1]/4 cancelled=1 stopped=decided")
		same(t, "wait", time.Since(began), time.Second)
		same(t, "tokens", got.Tokens, r.Model.Tokens())
		same(t, "the cancelled ballot", got.Verdict.Ballots[0], proxy.Ballot{Reason: "cancelled", Model: "m", Seconds: 1})
	})
}

func TestTheTimeoutVotesOnWhatHasArrived(t *testing.T) {
	for header, want := range map[string]string{
		"5":                "200 plurality 4 [2]/5 failed=3 stopped=timeout",
		"5; mode=fast":     "200 plurality 4 [2]/5 failed=3 stopped=timeout",
		"5; mode=cheap":    "200 majority 4 [2]/3 failed=1 stopped=timeout",
		"9; mode=adaptive": "200 plurality 4 [2]/4 failed=2 stopped=timeout",
	} {
		t.Run(header, func(t *testing.T) {
			eachAPIInBubble(t, func(t *testing.T, a api) {
				four, stuck := sim.Answer("4"), delayed(forever, sim.Answer("5"))
				r := startInBubble(t, bySeed(four, four, stuck, stuck, stuck), "vote.timeout = '30s'")
				began := time.Now()
				got := a.ask(r, header+"; detail").is(t, want)
				same(t, "wait", time.Since(began), 30*time.Second)
				same(t, "reason", got.Verdict.Ballots[2].Reason, "timeout")
			})
		})
	}
}

func TestATimeoutWithNoSampleIsFinal(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		got := a.ask(startInBubble(t, bySeed(delayed(forever, sim.Answer("4"))), "vote.timeout = '30s'"), "3; judge=pick")
		got.is(t, "504 no-answer []/3 failed=3 stopped=timeout")
		same(t, "code and advice", got.code()+" "+got.Header.Get("X-Should-Retry"), "upstream_timeout false")
	})
}

func TestATimeoutBeforeTheFirstRound(t *testing.T) {
	got := responsesAPI.ask(start(t, bySeed(delayed(forever, sim.Answer("4"))), "vote.timeout = '1ns'"), "3")
	same(t, "code", got.code(), "upstream_timeout")
}

func TestAClientThatLeavesCancelsItsSamples(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		ctx, leave := context.WithCancel(t.Context())
		var cancelled sync.WaitGroup
		cancelled.Add(3)
		r := start(t, func(ctx context.Context, c sim.Call) sim.Reply {
			defer cancelled.Done()
			if c.Index == 2 {
				leave()
			}
			<-ctx.Done()
			return sim.Reply{}
		}, "")
		same(t, "status", a.askUntil(ctx, r, "3; judge=pick").Status, 0)
		cancelled.Wait()
		r.Stop()
		wantMetrics(t, r, "scproxy_votes_in_flight 0", "scproxy_held_bytes 0")
	})
}

func TestConcurrentVotesStayApart(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply { return sim.Answer(c.Model) }, "")
	var clients sync.WaitGroup
	for i := range 24 {
		clients.Go(func() {
			own := fmt.Sprint(100 + i)
			got := api{i%2 == 0, i%4 < 2}.ask(r, "5; mode="+[]string{"all", "fast", "cheap"}[i%3], option.WithJSONSet("model", own))
			same(t, "answer and text", []string{got.Verdict.Answer, got.Text}, []string{own, sim.Answer(own).Text})
		})
	}
	clients.Wait()
}

func TestARequestThatMustNotBeRepeated(t *testing.T) {
	for _, member := range []string{
		`"conversation":"c"`, `"background":true`, `"n":2`, `"tools":[{"type":"mcp"}]`, `"tools":[{"type":"code_interpreter","container":"cntr_1"}]`,
	} {
		t.Run(member, func(t *testing.T) {
			r, body := start(t, sim.Answers("4"), ""), `{"model":"m","input":"?",`+member+`}`
			same(t, "code", r.Vote(responsesPath, "3", body).Get("error.code").Str, "cannot_fan_out")
			same(t, "calls", r.Model.Calls(), 0)
			same(t, "outcome", r.Vote(responsesPath, "3; unsafe=skip", body).Verdict("Outcome"), "skipped")
			same(t, "what was sent", sent(r.Model, "@this"), body)
		})
	}
	r := start(t, sim.Answers("4"), `vote.allow_tools = ["mcp"]`)
	same(t, "an allowed tool", r.Vote(responsesPath, "3", `{"input":"?","tools":[{"type":"mcp"}]}`).Verdict("Outcome"), "unanimous")
}

func TestABadHeaderIsRefusedBeforeAnyCall(t *testing.T) {
	r := start(t, sim.Answers("4"), "")
	for header, named := range map[string]string{
		"five": "five", "3; moed=fast": "moed", "5; tiebreak=3": "tiebreak", "1; judge=pick": "judge",
		"3; from=none": "judge", "3; temperature=0": "temperature", "3; judge=merge": "tools",
	} {
		got := r.Vote(chatPath, header, `{"model":"m","messages":[],"tools":[{"type":"function"}]}`)
		if got.Get("error.code").Str != "invalid_self_consistency" || !strings.Contains(got.Get("error.message").Str, named) {
			t.Errorf("%s: got %v", header, got)
		}
	}
	same(t, "calls", r.Model.Calls(), 0)
}
