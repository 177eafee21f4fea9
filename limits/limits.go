// Package limits opens the stores that budgets are counted in, for
// proxy.WithStore. Package [budget] enforces budgets over a store, and package
// ratelimit paces calls to an upstream.
package limits

import "github.com/scproxy/scproxy/limits/budget"

// A Store holds what has been spent.
type Store = budget.Store

// NewMemory returns a store that lasts as long as the process.
func NewMemory() *budget.Memory { return budget.NewMemory() }

// OpenEmbedded opens or creates a store in local files, for one process at a time.
func OpenEmbedded(path string) (*budget.Embedded, error) { return budget.OpenEmbedded(path) }

// OpenRedis returns a store that replicas share. It connects on first use.
func OpenRedis(url string) (*budget.Redis, error) { return budget.OpenRedis(url) }
