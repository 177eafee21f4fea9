// Package fitted is a simulated model that is fitted to recordings of real ones.
// Its tests measure the accuracy, cost and wait of votes on it, on a fake clock:
//
//	go run ./test/bench price modes
package fitted

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

// These are means over 20 recorded sets of real models' samples, which
// docs/performance.md credits. A reply's length stands in for its latency.
const (
	sigmaBetweenQuestions = 0.72 // of the logarithm of the length
	sigmaWithinQuestion   = 0.35
)

// commonestShares is how often a question gets its commonest answer, by decile of questions.
var commonestShares = [...]float64{0.35, 0.51, 0.63, 0.71, 0.77, 0.85, 0.90, 0.94, 0.97, 0.98}

// A Question is one of an endless numbered list. Its commonest answer counts as
// right, and its other answers fall evenly on three wrong ones.
type Question struct {
	Number int
	// ReplyTokens is the length of each reply, and WritingTime the median time to write one.
	ReplyTokens int
	WritingTime time.Duration

	asked atomic.Uint64
}

// Answer returns the right answer.
func (q *Question) Answer() string { return strconv.Itoa(10 * (q.Number + 1)) }

// Reply is a [sim.Script]. A question's nth reply is always the same, so every
// way of voting draws on the same samples, though those of one round come in any order.
func (q *Question) Reply(ctx context.Context, c sim.Call) sim.Reply {
	question, sample := rand.New(rand.NewPCG(uint64(q.Number), 0)), rand.New(rand.NewPCG(uint64(q.Number), q.asked.Add(1)))
	answer := q.Answer()
	if sample.Float64() >= commonestShares[q.Number%len(commonestShares)] {
		answer += strconv.Itoa(1 + sample.IntN(3))
	}
	spread := sigmaBetweenQuestions*question.NormFloat64() + sigmaWithinQuestion*sample.NormFloat64()
	writing := time.Duration(float64(q.WritingTime) * math.Exp(spread))

	reply := sim.Reply{Text: sim.Pad(sim.Answer(answer).Text, q.ReplyTokens), Pieces: 1}
	if !c.Stream {
		reply.Delay = writing
		return reply
	}
	// A stream's output begins at once, and it ends when a whole reply would arrive.
	reply.Pause = func() { sleep(ctx, writing) }
	return reply
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
