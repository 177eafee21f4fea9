package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/scproxy/scproxy/internal/observe"
)

// pageBudgets is how many budgets the page shows; /budgets has them all.
const pageBudgets = 50

func (s server) budgets(w http.ResponseWriter, r *http.Request) {
	budgets, err := s.readBudgets(r.Context())
	if err != nil {
		http.Error(w, "The budget store is unavailable: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	writeJSON(w, struct {
		Budgets []observe.BudgetUse `json:"budgets"`
	}{budgets})
}

// status serves the page's data, which is useful even while the store is down.
func (s server) status(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), observe.BudgetTimeout)
	defer cancel()
	budgets, err := s.readBudgets(ctx)
	storeDown := err != nil || !s.Observer.StoreUp(ctx)
	shown := budgets[:min(len(budgets), pageBudgets)]
	writeJSON(w, struct {
		observe.Status
		Version     string              `json:"version"`
		NotReady    string              `json:"not_ready"`
		Budgets     []observe.BudgetUse `json:"budgets"`
		MoreBudgets int                 `json:"more_budgets"`
		StoreDown   bool                `json:"store_down"`
	}{s.Observer.Status(), s.Version, s.notReady(), shown, len(budgets) - len(shown), storeDown})
}

// readBudgets lists the total, then tenants, then keys, the fullest of each
// first. The list is never nil, so that it is never null in JSON.
func (s server) readBudgets(ctx context.Context) ([]observe.BudgetUse, error) {
	sorted := []observe.BudgetUse{}
	if s.Budgets == nil {
		return sorted, nil
	}
	ctx, cancel := context.WithTimeout(ctx, observe.BudgetTimeout)
	defer cancel()
	budgets, err := s.Budgets(ctx)
	if err != nil {
		return sorted, err
	}
	sorted = append(sorted, budgets...)
	scopes := []string{"total", "tenant", "key"}
	slices.SortStableFunc(sorted, func(a, b observe.BudgetUse) int {
		return cmp.Or(
			slices.Index(scopes, a.Scope)-slices.Index(scopes, b.Scope),
			cmp.Compare(shareSpent(b), shareSpent(a)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return sorted, nil
}

func shareSpent(b observe.BudgetUse) float64 {
	if b.Limit <= 0 {
		return 1
	}
	return float64(b.Spent) / float64(b.Limit)
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only when the client has left
}
