package sim

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"
)

const (
	maxQuestions = 1 << 14 // whose samples are counted at one time
	cutOffRate   = 0.02

	// A question's chance of a mistake is from 0.03 to 0.7, mostly low, with this mean.
	usualErrorRate   = 0.03 + 0.67/3
	invoiceErrorRate = 0.1
)

// Model is a simulated model that answers the problems of each [Task], simple
// sums, and a judge's prompts. Each question has its own difficulty and its own
// likeliest mistake, so a vote helps with most and cannot help with some. To any other
// question it says what it is. The zero Model replies at once.
type Model struct {
	// Seed, with a question and how often it was asked before, decides a reply.
	// The seed of a call for one sample takes the place of that count.
	Seed uint64
	// Latency is the median time to reply. One reply in twenty takes about three times as long, or more.
	Latency time.Duration
	// ErrorRates is the mean chance, up to 0.36, that a sample of a task is wrong: for
	// [Invoices] each field, and for [Agent] each tool call. The default is about 0.25,
	// or 0.1 for Invoices. At that default, a further 2% of prose replies are cut off.
	ErrorRates map[Task]float64
}

// Script returns the model as a script, with no question asked yet.
func (m Model) Script() Script {
	s := &solver{Model: m, skills: skills()}
	s.asked, _ = lru.New[uint64, *atomic.Uint64](maxQuestions) // fails only for a size below 1
	return s.reply
}

func (m Model) errorRate(t Task) float64 {
	if rate, set := m.ErrorRates[t]; set {
		return rate
	}
	if t == Invoices {
		return invoiceErrorRate
	}
	return usualErrorRate
}

type solver struct {
	Model
	skills []skill
	asked  *lru.Cache[uint64, *atomic.Uint64]
}

func (s *solver) reply(_ context.Context, c Call) Reply {
	if candidates := gjson.Get(c.Text, "candidates.#(number>0)#").Array(); len(candidates) > 0 {
		return Reply{Delay: s.Latency, Text: judge(c.System, candidates)}
	}
	for _, skill := range s.skills {
		if match := skill.pattern.FindStringSubmatch(c.Text); match != nil {
			a := s.begin(skill.task, match[0]+c.ToolResult, c)
			reply := skill.solve(a, match)
			reply.Delay = time.Duration(float64(s.Latency) * math.Exp(0.67*a.NormFloat64()))
			return reply
		}
	}
	return Reply{Delay: s.Latency, Text: "I am a simulated model, and know only my own word problems and sums such as 17 * 23.\n<answer>unknown</answer>"}
}

func (s *solver) begin(task Task, question string, c Call) attempt {
	a := attempt{call: c, key: hashOf(question) ^ s.Seed, scale: s.errorRate(task) / usualErrorRate}
	count := new(atomic.Uint64)
	if earlier, found, _ := s.asked.PeekOrAdd(a.key, count); found {
		count = earlier
	}
	try := count.Add(1)
	if c.Seed != 0 && c.N == 1 {
		try = c.Seed
	}
	a.Rand = rand.New(rand.NewPCG(a.key, try))
	a.mistake = a.drawMistake(a.key)
	return a
}

// An attempt is one try at a question.
type attempt struct {
	*rand.Rand
	call    Call
	key     uint64  // stands for the question
	scale   float64 // of the usual chance of a mistake
	mistake mistake
}

// A mistake is a way to be wrong. The names are those of maths; other tasks use the number.
type mistake int

const (
	noMistake mistake = iota
	lostCarry
	wrongSign
	missedStep
	strayDigit
	mistakeKinds = iota - 1
)

// drawMistake decides how this attempt goes at the question that key stands for.
func (a attempt) drawMistake(key uint64) mistake {
	traits := rand.New(rand.NewPCG(key, 0))
	difficulty := 0.03 + 0.67*math.Pow(traits.Float64(), 2)
	likeliest := mistake(1 + traits.IntN(mistakeKinds))
	switch {
	case a.Float64() >= difficulty*a.scale:
		return noMistake
	case a.Float64() < 0.4:
		return mistake(1 + a.IntN(mistakeKinds))
	}
	return likeliest
}

// part decides how one part of the question goes, independently of the others.
func (a attempt) part(name string) mistake { return a.drawMistake(a.key ^ hashOf(name)) }

// say replies with prose, which now and then is cut off.
func (a attempt) say(text string) Reply {
	if a.Float64() < cutOffRate*a.scale {
		return Reply{Text: strings.ToValidUTF8(text[:len(text)/2], ""), CutOff: true}
	}
	return Reply{Text: text}
}

// state replies with an answer in a format, and adds answer tags if the prompt asks for them.
func (a attempt) state(format, answer string) Reply {
	text := fmt.Sprintf(format, answer)
	if strings.Contains(a.call.System+a.call.Text, "<answer>") {
		text += "\n<answer>" + answer + "</answer>"
	}
	return a.say(text)
}

func (a attempt) pick(choices ...string) string { return pick(a.Rand, choices...) }

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

// atoi reads digits that a pattern has already checked.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
