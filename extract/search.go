package extract

import (
	"cmp"

	"github.com/scproxy/scproxy/extract/internal/find"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// Visible returns text without its reasoning: <think> blocks, everything before
// a closing tag that was never opened, and everything after an opening tag that
// is never closed.
func Visible(text string) string { return find.Visible(text) }

// search is from=auto.
func (o Options) search(r Reply) (v value.Value, rule Rule, ok bool) {
	text, calls := "", r.Calls
	if len(calls) == 0 {
		text = Visible(r.Text)
		if object, found := wholeJSON(text); found {
			v, ok = o.structured(object)
			return v, RuleJSON, ok
		}
		calls = writtenCalls(text)
	}
	if len(calls) > 0 {
		v, ok = o.calls(calls)
		return v, RuleTool, ok
	}
	reader := o.reader()
	reader.Language = reader.Language.Detect(text)
	f := find.Answer(text, reader)
	v, ok = o.compareFinding(f, reader)
	return v, Rule(f.Rule), ok
}

// stated reads text that was given as the answer.
func (o Options) stated(text string) (value.Value, bool) {
	return o.compareFinding(find.Stated(text, o.reader()), o.reader())
}

// compareFinding reduces a finding to a value, as the options ask.
func (o Options) compareFinding(f find.Finding, reader value.Reader) (value.Value, bool) {
	if f.JSON && o.As != AsExact {
		object, _ := wholeJSON(f.Source)
		return o.structured(object)
	}
	if f.Key == "" || o.As == AsAuto {
		return f.Value, f.Key != ""
	}
	v, ok := o.As.compare(f.Source, reader)
	v.Unit = cmp.Or(v.Unit, f.Measure)
	return v, ok
}
