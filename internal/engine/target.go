package engine

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// A target is one model at its upstream, as this caller reaches it.
type target struct {
	upstream.Model
	// quota names the provider's rate limit that the calls count against.
	quota   ratelimit.Target
	pricing exchange.Pricing
	// cached is set once some call has been sent to fill the prompt cache.
	cached atomic.Bool
}

func (t *target) sharesUpstream(other *target) bool { return t.Link.Endpoint == other.Link.Endpoint }

func (s *Spec) newTarget(model, effort string) (*target, error) {
	req := s.original.Clone(s.original.Context())
	req.Body, req.GetBody, req.TransferEncoding = nil, nil, nil
	upstream.RemoveBodyHeaders(req.Header)
	upstream.BypassResponseCaches(req.Header)
	// A sample comes back as one plain response.
	for _, name := range []string{"Accept-Encoding", "Upgrade", "Connection"} {
		delete(req.Header, name)
	}
	// Azure ignores the body's model where the path names a deployment.
	if own := route.Deployment(req.URL.Path); own != "" && model != s.request.Model {
		if url.PathEscape(model) != model || strings.Trim(model, ".") == "" {
			return nil, apierror.New(http.StatusForbidden, "route_not_allowed",
				"The path names a deployment, and the model %.100q cannot take its place. Give a deployment's name.", model)
		}
		req.URL.Path = strings.Replace(req.URL.Path, "/deployments/"+own, "/deployments/"+model, 1)
	}
	link, err := s.access.Link(req, model)
	if err != nil {
		return nil, err
	}
	owner := s.access.Caller.Owner
	t := &target{
		Model: upstream.Model{Link: &link, Name: model, Effort: effort, Version: s.request.Dialect.Version(req.Header), Caller: owner},
		quota: ratelimit.Target{Key: owner, Model: cmp.Or(route.Deployment(req.URL.Path), model)},
	}
	if link.Key != "" && link.Key == link.Endpoint.Key {
		t.quota.Key = "proxy"
	}
	t.pricing, err = s.access.Pricing(model, req.URL.Path)
	return t, err
}
