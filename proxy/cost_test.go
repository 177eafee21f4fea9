package proxy_test

import (
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestAVoteIsChargedForWhatMayBeBilled(t *testing.T) {
	four, stuck := sim.Answer("4"), delayed(forever, sim.Answer("5"))
	forbidden := sim.Error(http.StatusForbidden, "model_not_allowed", "No.")
	for name, c := range map[string]struct {
		header  string
		replies []sim.Reply
		spent   int64
	}{
		"errors are free":                 {"3", []sim.Reply{four, rejectedReply, sim.Error(http.StatusBadGateway, "", "Oops.")}, 1},
		"cancelled samples are not":       {"3; mode=fast", []sim.Reply{delayed(1, four), delayed(1, four), stuck}, 3},
		"nor are broken attempts":         {"2", []sim.Reply{four, {Drop: sim.DropBefore}}, 4},
		"nor is the judge":                {"2; judge=pick", tagged("5", "4", "2"), 3},
		"a key that is rejected":          {"2", []sim.Reply{forbidden, stuck}, 0},
		"another model's refusal is moot": {`2; models="a,b"`, []sim.Reply{forbidden, stuck}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startInBubble(t, bySeed(c.replies...), "[[budget]]\nsamples = 100\nper = 'month'")
				same(t, "remaining", chatAPI.ask(r, c.header).Header.Get("X-Self-Consistency-Budget-Remaining"), strconv.FormatInt(100-c.spent, 10))
			})
		})
	}
}

func TestUsageIsTheTotalOrTheWinners(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, sim.Cycle(sim.Reply{Reasoning: "12345678", Text: "4"}), "")
		winner, total := a.ask(r, "3; usage=winner"), a.ask(r, "3")
		same(t, "tokens", []int{6 * winner.Tokens, 2 * total.Tokens}, []int{r.Model.Tokens(), r.Model.Tokens()})
		same(t, "a nested detail", gjson.Get(total.Raw, "usage.@dig:reasoning_tokens").Raw, "[6]")
	})
}
