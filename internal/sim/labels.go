package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// DontKnow is the gold answer to a question that its document does not settle.
const DontKnow = "I don't know"

const (
	ticketFormat   = "Classify this ticket as billing, shipping, account or bug.\n\nTicket %d: %s."
	gradingFormat  = "Grade the pupil's work, and end with \"Verdict: PASS\" or \"Verdict: FAIL\".\n\nAsked for %d times %d, the pupil wrote %d."
	scoringFormat  = "Give one point for each of dates, budget, travel, lodging and food that the plan covers, and end with \"Score: N\".\n\nPlan %d covers %s."
	documentFormat = "Answer from the text alone, or say that you don't know.\n\n" +
		"The mill was built in %d and rebuilt in %d. It was last sold in %d.\n\nIn what year was the mill %s?"
)

var (
	categories = []string{"billing", "shipping", "account", "bug"}
	complaints = []string{ // by category, twice over
		"I was charged twice", "my parcel has not come", "I cannot reset my password", "the app crashes when I save",
		"my receipt shows the wrong sum", "the courier went to my old address", "please change my email", "the export button does nothing",
	}
	planTopics = []string{"dates", "budget", "travel", "lodging", "food"}
	millEvents = []string{"built", "rebuilt", "last sold", "flooded", "painted"} // the text dates the first three
	dontKnows  = []string{DontKnow + ".", "I do not know.", "I don't know: the text does not say.", "The text does not say, so I don't know."}
)

func ticketProblem(rng *rand.Rand, _ int) Problem {
	i := rng.IntN(len(complaints))
	return Problem{fmt.Sprintf(ticketFormat, 10000+rng.IntN(90000), complaints[i]), categories[i%len(categories)]}
}

func classify(a attempt, m []string) Reply {
	i := max(0, slices.Index(complaints, m[2]))
	if a.mistake != noMistake {
		i += 1 + int(a.mistake)%(len(categories)-1)
	}
	label := categories[i%len(categories)]
	return a.state(a.pick("%s", "%s.", "**%s**", "Category: %s"), a.pick(label, strings.ToUpper(label[:1])+label[1:]))
}

func gradingProblem(rng *rand.Rand, _ int) Problem {
	x, y, off := 12+rng.IntN(188), 12+rng.IntN(88), 10*rng.IntN(2)
	return Problem{fmt.Sprintf(gradingFormat, x, y, x*y+off), verdict(off == 0)}
}

func grade(a attempt, m []string) Reply {
	pass := (atoi(m[1])*atoi(m[2]) == atoi(m[3])) == (a.mistake == noMistake)
	reason := a.pick("The product is not what I get.", "A carry seems to be lost.", "The working goes astray.")
	if pass {
		reason = a.pick("The product checks out.", "I get the same result.", "The working holds.")
	}
	return a.state(reason+a.pick("\nVerdict: %s", "\n\n**Verdict:** %s"), verdict(pass))
}

func verdict(pass bool) string {
	if pass {
		return "PASS"
	}
	return "FAIL"
}

func scoringProblem(rng *rand.Rand, _ int) Problem {
	n := 1 + rng.IntN(len(planTopics))
	return Problem{fmt.Sprintf(scoringFormat, 10000+rng.IntN(90000), strings.Join(planTopics[:n], ", ")), strconv.Itoa(n)}
}

func score(a attempt, m []string) Reply {
	points := 1 + strings.Count(m[2], ",")
	switch {
	case a.mistake == noMistake:
	case points == 1, a.mistake%2 == 0 && points < len(planTopics):
		points++
	default:
		points--
	}
	return a.state(a.pick("I checked each topic in turn.", "Going through the list.", "The plan is brief but clear.")+"\nScore: %s", strconv.Itoa(points))
}

func documentProblem(rng *rand.Rand, index int) Problem {
	years := []int{1700 + rng.IntN(90), 1800 + rng.IntN(90), 1900 + rng.IntN(90)}
	event := rng.IntN(len(years))
	gold := strconv.Itoa(years[event])
	if index%3 == 2 {
		event, gold = len(years)+rng.IntN(len(millEvents)-len(years)), DontKnow
	}
	return Problem{fmt.Sprintf(documentFormat, years[0], years[1], years[2], millEvents[event]), gold}
}

// readDocument errs by giving another of the text's years, whether or not one is right.
func readDocument(a attempt, m []string) Reply {
	years, event := m[1:4], slices.Index(millEvents, m[4])
	switch {
	case a.mistake != noMistake:
		event = (max(event, 0) + 1 + int(a.mistake)%2) % len(years)
	case event < 0 || event >= len(years):
		return a.state("%s", a.pick(dontKnows...))
	}
	return a.state(a.pick("The text gives the year.", "This is stated directly.", "I found it in the text.")+"\nAnswer: %s", years[event])
}
