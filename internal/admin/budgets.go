package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/scproxy/scproxy/limits/budget"
)

// storeTimeout keeps a slow budget store from holding up a scrape or the status page.
const storeTimeout = 3 * time.Second

// BudgetUse is what has been spent of one budget in its current window.
type BudgetUse struct {
	Scope string // "total", "tenant" or "key"
	Name  string // the tenant's name or the key's fingerprint
	budget.Budget
	Spent  int64
	Resets time.Time
}

// MarshalJSON writes b as /budgets shows it, with money in dollars.
func (b BudgetUse) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Scope  string      `json:"scope"`
		Name   string      `json:"name,omitempty"`
		Unit   string      `json:"unit"`
		Per    string      `json:"per"`
		Limit  json.Number `json:"limit"`
		Spent  json.Number `json:"spent"`
		Resets time.Time   `json:"resets"`
	}{b.Scope, b.Name, b.Unit.String(), b.Per.String(), json.Number(b.Unit.Text(b.Limit)), json.Number(b.Unit.Text(b.Spent)), b.Resets})
}

func (b BudgetUse) shareSpent() float64 {
	if b.Limit <= 0 {
		return 1
	}
	return float64(b.Spent) / float64(b.Limit)
}

func (s server) budgets(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	budgets, err := s.Budgets(ctx, true)
	if err != nil {
		http.Error(w, "The budget store is unavailable: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	writeJSON(w, map[string][]BudgetUse{"budgets": inOrder(budgets)})
}

// inOrder lists the total, then tenants, then keys, the fullest of each first.
// The list is never nil, so that it is never null in JSON.
func inOrder(budgets []BudgetUse) []BudgetUse {
	sorted, scopes := append([]BudgetUse{}, budgets...), []string{"total", "tenant", "key"}
	slices.SortStableFunc(sorted, func(a, b BudgetUse) int {
		return cmp.Or(
			slices.Index(scopes, a.Scope)-slices.Index(scopes, b.Scope),
			cmp.Compare(b.shareSpent(), a.shareSpent()),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return sorted
}
