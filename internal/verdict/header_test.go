package verdict

import (
	"net/http"
	"reflect"
	"slices"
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
		Expected: new(0), BudgetRemaining: new(int64(5_000_000_000)), Mean: new(1e300), Cost: new(0.000000125),
		Fields: map[string]float64{"total": 0.4, "a,b c": 0.8}, Disputed: []string{"total", "a,b c"},
	}
	h := http.Header{}
	want.WriteHeaders(h)
	inHeaders, _ := FromHeader(h)
	inHeaders.Fields = want.Fields // the shares are only in the body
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
		if len(text) > maxTextHeader || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("the header is %q", text)
		}
		got, _ := FromHeader(h)
		if !strings.HasPrefix(answer, got.Answer) || !utf8.ValidString(got.Answer) || got.Answer != answer && len(text) <= maxTextHeader-12 {
			t.Fatalf("got %q", got.Answer)
		}
	})
}

func TestTheDisputedHeaderHasOnlyWholePaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		paths, h := rapid.SliceOf(rapid.StringN(1, 40, -1)).Draw(t, "paths"), http.Header{}
		(&Verdict{Outcome: vote.Closest, Disputed: paths}).WriteHeaders(h)
		text := h.Get(Header + "-Disputed")
		if len(text) > maxTextHeader || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("the header is %q", text)
		}
		got, _ := FromHeader(h)
		if slices.ContainsFunc(got.Disputed, func(path string) bool { return !slices.Contains(paths, path) }) {
			t.Fatalf("got %q", got.Disputed)
		}
	})
}
