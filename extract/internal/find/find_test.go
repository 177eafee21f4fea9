package find_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/scproxy/scproxy/extract/internal/find"
	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/value"
)

const dutch = `
decimal = ","

[words]
common = "de, het, een, we, alles"
copula = "is, zijn"
negation = "nooit"
answer = "antwoord"
verdict = "oordeel"
conclusion = "dus"
decline = "ik weet het niet"

[meanings.truth]
no = "nee"

[meanings.scale]
9 = "miljard"
`

func TestALanguageNeedsOnlyItsFile(t *testing.T) {
	english, err := fs.ReadFile(lexicon.Files, "languages/en.toml")
	if err != nil {
		t.Fatal(err)
	}
	withDutch, err := lexicon.Load(fstest.MapFS{"languages/en.toml": {Data: english}, "languages/nl.toml": {Data: []byte(dutch)}})
	if err != nil {
		t.Fatal(err)
	}
	keyIn := func(l lexicon.Language, reply string) string {
		return find.Answer(reply, value.Reader{Language: l.For(reply)}).Key
	}
	for reply, want := range map[string]string{
		"We tellen alles op. Het antwoord is 2.750.":        "2750",
		"Het antwoord is 2,5 miljard.":                      "2500000000",
		`Het antwoord is \boxed{7}. Oordeel: fout`:          "fout",
		"Nee, het is geen priemgetal. De deler is 7.":       "no",
		"We tellen alles op.\nDus zijn er 9 over voor ons.": "9",
		`Het is nooit \boxed{5}.`:                           "not 5",
		"Ik weet het niet.":                                 "",
	} {
		wantKey := find.Stated(want, value.Reader{}).Key
		if got := keyIn(withDutch, reply); got != wantKey {
			t.Errorf("%q gives %q, want %q", reply, got, wantKey)
		}
		if keyIn(lexicon.Language{}, reply) == wantKey {
			t.Errorf("%q needs no Dutch file", reply)
		}
	}
}

// Allocations stand for the work done, which must not double with each repeat.
func TestAModelThatRepeatsItselfIsReadQuickly(t *testing.T) {
	work := func(repeats int) float64 {
		reply := strings.Repeat("The answer is not something that is easy to put into a few words. ", repeats)
		return testing.AllocsPerRun(1, func() { find.Answer(reply, value.Reader{}) })
	}
	if few, many := work(6), work(12); many > 4*few {
		t.Errorf("6 repeats take %v allocations, and 12 take %v", few, many)
	}
}
