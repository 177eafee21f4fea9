package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func storyProblem(rng *rand.Rand, index int) Problem {
	s := stories[index%len(stories)]
	a, b, c := 24+rng.IntN(176), 12+rng.IntN(87), 11+rng.IntN(240)
	return Problem{fmt.Sprintf(s.wording, a, b, c), strconv.Itoa(s.finish(a*b, c))}
}

// A story is a kind of problem: multiply two numbers, then add or take away a third.
type story struct {
	wording string // a format for the three numbers
	product string // what the product of the first two stands for
	third   string // what the third stands for
	sign    int    // 1 to add it, -1 to take it away
	money   bool
}

var stories = []story{
	{"A school buys %d chairs at $%d each and pays $%d for delivery. How many dollars does it spend?",
		"the cost of the chairs", "the delivery charge", 1, true},
	{"An orchard has %d rows of %d trees. A storm fells %d of them. How many trees are left standing?",
		"the number of trees planted", "the fallen trees", -1, false},
	{"A theatre sells %d tickets at $%d each, then refunds $%d. How many dollars does it keep?",
		"the ticket money", "the refunds", -1, true},
	{"A depot holds %d crates of %d bottles, and %d loose bottles. How many bottles is that in all?",
		"the number of crated bottles", "the loose bottles", 1, false},
	{"A joiner works %d hours at $%d an hour and spends $%d on timber. How many dollars are left?",
		"the pay", "the timber", -1, true},
	{"A press prints %d pages a minute for %d minutes, after a trial run of %d pages. How many pages does it print altogether?",
		"the main run", "the trial run", 1, false},
}

func (s story) finish(product, third int) int { return product + s.sign*third }

func solveStory(a attempt, s story, x, y, third int) string {
	product := x * y
	switch a.mistake {
	case lostCarry:
		product -= 100
	case strayDigit:
		product += 10 * (1 + a.IntN(9))
	case wrongSign:
		s.sign = -s.sign
	}
	steps := []string{
		a.pick("Take it in two steps.", "Let me work this out.", "There are two parts to this.", "One thing at a time."),
		fmt.Sprintf(a.pick("First, %[1]s is %[2]d × %[3]d = %[4]d.", "Multiplying %[2]d by %[3]d gives %[4]d, which is %[1]s.",
			"For %[1]s, %[3]d lots of %[2]d make %[4]d.", "%[2]d times %[3]d comes to %[4]d; that covers %[1]s."), s.product, x, y, product),
	}
	result := s.finish(product, third)
	switch {
	case a.mistake == missedStep:
		result = product
		steps = append(steps, a.pick("Nothing else changes the figure.", "That is what was asked for."))
	case s.sign > 0:
		steps = append(steps, fmt.Sprintf(a.pick("Adding %d for %s makes %d.", "Then put on %d (%s) to reach %d.", "With %d more from %s, we have %d."), third, s.third, result))
	default:
		steps = append(steps, fmt.Sprintf(a.pick("Taking off %d for %s leaves %d.", "Now subtract %d (%s) to get %d.", "Less %d for %s, it is %d."), third, s.third, result))
	}
	return strings.Join(steps, " ") + conclude(a, result, s.money)
}

func solveSum(a attempt, x int, operator string, y int) string {
	result := x * y
	switch operator {
	case "+":
		result = x + y
	case "-":
		result = x - y
	}
	if a.mistake != noMistake {
		result += 10 * int(a.mistake)
	}
	wording := a.pick("%d %s %d = %d.", "Column by column, %d %s %d comes to %d.", "I make %d %s %d to be %d.")
	return fmt.Sprintf(wording, x, operator, y, result) + conclude(a, result, false)
}

// conclude gives the result in one of the spellings that real models mix.
func conclude(a attempt, result int, money bool) string {
	plain := strconv.Itoa(result)
	spelt := a.pick(plain, plain, plain+".0", message.NewPrinter(language.English).Sprint(result))
	if money && result > 0 && a.IntN(3) == 0 {
		spelt = "$" + strings.TrimSuffix(spelt, ".0")
	}
	return "\n<answer>" + spelt + "</answer>"
}
