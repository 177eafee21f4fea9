package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/match"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/proxy"
)

type evalCommand struct {
	modelFlags
	File     string `arg:"" help:"JSON Lines or CSV file with question, and optionally answer and system."`
	Samples  int    `default:"7" help:"Samples for each question, and so the largest vote tried."`
	Out      string `placeholder:"DIR" help:"Folder for the samples and the report (default: the file's name with -eval)."`
	Options  string `placeholder:"OPTIONS" help:"Header options: instruct, temperature, from, as and round, such as \"instruct; as=number\"."`
	Parallel int    `default:"8" help:"Calls at one time."`
}

func (c *evalCommand) Run(ctx context.Context, env *environment) error {
	job, p, err := c.prepare(env)
	if err != nil {
		return err
	}
	return errors.Join(runJob(ctx, env, job), p.Close())
}

// prepare returns the job, and the proxy that its calls go through.
func (c *evalCommand) prepare(env *environment) (job eval.Job, p *proxy.Proxy, err error) {
	questions, err := eval.Load(c.File)
	if err != nil {
		return job, nil, err
	}
	for i, q := range questions {
		questions[i].System = cmp.Or(q.System, c.System)
	}
	cfg, plans, err := c.load()
	if err != nil {
		return job, nil, err
	}
	options := strings.Trim(c.Options, "; \t")
	plan, err := evalPlan(plans, c.Samples, options)
	if err != nil {
		return job, nil, fmt.Errorf("--options: %w", err)
	}
	upstream, err := cfg.UpstreamURL(c.Model)
	if err != nil {
		return job, nil, err
	}
	cfg.Review.Path = "" // single samples are not votes to review, and that log may be the data set
	p, err = proxy.New(cfg)
	if err != nil {
		return job, nil, err
	}
	s := &sampler{client: inProcessClient(p), api: c.API, model: c.Model, options: options, log: env.stderr}
	name := filepath.Base(c.File)
	return eval.Job{
		Source: c.File, Questions: questions, Samples: c.Samples, Parallel: c.Parallel,
		Out:   cmp.Or(c.Out, strings.TrimSuffix(name, filepath.Ext(name))+"-eval"),
		Setup: eval.Setup{Upstream: strings.TrimSuffix(upstream, "/"), Model: c.Model, API: string(c.API), Sampling: sampling(cfg, c.Model, plan)},
		Draw:  s.draw, Extract: plan.Extract, HeaderOptions: options,
	}, p, nil
}

func runJob(ctx context.Context, env *environment, job eval.Job) error {
	job.Log, job.Progress = env.stderr, isTerminal(env.stderr)
	summary, err := job.Run(ctx)
	if summary != nil {
		summary.Print(env.stdout)
		fmt.Fprintf(env.stdout, "\nReport: %s\n", filepath.Join(job.Out, eval.ReportFile))
	}
	return err
}

// evalPlan reads the options, which may shape a sample or its answer but not the vote.
func evalPlan(plans plan.Parser, samples int, options string) (plan.Plan, error) {
	p, err := plans.Parse(fmt.Sprintf("%d; %s", max(samples, 1), options))
	if err != nil {
		return p, err
	}
	// The recommendation adds a mode and each call adds detail, so even their defaults would clash.
	_, clash := plans.Parse("1; mode=all; detail; " + options)
	if clash != nil || p.Tiebreak != 0 || p.MinAgreement != 0 || p.Expect != nil || p.Vary || p.Models != nil || p.RefuseTies {
		return p, errors.New("eval tries the ways of voting itself, on single samples: give only instruct, temperature, from, as and round")
	}
	return p, nil
}

// sampling spells out what the proxy will change in each request. Saved samples
// are found by it, so the spelling must not change.
func sampling(cfg proxy.Config, model string, p plan.Plan) string {
	var settings string
	dropped := slices.ContainsFunc(cfg.Models, func(m proxy.ModelConfig) bool {
		return match.Match(model, m.Match) && slices.Contains(m.Drop, "temperature")
	})
	if p.Temperature != "" && !dropped {
		settings += "temperature=" + p.Temperature + "\n"
	}
	if p.Instruct {
		settings += "instruct=" + cfg.Vote.Instruction + "\n"
	}
	return settings
}

// A sampler draws each sample as a vote of one, so that the proxy's retries,
// rate limits and budgets apply to it.
type sampler struct {
	client
	api     api.API
	model   string
	options string
	log     io.Writer
	dropped sync.Once
}

func (s *sampler) draw(ctx context.Context, q eval.Question) (eval.Sample, error) {
	r, err := s.vote(ctx, s.api.Request(s.model, api.Prompt{System: q.System, Question: q.Text}), "1; detail; "+s.options)
	if err != nil {
		return eval.Sample{}, markRecurring(err)
	}
	if len(r.verdict.Ballots) == 0 {
		return eval.Sample{}, fmt.Errorf("%w: the sample budget is spent", eval.ErrEveryCall)
	}
	if slices.Contains(r.verdict.Adjusted, "temperature=dropped") {
		s.dropped.Do(func() { fmt.Fprintf(s.log, "\r%s takes no temperature, so none is sent.\n", s.model) })
	}
	tokens := dialect.Usage(r.verdict.Ballots[0].Usage).Tokens()
	sample := eval.Sample{Text: r.Text, Reasoning: r.Reasoning, InputTokens: int(tokens.Input), OutputTokens: int(tokens.Output)}
	switch r.Ending {
	case dialect.CutOff:
		sample.Ending = eval.CutOff
	case dialect.Refused:
		sample.Ending = eval.Refused
	}
	return sample, nil
}

// markRecurring marks an error that will recur, for every question or for this one.
func markRecurring(err error) error {
	e, ok := errors.AsType[*callError](err)
	if !ok {
		return err
	}
	switch {
	case e.status == http.StatusUnauthorized:
		return fmt.Errorf("%w (check OPENAI_API_KEY): %w", eval.ErrEveryCall, err)
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w (check --model, --upstream and --api): %w", eval.ErrEveryCall, err)
	case e.status == http.StatusPaymentRequired, e.Code == "budget_exceeded", e.Code == "insufficient_quota", e.Type == "insufficient_quota":
		return fmt.Errorf("%w: %w", eval.ErrEveryCall, err)
	case e.status == http.StatusBadRequest, e.status == http.StatusForbidden, e.status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", eval.ErrQuestion, err)
	}
	return err
}
