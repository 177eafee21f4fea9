package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// announce says how the file was read and what will be spent, before anything is.
func (j Job) announce(items []*item, total, missing, unused int) {
	say := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(j.Log, format+"\n", args...)
		}
	}
	first, withGold := items[0], graded(items)
	if request, err := first.Request.Parse(); err == nil { // reading the file has checked it
		say(true, "The first request (line %d), for POST %s:\n%s", first.Line, first.Request.API.Path(), indent(request.Vary(j.Setup.Changes).String(), excerpt))
	}
	say(len(first.Gold) > 0, "It is right if it gives: %.300s", strings.Join(first.Gold, " or "))
	say(len(j.Notes) > 0, "%s", wrap(strings.Join(j.Notes, " ")))
	say(len(j.Ignored) > 0, "Ignoring these fields: %.1000s.", strings.Join(j.Ignored, ", "))
	say(withGold > 0, "\n%s, %d with a gold answer.", count(len(items), "question"), withGold)
	say(withGold == 0, "\n%s, none with a gold answer: measuring stability, not accuracy.", count(len(items), "question"))
	declining := len(slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.gold.decline }))
	say(declining > 0, "For %d of them, the right reply is to give no answer.", declining)
	say(len(j.Questions) > len(items), "Skipping %s of a question.", count(len(j.Questions)-len(items), "repeat"))
	say(len(first.first.samples) > 0, "As in a vote, the first sample keeps temperature 0 and the others get %s.", VoteTemperature)
	say(j.Setup.sampling() != "", "The baseline takes calls of its own, without --options.")
	say(unused > 0, "Keeping, but not using, %s from other questions, models or settings.", count(unused, "saved sample"))
	verb := "Making"
	if j.DryRun {
		verb = "This would make"
	}
	say(true, "%s %s to %s (%s a question, %d already saved).", verb, count(missing, "call"), j.Setup.Model, count(j.Samples, "sample"), total-missing)
}

// indent lays out a request's body, with each of its strings as edit returns it.
func indent(body string, edit func(quoted string) string) string {
	return strings.TrimSpace(jsonString.ReplaceAllStringFunc(gjson.Get(body, "@pretty").Raw, edit))
}
