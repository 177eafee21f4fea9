package engine

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// A target is one model at its upstream, as this caller reaches it.
type target struct {
	upstream.Model
	// quota names the provider's rate limit that the calls count against.
	quota ratelimit.Target
}

func (t *target) sharesUpstream(other *target) bool { return t.Link.Endpoint == other.Link.Endpoint }

func (s *Spec) openTargets() error {
	models := s.plan.Models
	if len(models) == 0 {
		models = []string{s.request.Model}
	}
	for _, model := range models[:min(len(models), s.access.Caller.MaxSamples)] {
		t, err := s.openTarget(model, s.request.Effort)
		if err != nil {
			return err
		}
		s.targets = append(s.targets, t)
		if !t.sharesUpstream(s.targets[0]) && s.request.PreviousResponse() != "" {
			return apierror.CannotFanOut(errors.New("its previous_response_id is known to only one of the models' upstreams"))
		}
	}
	return nil
}

func (s *Spec) openTarget(model, effort string) (*target, error) {
	req := s.original.Clone(s.original.Context())
	req.Body, req.GetBody, req.TransferEncoding = nil, nil, nil
	removeBodyHeaders(req.Header)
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
	payer := s.access.Caller.Owner
	if link.Key != "" && link.Key == link.Endpoint.Key {
		payer = "proxy"
	}
	return &target{
		upstream.Model{Link: &link, Name: model, Effort: effort},
		ratelimit.Target{Key: payer, Model: cmp.Or(route.Deployment(req.URL.Path), model)},
	}, nil
}

// removeBodyHeaders removes the headers that describe a body before it was decoded and edited.
func removeBodyHeaders(h http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest", "Etag"} {
		delete(h, name)
	}
}

// A ticket is some calls' place in the queue for a target's rate limits.
type ticket struct {
	*ratelimit.Ticket
	target *target
	demand ratelimit.Request
}

// enqueue takes a place for calls of so many tokens each. A resumed ticket is never refused.
func (s *Spec) enqueue(t *target, calls, tokens int, resumed bool) (ticket, error) {
	demand := ratelimit.Request{Caller: s.access.Caller.Owner, Target: t.quota, Calls: calls, PromptTokens: tokens, Resumed: resumed}
	place, err := t.Link.Endpoint.Limiter.Join(demand)
	return ticket{place, t, demand}, err
}
