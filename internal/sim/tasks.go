package sim

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// A Task is a kind of job that a [Model] can do.
type Task string

// Each question carries its own instructions, so it can be sent as the only message.
const (
	// Maths is word problems. A reply ends with a number in answer tags.
	Maths Task = "maths"
	// Invoices is extraction as JSON. Each field goes wrong on
	// its own, and "summary" is free text. The gold is the object without "summary".
	Invoices Task = "invoices"
	// Classification sorts support tickets into billing, shipping, account and bug.
	Classification Task = "classification"
	// Grading checks a pupil's sum. A reply ends with "Verdict: PASS" or "Verdict: FAIL".
	Grading Task = "grading"
	// Scoring rates a trip plan. A reply ends with "Score: " and a number from 1 to 5.
	Scoring Task = "scoring"
	// Documents is questions about a short text. For a third of them the gold is [DontKnow].
	Documents Task = "documents"
	// Agent calls each of [AgentTools] in turn, and then answers in prose. [RunTool]
	// gives the tools' results. The gold is the arguments of the right refund.
	Agent Task = "agent"
)

// A Problem is a question with its right answer.
type Problem struct {
	Question string
	Answer   string
}

// A skill is how one task's questions are made, recognised and answered.
type skill struct {
	task    Task
	problem func(rng *rand.Rand, index int) Problem
	pattern *regexp.Regexp
	solve   func(a attempt, match []string) Reply
}

// skills lists bare sums last, since other questions contain them.
func skills() []skill {
	list := []skill{
		{Invoices, invoiceProblem, regexp.MustCompile(invoicePattern), extractInvoice},
		{Classification, ticketProblem, formatPattern(ticketFormat), classify},
		{Grading, gradingProblem, formatPattern(gradingFormat), grade},
		{Scoring, scoringProblem, formatPattern(scoringFormat), score},
		{Documents, documentProblem, formatPattern(documentFormat), readDocument},
		{Agent, orderProblem, formatPattern(orderFormat), actOnOrder},
	}
	for _, s := range stories {
		list = append(list, skill{Maths, storyProblem, formatPattern(s.wording), func(a attempt, m []string) Reply {
			return a.say(solveStory(a, s, atoi(m[1]), atoi(m[2]), atoi(m[3])))
		}})
	}
	return append(list, skill{Maths, storyProblem, regexp.MustCompile(`(\d{1,9}) *([-+*x×]) *(\d{1,9})`), func(a attempt, m []string) Reply {
		return a.say(solveSum(a, atoi(m[1]), m[2], atoi(m[3])))
	}})
}

// formatPattern matches a format with any values, so that people can edit a problem and ask again.
func formatPattern(format string) *regexp.Regexp {
	return regexp.MustCompile(strings.NewReplacer("%d", `(\d{1,6})`, "%s", `(.+?)`).Replace(regexp.QuoteMeta(format)))
}

// Problems returns n different problems, for an n of up to 10,000. The same seed gives the same ones.
func (t Task) Problems(seed uint64, n int) []Problem {
	for _, s := range skills() {
		if s.task != t {
			continue
		}
		rng, problems, seen := rand.New(rand.NewPCG(seed, 0)), make([]Problem, 0, n), make(map[string]bool, n)
		for len(problems) < n {
			if p := s.problem(rng, len(problems)); !seen[p.Question] {
				seen[p.Question] = true
				problems = append(problems, p)
			}
		}
		return problems
	}
	return nil
}

// Problems returns n word problems.
func Problems(seed uint64, n int) []Problem { return Maths.Problems(seed, n) }

// Pad puts filler before a text until it has this many tokens, for a prompt or a
// reply of a given length. Different texts get different filler, so they share no cached prefix.
func Pad(text string, tokens int) string {
	size := tokens*bytesPerToken - len(text) - len(".\n")
	if size <= 0 {
		return text
	}
	words := strings.Fields("river stone garden window letter morning harbour meadow lantern bridge orchard ladder")
	rng := rand.New(rand.NewPCG(hashOf(text), 0))
	var filler strings.Builder
	for filler.Len() < size {
		filler.WriteString(pick(rng, words...) + " ")
	}
	return filler.String()[:size] + ".\n" + text
}

func pick(rng *rand.Rand, choices ...string) string { return choices[rng.IntN(len(choices))] }
