package config

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/match"

	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/price"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// Settings is a Config that has been validated and made ready for use. It is
// never modified once in use: a reload swaps in a new one, and each request
// keeps the one that it started with.
type Settings struct {
	Config
	Plans       plan.Parser
	Endpoints   []*upstream.Endpoint
	Named       []*Tenant // the configured tenants
	Anyone      *Tenant   // stands in for callers who are no tenant
	AdminToken  string
	Certificate *tls.Certificate
	PriceBook   *price.Book // nil without prices
	// Ledger is set by whoever opens the store. It is nil without budgets.
	Ledger *budget.Ledger

	models     []modelRule
	tenantKeys map[[sha256.Size]byte]*Tenant
}

type modelRule struct {
	ModelConfig
	plan *plan.Plan // nil if it has no default
}

// ModelPlan returns the default vote of the first matching rule that has one.
func (s *Settings) ModelPlan(model string) *plan.Plan {
	for _, m := range s.models {
		if m.plan != nil && match.Match(model, m.Match) {
			return m.plan
		}
	}
	return nil
}

// Dropped returns the parameters that any matching rule drops.
func (s *Settings) Dropped(model string) []string {
	var names []string
	for _, m := range s.models {
		if match.Match(model, m.Match) {
			names = append(names, m.Drop...)
		}
	}
	return names
}

// HasModelPlans reports whether a call's model can decide its default vote.
func (s *Settings) HasModelPlans() bool {
	return slices.ContainsFunc(s.models, func(m modelRule) bool { return m.plan != nil })
}

// HoldsKey reports whether any upstream is called on the proxy's own key.
func (s *Settings) HoldsKey() bool {
	return slices.ContainsFunc(s.Endpoints, func(e *upstream.Endpoint) bool { return e.Key != "" })
}

// LimitsTokens reports whether any upstream has a rate limit in tokens.
func (s *Settings) LimitsTokens() bool {
	return slices.ContainsFunc(s.Endpoints, func(e *upstream.Endpoint) bool { return e.Rates.TokensPerMinute > 0 })
}

// RoutesByModel reports whether a call's model decides where it goes.
func (s *Settings) RoutesByModel() bool { return !s.Endpoints[0].CatchAll() }

// HasBudgets reports whether a store is needed.
func (s *Settings) HasBudgets() bool {
	return len(s.Anyone.Budgets) > 0 || slices.ContainsFunc(s.Named, func(t *Tenant) bool { return len(t.Budgets) > 0 })
}

// UpstreamURL returns the base URL that calls for a model go to.
func (s *Settings) UpstreamURL(model string) (string, error) {
	endpoint := upstream.Route(s.Endpoints, model)
	if endpoint == nil {
		return "", fmt.Errorf("no upstream in the config serves the model %q", model)
	}
	return endpoint.URL.String(), nil
}

// StartBy returns how long a call that arrives now may wait for rate limits. It
// leaves a vote that starts late enough time to finish.
func (s *Settings) StartBy() time.Time { return time.Now().Add(s.Vote.Timeout.Duration / 2) }
