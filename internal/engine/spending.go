package engine

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/price"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// A charge is what one or more calls used, estimates included.
type charge struct {
	tokens   int64
	cost     int64 // in nanodollars
	unpriced bool  // cost leaves some call out
}

func (c charge) plus(other charge) charge {
	return charge{c.tokens + other.tokens, c.cost + other.cost, c.unpriced || other.unpriced}
}

// priced reports whether something was billed, and all of it was priced.
func (c charge) priced() bool { return c.tokens > 0 && !c.unpriced }

// dollars returns the cost, or nil unless it is priced.
func (c charge) dollars() *float64 {
	if !c.priced() {
		return nil
	}
	return new(price.USD(c.cost).Dollars())
}

// spending keeps a vote's calls, and charges them to the caller's budgets. It
// is safe for concurrent use.
type spending struct {
	budget *budget.Reservation

	mu       sync.Mutex
	calls    []*call
	total    charge
	reported dialect.Tokens // by all attempts
	// finished sums the attempts that gave samples and reported their usage.
	finished      dialect.Tokens
	finishedCount int64
}

// ended returns the calls that have ended.
func (s *spending) ended() []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

// charge lists a call as ended, and counts what it used against the budgets.
func (s *spending) charge(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range c.Billed {
		used := s.usageLocked(c, &c.Billed[i])
		cost, priced := c.target.pricing.Cost(used)
		c.charge = c.charge.plus(charge{used.Total(), cost, !priced})
	}
	s.calls, s.total = append(s.calls, c), s.total.plus(c.charge)
	s.budget.Charge(budget.Cost{Tokens: c.charge.tokens, NanoUSD: c.charge.cost})
}

// usageLocked returns what an attempt used. Where the upstream did not say, a
// finished attempt is estimated from its text. One that was cut short is charged
// at least the output that arrived, and at least as much as the others used.
func (s *spending) usageLocked(c *call, a *upstream.Attempt) dialect.Used {
	used, finished := dialect.Used{Tokens: a.Tokens}, len(a.Samples()) > 0
	var received int64
	if a.Reply != nil {
		used.Model, used.ServiceTier, received = a.Reply.Model, a.Reply.ServiceTier, a.Reply.OutputTokens()
		used.ReportedCost, used.Reported = a.Reply.Usage.Cost()
	}
	s.reported = s.reported.Plus(a.Tokens)
	switch {
	case used.Total() > 0 && c.first == noSample:
	case used.Total() > 0 && finished:
		s.finished, s.finishedCount = s.finished.Plus(a.Tokens), s.finishedCount+1
	case used.Total() > 0:
		used.Output = max(used.Output, received)
	case finished || s.finishedCount == 0:
		used.Input, used.Output = int64(c.job.Request.PromptTokens()), received
	default:
		used.Input, used.Output = s.finished.Input/s.finishedCount, max(s.finished.Output/s.finishedCount, received)
	}
	return used
}

// refund takes back what was paid for a call's last attempt, if that was not billed.
func (s *spending) refund(c *call, samples int) {
	if c.Unspent {
		s.budget.Refund(samples)
	}
}

// settle gives back what was not billed, and returns what is then left of the sample budget.
func (s *spending) settle(ctx context.Context) (*int64, error) {
	if keyRejected(s.ended()) {
		s.budget.Void()
		s.total = charge{}
	}
	return s.budget.Settle(ctx)
}

// keyRejected reports whether every model that was called rejected the key.
// Calls that were cancelled before their own 401 then cost nothing either.
func keyRejected(calls []*call) bool {
	var rejecting []*target
	for _, c := range calls {
		if c.Status == http.StatusUnauthorized || c.Status == http.StatusForbidden {
			rejecting = append(rejecting, c.target)
		}
	}
	return rejecting != nil && !slices.ContainsFunc(calls, func(c *call) bool {
		return !slices.Contains(rejecting, c.target) || len(c.usages()) > 0
	})
}
