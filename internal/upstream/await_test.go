package upstream

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

func TestAQueuedCallChecksItsBudgetEvenIfItsTurnHasAlreadyCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock cannot reach the next month
		ledger := budget.NewLedger(budget.NewMemory())
		budgets := []budget.Budget{{Owner: "a", Unit: budget.Tokens, Per: budget.Month, Limit: 10}}
		limiter := ratelimit.New("test", ratelimit.Rates{MaxConcurrent: 1}, nil)
		join := func() (*ratelimit.Ticket, *budget.Reservation) {
			reservation := ledger.Reservation(budgets)
			_, openErr := reservation.Open(t.Context(), 0)
			ticket, err := limiter.Join(ratelimit.Request{Calls: 1})
			if err := errors.Join(openErr, err); err != nil {
				t.Fatal(err)
			}
			return ticket, reservation
		}
		ahead, spender := join()
		queued, reservation := join()

		spender.Charge(budget.Cost{Tokens: 10})
		if _, err := spender.Settle(t.Context()); err != nil {
			t.Fatal(err)
		}
		ahead.Done(ratelimit.Feedback{})

		_, err := Await(t.Context(), queued, reservation)
		if _, spent := errors.AsType[*budget.SpentError](err); !spent {
			t.Errorf("the call went ahead with %v, on a spent budget", err)
		}
	})
}
