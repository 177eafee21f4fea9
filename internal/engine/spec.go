package engine

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/limits/budget"
)

// A Spec is a vote that is ready to run.
type Spec struct {
	id      string
	plan    plan.Plan
	request *dialect.Request
	// original has the caller's URL and headers.
	original      *http.Request
	uniqueHeaders []string
	access        exchange.Access
	// targets has one for each model. Sample i goes to target i % len(targets).
	targets []*target
}

// Prepare reads the request, and refuses a vote that cannot be held.
func Prepare(x *exchange.Exchange, p plan.Plan) (*Spec, error) {
	body, err := x.Body.Text()
	if err != nil {
		return nil, err
	}
	s := &Spec{id: verdict.NewID(), plan: p, original: x.Request, access: x.Access}
	err = s.read(body)
	if s.request != nil {
		x.Record.Model = s.request.Model
	}
	return s, err
}

// read parses the request's body, and finds the way to each model.
func (s *Spec) read(body string) (err error) {
	if s.request, err = dialect.Parse(s.access.Route.Dialect, body); err != nil {
		return apierror.BadBody(err)
	}
	if err := s.request.CheckRepeatable(s.access.Settings.Vote.AllowTools); err != nil {
		return apierror.CannotFanOut(err)
	}
	if s.plan.Judge == plan.Merge && s.request.HasTools() {
		return apierror.BadHeader(errors.New("judge=merge cannot be used with tools, since it could make a call that no sample made: use judge=pick"))
	}
	s.uniqueHeaders = upstream.UniqueHeaders(s.original.Header)
	models := s.plan.Models
	if len(models) == 0 {
		models = []string{s.request.Model}
	}
	for _, model := range models[:min(len(models), s.access.Caller.MaxSamples)] {
		if err := s.addTarget(model); err != nil {
			return err
		}
	}
	if model := s.access.Settings.Judge.Model; model != "" && s.plan.Judge != plan.NoJudge {
		_, err = s.access.Pricing(model, "")
	}
	return err
}

func (s *Spec) addTarget(model string) error {
	t, err := s.newTarget(model, s.request.Effort)
	if err != nil {
		return err
	}
	s.targets = append(s.targets, t)
	if !t.sharesUpstream(s.targets[0]) && s.request.Follows != "" {
		return apierror.CannotFanOut(errors.New("its previous_response_id is known to only one of the models' upstreams"))
	}
	if option := s.unsteadyPromptEdit(); option != "" {
		if err := s.request.CheckPromptEdit(model); err != nil {
			return apierror.BadHeader(fmt.Errorf("%s edits the prompt differently from one turn to the next, and %w", option, err))
		}
	}
	return nil
}

// unsteadyPromptEdit names an option whose edit the conversation's next turn would not repeat.
func (s *Spec) unsteadyPromptEdit() string {
	switch p := s.plan; {
	case p.Shadow: // no edited reply reaches the conversation
	case p.Vary:
		return "vary"
	case p.Judge == plan.Merge:
		return "judge=merge"
	case p.Instruct && p.Share != nil && *p.Share < 1:
		return "instruct with share"
	case p.Instruct && slices.ContainsFunc(s.access.Caller.Budgets, func(b budget.Budget) bool { return b.Degrade }):
		return "instruct, under a budget that degrades,"
	}
	return ""
}
