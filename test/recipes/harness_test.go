// Package recipes runs each header in docs/recipes.md through a real server,
// against the simulated model.
package recipes

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// A recipe is a header on the page, with the text from it to the next header or heading.
type recipe struct{ heading, header, text string }

func readRecipes(t *testing.T) []recipe {
	t.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	var recipes []recipe
	for _, section := range regexp.MustCompile(`(?m)^## `).Split(string(page), -1) {
		heading, _, _ := strings.Cut(section, "\n")
		for _, part := range strings.Split(section, "X-Self-Consistency: ")[1:] {
			header, text, _ := strings.Cut(part, "\n")
			recipes = append(recipes, recipe{strings.TrimSpace(heading), strings.TrimSpace(header), text})
		}
	}
	return recipes
}

// An app sends one header with every call, to a proxy and a model of its own.
type app struct {
	client openai.Client
	model  *sim.Server
}

func startApp(t *testing.T, header string, script sim.Script) app {
	t.Helper()
	model := sim.New(script)
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	cfg := proxy.DefaultConfig()
	cfg.SetUpstream(upstream.URL + "/v1")
	p, err := proxy.New(cfg, proxy.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- p.Serve(l) }()
	t.Cleanup(func() {
		if err := errors.Join(p.Shutdown(context.Background()), <-served, p.Close()); err != nil {
			t.Error(err)
		}
	})
	return app{model: model, client: openai.NewClient(
		option.WithBaseURL("http://"+l.Addr().String()+"/v1"), option.WithAPIKey("test"),
		option.WithHeader("X-Self-Consistency", header), option.WithMaxRetries(0))}
}

// A reply is what the app got. Its Verdict is zero if there was no vote.
type reply struct {
	proxy.Verdict
	message     openai.ChatCompletionMessage
	inputTokens int64
}

func newRequest(question string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{
		Model:    sim.ModelName,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
		Seed:     openai.Int(1), // so that no sample depends on the order in which calls arrive
	}
}

func (a app) ask(t *testing.T, question string) reply {
	t.Helper()
	return a.send(t, newRequest(question))
}

func (a app) send(t *testing.T, request openai.ChatCompletionNewParams) reply {
	t.Helper()
	var response *http.Response
	completion, err := a.client.Chat.Completions.New(t.Context(), request, option.WithResponseInto(&response))
	if err != nil {
		t.Fatal(err)
	}
	verdict, inBody := proxy.VerdictOf(completion.RawJSON())
	if !inBody { // a skipped vote leaves the body alone
		verdict, _ = proxy.VerdictOfHeader(response.Header)
	}
	return reply{verdict, completion.Choices[0].Message, completion.Usage.PromptTokens}
}

// runAgent runs the tools that the model calls until it stops, and returns every turn.
func (a app) runAgent(t *testing.T, question string) (turns []reply) {
	t.Helper()
	request := newRequest(question)
	for _, tool := range sim.AgentTools() {
		function := openai.FunctionDefinitionParam{Name: tool.Name}
		if err := json.Unmarshal([]byte(tool.Schema), &function.Parameters); err != nil {
			t.Fatal(err)
		}
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(function))
	}
	for {
		turn := a.send(t, request)
		turns = append(turns, turn)
		if len(turn.message.ToolCalls) == 0 {
			return turns
		}
		call := turn.message.ToolCalls[0]
		result := sim.RunTool(sim.ToolCall{Name: call.Function.Name, Arguments: call.Function.Arguments})
		request.Messages = append(request.Messages, turn.message.ToParam(), openai.ToolMessage(result, call.ID))
	}
}
