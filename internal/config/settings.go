package config

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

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

	modelPlans []modelPlan
	tenantKeys map[string]*Tenant // by the SHA-256 of the key
}

// Identify finds the caller that has a key.
func (s *Settings) Identify(key string) Caller {
	hash := sha256.Sum256([]byte(key))
	if t := s.tenantKeys[string(hash[:])]; t != nil {
		return Caller{t, TenantOwnerPrefix + t.Name, strings.HasPrefix(key, keyPrefix)}
	}
	var digits [32]byte
	hex.Encode(digits[:], hash[:16])
	return Caller{Tenant: s.Anyone, Owner: KeyOwnerPrefix + string(digits[:])}
}

// CheckGuarded refuses to serve a held key to anyone who reaches the port.
func (s *Settings) CheckGuarded() error {
	if s.HoldsKey() && len(s.Named) == 0 {
		return errors.New("an upstream has api_key_env but there is no [[tenant]], so anyone who reached the port " +
			"could spend that key: add a tenant with `scproxy key`")
	}
	return nil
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

// StartBy returns how long a call that arrives now may wait for rate limits. It
// leaves a vote that starts late enough time to finish.
func (s *Settings) StartBy() time.Time { return time.Now().Add(s.Vote.Timeout.Duration / 2) }
