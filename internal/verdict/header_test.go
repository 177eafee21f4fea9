package verdict

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
	"github.com/scproxy/scproxy/vote"
)

func TestAVerdictSurvivesHeadersAndJSON(t *testing.T) {
	want := Verdict{
		ID: "vote_1", Outcome: Judged, Agreement: 0.3333, Tie: true, Answer: "a b\r\n<100%> é+", Samples: 6, Failed: 2,
		Votes: []int{2, 2}, Cancelled: 1, Stopped: vote.StopBudget, Diversity: new(0.0), Adjusted: []string{"instruct", "samples=3"},
		Expected: new(0), BudgetRemaining: new(int64(5_000_000_000)),
	}
	h := http.Header{}
	want.WriteHeaders(h)
	inHeaders, _ := FromHeader(h)
	inBody, _ := FromJSON(`{"self_consistency":` + want.JSON() + `}`)
	inEvent, _ := FromJSON(`{"response":{"self_consistency":` + want.JSON() + `}}`)
	for _, got := range []Verdict{inHeaders, inBody, inEvent} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestNoVerdictIsFoundWhereThereIsNone(t *testing.T) {
	for _, text := range []string{"", "{}", `{"self_consistency":null}`, `{"self_consistency":{"votes":"x"}}`} {
		if v, ok := FromJSON(text); ok {
			t.Errorf("%s gave %+v", text, v)
		}
	}
	if v, ok := FromHeader(nil); ok {
		t.Errorf("no headers gave %+v", v)
	}
}

func TestTheAnswerHeaderIsPlainAndCutBetweenCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answer, h := rapid.StringN(0, 200, -1).Draw(t, "answer"), http.Header{}
		(&Verdict{Outcome: vote.Tie, Answer: answer}).WriteHeaders(h)
		text := h.Get(Header + "-Answer")
		if len(text) > maxAnswerHeader || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("the header is %q", text)
		}
		got, _ := FromHeader(h)
		if !strings.HasPrefix(answer, got.Answer) || !utf8.ValidString(got.Answer) || got.Answer != answer && len(text) <= maxAnswerHeader-12 {
			t.Fatalf("got %q", got.Answer)
		}
	})
}
