package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/vote"
)

type askCommand struct {
	modelFlags
	Question []string `arg:"" optional:"" help:"The question (default: standard input)."`
	Vote     string   `default:"5" placeholder:"VALUE" help:"Header value, such as \"9; mode=cheap; instruct\" (default: 5)."`
	Image    []string `sep:"none" placeholder:"FILE|URL" help:"Image to go with the question. Can be repeated."`
	JSON     bool     `name:"json" help:"Print the verdict and its ballots as JSON."`
}

func (c *askCommand) Run(ctx context.Context, env *environment) (err error) {
	if c.Model == "" {
		return errors.New("name the model to ask with --model")
	}
	cfg, err := c.load()
	if err != nil {
		return err
	}
	chosen := cmp.Or(c.chosenAPI(cfg), api.Chat)
	settings, err := c.settings(cfg, chosen)
	if err != nil {
		return err
	}
	plan, err := settings.Plans.Parse(c.Vote)
	if err != nil {
		return fmt.Errorf("--vote: %w", err)
	}
	if plan.Off() {
		return fmt.Errorf("--vote: %q holds no vote: for a single sample, use 1", c.Vote)
	}
	header := c.Vote
	if !plan.Detail {
		header += "; detail"
	}
	request, err := c.request(chosen, env.stdin)
	if err != nil {
		return err
	}
	otherModels := plan.Models
	if plan.Judge != "" && cfg.Judge.Model != "" {
		otherModels = append(otherModels, cfg.Judge.Model)
	}
	client, err := c.connect(settings, otherModels...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.proxy.Close()) }()

	r, err := client.vote(ctx, request, header)
	if failure, ok := errors.AsType[*callError](err); err != nil && (!ok || failure.status != http.StatusUnprocessableEntity || r.verdict.ID == "") {
		return err
	}
	if c.JSON {
		return errors.Join(err, printJSON(env.stdout, r))
	}
	showReply(newScreen(env.stdout), r, plan.Extract)
	return err
}

func (c *askCommand) request(a api.API, stdin io.Reader) (r api.Request, err error) {
	question := strings.Join(c.Question, " ")
	if question == "-" || len(c.Question) == 0 && !isTerminal(stdin) {
		text, err := readInput(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)))
		if err != nil {
			return r, fmt.Errorf("standard input: %w", err)
		}
		question = string(text)
	}
	if question = strings.TrimSpace(question); question == "" {
		return r, errors.New("give a question, as an argument or on standard input")
	}
	urls := make([]string, len(c.Image))
	for i, image := range c.Image {
		if urls[i], err = imageURL(image); err != nil {
			return r, fmt.Errorf("--image: %w", err)
		}
	}
	return a.Request(c.Model, question, urls...).Vary(dialect.Variation{Instruction: c.System}).WithLimit(c.MaxTokens), nil
}

// imageURL leaves a URL for the upstream to fetch, and makes a data URL of a file.
func imageURL(image string) (string, error) {
	if scheme, _, found := strings.Cut(strings.ToLower(image), ":"); found && (scheme == "http" || scheme == "https" || scheme == "data") {
		return image, nil
	}
	file, err := os.Open(image)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := readInput(file)
	if err != nil {
		return "", err
	}
	mediaType := http.DetectContentType(data)
	if !strings.HasPrefix(mediaType, "image/") {
		return "", fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image", image)
	}
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data), nil
}

func readInput(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, payload.MaxSize+1))
	if len(data) > payload.MaxSize {
		return nil, errors.New("it is over 64 MiB, the most that can be voted on")
	}
	return data, err
}

// printJSON adds the returned text to the verdict, since a judge's merged reply is in no ballot.
func printJSON(w io.Writer, r reply) error {
	encoder := json.NewEncoder(printableWriter{w})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		proxy.Verdict
		Text string `json:"text,omitempty"`
	}{r.verdict, r.Text})
}

func showReply(s screen, r reply, options extract.Options) {
	if text := strings.TrimSpace(extract.Visible(r.Text)); text != "" {
		fmt.Fprintf(s, "%s\n\n", printable(text))
	}
	if len(r.verdict.Ballots) > 0 {
		s.tally(r.verdict, options)
		fmt.Fprintln(s)
	}
	s.verdict(r.verdict)
	unanswered := slices.ContainsFunc(r.verdict.Ballots, func(b proxy.Ballot) bool { return b.Reason == "no-answer" })
	if r.verdict.Outcome == vote.NoAnswer && unanswered && !slices.Contains(r.verdict.Adjusted, "instruct") {
		fmt.Fprintln(s, `To ask the model for an answer that can be counted, add instruct: --vote "5; instruct".`)
	}
}
