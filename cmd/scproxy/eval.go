package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/proxy"
)

type evalCommand struct {
	modelFlags
	File     string `arg:"" help:"JSON Lines, JSON or CSV file. A row has a question or a whole request, and optionally an answer."`
	Samples  int    `default:"7" help:"Samples for each question, and so the largest vote tried."`
	Out      string `placeholder:"DIR" help:"Folder for the samples and the report (default: the file's name with -eval)."`
	Options  string `placeholder:"OPTIONS" help:"Header options: instruct, temperature, from, as, round and ignore, such as \"instruct; as=number\"."`
	Parallel int    `default:"8" help:"Calls at one time."`
	DryRun   bool   `help:"Show the first request and the number of calls, and send nothing."`

	Request       string             `group:"Reading the file" xor:"prompt" placeholder:"FILE" help:"A request in JSON for every row, in which {{name}} is that row's field."`
	QuestionField []string           `group:"Reading the file" xor:"prompt" placeholder:"NAME" help:"The field with the question, or several to join."`
	AnswerField   string             `group:"Reading the file" placeholder:"NAME" help:"The field with the gold answer, or none."`
	ChoicesField  []string           `group:"Reading the file" placeholder:"NAME" help:"The field with the options, a field for each, or none."`
	AnswerIs      *dataset.Reference `group:"Reading the file" enum:"letter,text,index,position" placeholder:"WAY" help:"How the gold answer names an option: letter, text, index (from 0) or position (from 1)."`
	AnyOf         bool               `group:"Reading the file" help:"A gold list holds alternatives, any of which is right."`
}

func (c *evalCommand) Run(ctx context.Context, env *environment) error {
	job, settings, err := c.job()
	if err != nil {
		return err
	}
	if job.DryRun {
		return runJob(ctx, env, job)
	}
	client, err := c.connect(settings)
	if err != nil {
		return err
	}
	job.Draw = (&sampler{client: client, options: job.HeaderOptions, log: env.stderr}).draw
	return errors.Join(runJob(ctx, env, job), client.proxy.Close())
}

// job returns the evaluation, less the means to draw its samples.
func (c *evalCommand) job() (job eval.Job, _ *config.Settings, err error) {
	cfg, err := c.load()
	if err != nil {
		return job, nil, err
	}
	cfg.Review.Path = "" // single samples are not votes to review, and that log may be the data set
	set, err := c.loadSet(cfg)
	if err != nil {
		return job, nil, err
	}
	c.Model = set.Model
	firstAPI := set.Questions[0].Request.API
	if c.DryRun && len(cfg.Upstreams) == 0 {
		cfg.SetUpstream(providerOf(firstAPI).baseURL()) // nothing is sent, so there is no key to check
	}
	settings, err := c.settings(cfg, firstAPI)
	if err != nil {
		return job, nil, err
	}
	options := strings.Trim(c.Options, "; \t")
	plan, err := evalPlan(settings.Plans, c.Samples, options)
	if err != nil {
		return job, nil, fmt.Errorf("--options: %w", err)
	}
	// These are what the proxy will change in the request of a vote's first sample.
	changes := dialect.Variation{Temperature: plan.Temperature, Drop: settings.Dropped(c.Model)}
	if plan.Instruct {
		changes.Instruction = settings.Vote.Instruction
	}
	name := filepath.Base(c.File)
	job = eval.Job{
		Source: c.File, Set: *set, Samples: c.Samples, Parallel: c.Parallel, DryRun: c.DryRun,
		Out:     cmp.Or(c.Out, strings.TrimSuffix(name, filepath.Ext(name))+"-eval"),
		Setup:   eval.Setup{Upstream: strings.TrimSuffix(c.upstream(settings).URL.String(), "/"), Model: c.Model, Changes: changes},
		Extract: plan.Extract, HeaderOptions: options,
	}
	if price, ok := settings.PriceBook.Lookup(c.Model, ""); ok {
		job.Price = &price
	}
	return job, settings, nil
}

func (c *evalCommand) loadSet(cfg proxy.Config) (set *dataset.Set, err error) {
	o := dataset.Options{
		Model: c.Model, API: c.chosenAPI(cfg), AtProvider: len(cfg.Upstreams) == 0,
		System: c.System, MaxTokens: c.MaxTokens, AllowTools: cfg.Vote.AllowTools,
		QuestionFields: c.QuestionField, ChoicesFields: c.ChoicesField, AnswerField: c.AnswerField, AnyOf: c.AnyOf,
	}
	if c.AnswerIs != nil {
		o.AnswerIs = *c.AnswerIs
	}
	if c.Request != "" {
		if o.Template, err = dataset.LoadTemplate(c.Request); err != nil {
			return nil, fmt.Errorf("--request: %w", err)
		}
	}
	if set, err = dataset.Load(c.File, o); err != nil || !o.AtProvider {
		return set, err
	}
	first := set.Questions[0]
	if at := slices.IndexFunc(set.Questions, func(q dataset.Question) bool {
		return (q.Request.API == api.Messages) != (first.Request.API == api.Messages)
	}); at >= 0 {
		return nil, fmt.Errorf("%s: lines %d and %d are requests to different providers: split the file", c.File, first.Line, set.Questions[at].Line)
	}
	return set, nil
}

func runJob(ctx context.Context, env *environment, job eval.Job) error {
	job.Log = printableWriter{env.stderr}
	if isTerminal(env.stderr) {
		job.Progress = env.stderr
	}
	summary, err := job.Run(ctx)
	if summary != nil {
		summary.Print(printableWriter{env.stdout})
	}
	return err
}

// evalPlan reads the options, which may shape a sample or its answer but not the vote.
func evalPlan(plans plan.Parser, samples int, options string) (plan.Plan, error) {
	for option := range strings.SplitSeq(quoted.ReplaceAllString(options, ""), ";") {
		name, _, _ := strings.Cut(option, "=")
		if name = strings.ToLower(strings.TrimSpace(name)); name != "" && !slices.Contains(sampleOptions, name) {
			return plan.Plan{}, fmt.Errorf("eval tries the ways of voting itself, on single samples, so it cannot take %s: give only %s", name, strings.Join(sampleOptions, ", "))
		}
	}
	return plans.Parse(fmt.Sprintf("%d; %s", max(samples, 1), options))
}

var (
	sampleOptions = []string{"instruct", "temperature", "from", "as", "round", "ignore"}
	quoted        = regexp.MustCompile(`"[^"]*"`)
)
