package find

import (
	"strings"
	"testing"
)

// This search allocates nothing that could be counted. If each "box" had the text
// before it searched again, the test would outlast its timeout.
func TestTheSearchForABoxReadsAReplyOnce(t *testing.T) {
	reply := strings.Repeat("b ", 16<<20) + `\boxed{7}. ` + strings.Repeat("box", 1<<18)
	if f, _ := boxed(passage{}.with(reply)); f.Source != "7" {
		t.Errorf("found %.40q, want 7", f.Source)
	}
}

func TestEachClauseOfASentenceIsSearchedOnce(t *testing.T) {
	work := func(repeats int) float64 {
		sentence := "Hm" + strings.Repeat(", so", repeats) + strings.Repeat(" =", repeats)
		return testing.AllocsPerRun(1, func() { claim(passage{}.with(""), sentence, false) })
	}
	if few, many := work(20), work(80); many > 6*few {
		t.Errorf("20 repeats take %v allocations, and 80 take %v", few, many)
	}
}

// Each one would otherwise start a search for the end of a formula.
func TestAnEscapedDollarStartsNoFormula(t *testing.T) {
	const first = `It costs \$5.`
	if got := firstSentence(passage{}, first+` The change ($-2$) is small.`); got != first {
		t.Errorf("the first sentence is %q, want %q", got, first)
	}
}
