package exchange

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/price"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/limits/budget"
)

// Pricing prices the calls to one model.
type Pricing struct {
	book  *price.Book
	model string
}

// Pricing returns the pricing of a model at a path. Under a budget in dollars,
// a model without a price is an error.
func (a *Access) Pricing(model, path string) (Pricing, error) {
	p := Pricing{book: a.Settings.PriceBook}
	limited := slices.ContainsFunc(a.Caller.Budgets, func(b budget.Budget) bool { return b.Unit == budget.USD })
	if p.book == nil && !limited {
		return p, nil
	}
	// A model in the path comes first, since the upstream then ignores the body's.
	p.model = cmp.Or(route.ModelInPath(path), model)
	if _, priced := p.Cost(dialect.Used{}); !priced && model != "" {
		p.model = model
	}
	if _, priced := p.Cost(dialect.Used{}); limited && !priced {
		return p, apierror.New(http.StatusBadRequest, "unpriced_model",
			"Your budget is in dollars, and the proxy has no price for the model %.100q. Its operator can add a [[model]] price or a [prices] table.", p.model)
	}
	return p, nil
}

// Cost returns what a call cost in nanodollars, and whether that is known.
func (p Pricing) Cost(u dialect.Used) (int64, bool) {
	if u.Reported {
		return u.ReportedCost, true
	}
	// The response names the model that was billed, but a rule may know only the name that was asked for.
	for _, model := range [...]string{cmp.Or(u.Model, p.model), p.model} {
		if listed, ok := p.book.Lookup(model, u.ServiceTier); ok {
			return int64(listed.Cost(u.Tokens)), true
		}
	}
	return 0, false
}
