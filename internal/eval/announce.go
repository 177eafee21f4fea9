package eval

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/engine"
	"github.com/scproxy/scproxy/internal/eval/api"
)

// announce says how the file was read and what will be spent, before anything is.
func (j Job) announce(items []*item, unused int) {
	var lines messages
	first, withGold := items[0], countIf(items, (*item).graded)
	total, missing := progress(items)
	lines.add("The first request (line %d), for POST %s:\n%s", first.Line, first.Request.API.Path(), indent(first.Request.Vary(j.Setup.Changes).Body, excerpt))
	lines.addIf(len(first.Gold) > 0, "It is right if it gives: %.300s", strings.Join(first.Gold, " or "))
	lines.addIf(len(j.Notes) > 0, "%s", wrap(strings.Join(j.Notes, " ")))
	lines.addIf(len(j.Ignored) > 0, "Ignoring these fields: %.1000s.", strings.Join(j.Ignored, ", "))
	lines.addIf(withGold > 0, "\n%s, %d with a gold answer.", count(len(items), "question"), withGold)
	lines.addIf(withGold == 0, "\n%s, none with a gold answer: measuring stability, not accuracy.", count(len(items), "question"))
	declining := countIf(items, func(it *item) bool { return it.gold.decline })
	lines.addIf(declining > 0, "For %d of them, the right reply is to give no answer.", declining)
	lines.addIf(len(j.Questions) > len(items), "Skipping %s of a question.", count(len(j.Questions)-len(items), "repeat"))
	lines.addIf(len(first.first) > 0, "As in a vote, the first sample keeps temperature 0 and the others get %s.", engine.DefaultTemperature)
	lines.addIf(j.Setup.sampling() != "", "The baseline takes calls of its own, without --options.")
	lines.addIf(unused > 0, "Keeping, but not using, %s from other questions, models or settings.", count(unused, "saved sample"))
	verb := "Making"
	if j.DryRun {
		verb = "This would make"
	}
	lines.add("%s %s to %s (%s a question, %d already saved).", verb, count(missing, "call"), j.Setup.Model, count(j.Samples, "sample"), total-missing)
	fmt.Fprintln(j.Log, strings.Join(lines, "\n"))
}

// indent lays out a request's body, with each of its strings as edit returns it.
func indent(body string, edit func(quoted string) string) string {
	return strings.TrimSpace(api.JSONString.ReplaceAllStringFunc(gjson.Get(body, "@pretty").Raw, edit))
}
