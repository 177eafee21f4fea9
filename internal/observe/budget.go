package observe

import (
	"encoding/json"
	"strconv"
	"time"
)

// BudgetTimeout bounds a read of the budgets, so that a slow store cannot hold
// up a scrape or the status page.
const BudgetTimeout = 3 * time.Second

const usd = "usd"

// BudgetUse is what has been spent of one budget in its current window.
type BudgetUse struct {
	Scope string // "total", "tenant" or "key"
	Name  string // the tenant's name or the key's fingerprint
	Unit  string // "samples", "tokens" or "usd"
	Per   string

	// For "usd" these are nanodollars. The JSON and the metrics give dollars.
	Limit, Spent int64

	Resets time.Time
}

// MarshalJSON writes b as /budgets shows it.
func (b BudgetUse) MarshalJSON() ([]byte, error) {
	number := func(n int64) json.Number {
		if b.Unit == usd {
			return json.Number(strconv.FormatFloat(dollars(n), 'f', -1, 64))
		}
		return json.Number(strconv.FormatInt(n, 10))
	}
	return json.Marshal(struct {
		Scope  string      `json:"scope"`
		Name   string      `json:"name,omitempty"`
		Unit   string      `json:"unit"`
		Per    string      `json:"per"`
		Limit  json.Number `json:"limit"`
		Spent  json.Number `json:"spent"`
		Resets time.Time   `json:"resets"`
	}{b.Scope, b.Name, b.Unit, b.Per, number(b.Limit), number(b.Spent), b.Resets})
}

// inUnit converts Limit or Spent to the unit that the config uses.
func (b BudgetUse) inUnit(n int64) float64 {
	if b.Unit == usd {
		return dollars(n)
	}
	return float64(n)
}
