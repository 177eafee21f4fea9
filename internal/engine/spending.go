package engine

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// spending keeps a vote's calls, and charges them to the caller's budgets. It
// is safe for concurrent use.
type spending struct {
	budget *budget.Reservation

	mu        sync.Mutex
	calls     []*call
	reported  dialect.Tokens // by the attempts that reported their usage
	reporters int64
}

// ended returns the calls that have ended.
func (s *spending) ended() []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

// charge lists a call as ended, and counts its tokens against the budgets.
func (s *spending) charge(c *call) {
	var tokens int64
	s.mu.Lock()
	s.calls = append(s.calls, c)
	for i := range c.Billed {
		if a := &c.Billed[i]; a.Tokens.Total() > 0 {
			s.reported, s.reporters = s.reported.Plus(a.Tokens), s.reporters+1
			tokens += a.Tokens.Total()
		} else if s.budget != nil {
			tokens += s.estimateLocked(c.job.Request, a)
		}
	}
	s.mu.Unlock()
	s.budget.Charge(budget.Cost{Tokens: tokens})
}

// estimateLocked counts an attempt that reported no usage: by its text if it
// finished, and like the vote's other calls if it did not.
func (s *spending) estimateLocked(request *dialect.Request, a *upstream.Attempt) int64 {
	if len(a.Samples()) == 0 && s.reporters > 0 {
		return s.reported.Total() / s.reporters
	}
	tokens := request.PromptTokens()
	for _, sample := range a.Samples() {
		tokens += dialect.EstimateTokens(len(transcript(sample)))
	}
	return int64(tokens)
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
