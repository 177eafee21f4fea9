package exchange

import (
	"cmp"
	"net/http"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// An Origin is the way a request came in.
type Origin struct {
	// Remote is set for the server's clients, who need a tenant's key if there are tenants.
	Remote bool
	// Next, for middleware, gives the transport that takes the place of a configured upstream.
	Next func(upstream.Destination) http.RoundTripper
}

// Access says who is calling, and where their calls may go. It does not refer
// to the request, so work that outlives the request can keep it.
type Access struct {
	Origin
	Settings *config.Settings
	Caller   config.Caller
	Route    route.Route

	Transport      http.RoundTripper
	UnverifiedKeys *upstream.UnverifiedKeys
	Quirks         *upstream.Quirks
}

// Authenticate refuses a remote caller who needs a tenant's key and has none.
func (a *Access) Authenticate() error {
	if a.Remote && a.Caller.Name == "" && (len(a.Settings.Named) > 0 || a.Settings.HoldsKey()) {
		return apierror.New(http.StatusUnauthorized, "invalid_api_key",
			"This proxy takes only its tenants' keys, as a bearer token, or in api-key or x-api-key. Ask its operator for one.")
	}
	return nil
}

// Link addresses req to the upstream that serves the model, if the caller may go there.
func (a *Access) Link(req *http.Request, model string) (upstream.Link, error) {
	to := upstream.Destination{Endpoint: upstream.Route(a.Settings.Endpoints, model), KeyHeader: a.Route.Provider.KeyHeader(), Private: a.Caller.Private}
	if to.Endpoint == nil {
		return upstream.Link{}, apierror.NoUpstream(model)
	}
	if to.Endpoint.CatchAll() {
		to.Key = a.Caller.UpstreamKey
	}
	var link upstream.Link
	closed := a.Remote && cmp.Or(to.Key, to.Endpoint.Key) != "" && !route.Allowed(req, a.Caller.Routes)
	switch {
	case a.Next != nil: // the request keeps its address and credentials, and takes only the endpoint's limits
		link = upstream.Link{Endpoint: to.Endpoint, Request: req, Transport: a.Next(to)}
	case closed && !route.OpensSocket(req):
		return upstream.Link{}, apierror.ClosedRoute(req.Method, req.URL.Path)
	default:
		link = to.Link(req, a.Transport)
		link.UpgradeOnly = closed
	}
	// Only where a call could be charged does it matter whether the key is real.
	if a.Remote && a.Caller.Name == "" && a.Route.Generates && len(a.Caller.Budgets) > 0 {
		link.Unverified, link.Caller = a.UnverifiedKeys, a.Caller.Owner
	}
	return link, nil
}

// VoteReservation covers all the caller's budgets. It is nil if there are none.
func (a *Access) VoteReservation() *budget.Reservation {
	return a.reservation(func(budget.Budget) bool { return true })
}

// CallReservation covers those that an unvoted call counts against.
func (a *Access) CallReservation() *budget.Reservation {
	return a.reservation(budget.Budget.CountsUsage)
}

func (a *Access) reservation(covers func(budget.Budget) bool) *budget.Reservation {
	var budgets []budget.Budget
	for _, b := range a.Caller.Budgets {
		if covers(b) {
			b.Owner = cmp.Or(b.Owner, a.Caller.Owner)
			budgets = append(budgets, b)
		}
	}
	return a.Settings.Ledger.Reservation(budgets)
}
