package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// A cli runs commands against a scripted model, in a folder of its own.
type cli struct {
	testing.TB
	model *sim.Server
	url   string
	stdin string
}

func newCLI(t testing.TB, script sim.Script) *cli {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("OPENAI_API_KEY", "sk-test")
	t.Setenv("ANTHROPIC_API_KEY", "sk-ant-test")
	d := &cli{TB: t, model: sim.New(script)}
	server := httptest.NewServer(d.model)
	t.Cleanup(server.Close)
	d.url = server.URL + "/v1"
	return d
}

// try runs a command, and returns its standard output.
func (d *cli) try(command string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	args = append([]string{command, "--upstream", d.url, "--model", "m"}, args...)
	err := run(d.Context(), args, &environment{strings.NewReader(d.stdin), &stdout, &stderr})
	return stdout.String(), err
}

func (d *cli) must(command string, args ...string) string {
	d.Helper()
	out, err := d.try(command, args...)
	if err != nil {
		d.Fatalf("%s %q: %v", command, args, err)
	}
	return out
}

func (d *cli) fails(message, command string, args ...string) string {
	d.Helper()
	out, err := d.try(command, args...)
	if err == nil || !strings.Contains(err.Error(), message) {
		d.Fatalf("%s %q: got the error %v, want %q", command, args, err, message)
	}
	return out
}

func (d *cli) file(name, content string) string {
	d.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		d.Fatal(err)
	}
	return name
}

func (d *cli) read(path ...string) string {
	d.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		d.Fatal(err)
	}
	return string(data)
}

// wantShown checks for each text, however the columns are spaced.
func wantShown(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
			t.Errorf("%q is not in:\n%s", text, out)
		}
	}
}

func TestAskShowsTheAnswerTallyAndVerdict(t *testing.T) {
	for _, api := range []string{"chat", "responses", "messages"} {
		d := newCLI(t, sim.Cycle(sim.Answer("40"), sim.Answer("5,818"), sim.Answer("$5818"), sim.Answer("5818.0"), sim.Reply{Text: "So", CutOff: true}))
		out := d.must("ask", "--api", api, "How", "many?")
		wantShown(t, out, "Working through it", "███ 3 5818 █ 1 40 █ 1 (cut-off)", "Answer: 5818", "majority, agreement 0.60 over 5 samples")
		if d.model.Stored() != 0 {
			t.Errorf("%s: %d responses were left at the upstream", api, d.model.Stored())
		}
	}
}

func TestAskSendsThePromptAndTheKey(t *testing.T) {
	for _, api := range []string{"chat", "responses", "messages"} {
		calls := make(chan sim.Call, 1)
		d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
			calls <- c
			return sim.Answer("a cat")
		})
		d.stdin = "\ufeffWhat is this?\n"
		d.must("ask", "--api", api, "--vote", "1", "--system", "Be brief.", "--max-tokens", "77", "--image", d.file("cat", "GIF89a"), "--image", d.url+"/a,b.png")
		c := <-calls
		if c.Text != "What is this?" || c.System != "Be brief." || c.Chat != (api == "chat") {
			t.Errorf("%s: got %+v", api, c)
		}
		key, image := "Bearer sk-test|", `"data:image/gif;base64,R0lGODlh"`
		if api == "messages" {
			key, image = "|sk-ant-test", `{"type":"base64","media_type":"image/gif","data":"R0lGODlh"}`
		}
		if got := c.Header.Get("Authorization") + "|" + c.Header.Get("X-Api-Key"); got != key {
			t.Errorf("%s: the keys sent were %s", api, got)
		}
		wantShown(t, string(c.Body), image, `"`+d.url+`/a,b.png"`, `_tokens":77`)
	}
}

func TestAskNeverSendsTheAdminKey(t *testing.T) {
	d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
		if sent := c.Header.Get("Authorization"); sent != "" {
			t.Errorf("the upstream got %q", sent)
		}
		return sim.Answer("1")
	})
	t.Setenv("OPENAI_API_KEY", "")
	t.Setenv("OPENAI_ADMIN_KEY", "sk-admin")
	d.must("ask", "Hi")
}

func TestAskShowsARefusedVote(t *testing.T) {
	d := newCLI(t, sim.Answers("1", "2"))
	wantShown(t, d.fails("tie=error", "ask", "--api", "messages", "--vote", "2; tie=error", "Which?"), "Verdict: tie")
	wantShown(t, d.fails("tie=error", "ask", "--vote", "2; tie=error", "Which?"), "█ 1 1", "█ 1 2", "Verdict: tie")
	out := d.fails("min-agreement", "ask", "--vote", "2; min-agreement=1; detail", "--json", "Which?")
	if got := gjson.Get(out, "[tie,votes,ballots.#]|@ugly").Raw; got != "[true,[1,1],2]" {
		t.Errorf("got %s in %s", got, out)
	}
}

func TestAskKeepsEscapesOffTheTerminal(t *testing.T) {
	const hostile = "\x1b]0;title\a\u009b2J\r\u202e\x7f"
	d := newCLI(t, sim.Answers("x"+hostile+"y"))
	plain, asJSON := d.must("ask", "Hi"), d.must("ask", "Hi", "--json")
	_, err := newCLI(t, sim.Cycle(sim.Error(http.StatusBadRequest, "", hostile))).try("ask", "Hi")
	if all := plain + asJSON + err.Error(); strings.ContainsAny(all, "\x1b\a\u009b\r\u202e\x7f") {
		t.Errorf("got %q", all)
	}
	var verdict proxy.Verdict
	if err := json.Unmarshal([]byte(asJSON), &verdict); err != nil || !strings.Contains(verdict.Ballots[0].Text, hostile) {
		t.Errorf("the JSON lost the text: %v, %s", err, asJSON)
	}
}

func TestAskReportsErrorsOfAnyShape(t *testing.T) {
	for body, want := range map[string]string{`{"error":"no such model"}`: "HTTP 404: no such model", "": "HTTP 404: Not Found"} {
		newCLI(t, sim.Cycle(sim.Reply{Status: http.StatusNotFound, Body: body})).fails(want, "ask", "Hi")
	}
}

func TestAskChecksItsInputBeforeSpending(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	d.fails("give a question", "ask")
	d.fails(`--vote: option "mood"`, "ask", "Hi", "--vote", "5; mood=cheap")
	d.fails("holds no vote", "ask", "Hi", "--vote", "off")
	d.fails("is not a PNG", "ask", "Hi", "--image", d.file("notes.png", "text"))
	if d.model.Calls() > 0 {
		t.Errorf("%d calls were made", d.model.Calls())
	}
}

func TestAskSuggestsInstructOnlyWhereItWouldHelp(t *testing.T) {
	prose := sim.Reply{Text: strings.Repeat("It depends on many things. ", 20)}
	wantShown(t, newCLI(t, sim.Cycle(prose)).must("ask", "Why?"), "add instruct")
	if out := newCLI(t, sim.Cycle(sim.Reply{Refusal: "No."})).must("ask", "Why?"); strings.Contains(out, "instruct") {
		t.Errorf("after refusals, got:\n%s", out)
	}
}

func TestAskShowsDisputedFields(t *testing.T) {
	d := newCLI(t, sim.Cycle(sim.Reply{Text: `{"a":1,"b":1,"c":2}`}, sim.Reply{Text: `{"a":1,"b":2,"c":1}`}, sim.Reply{Text: `{"a":1,"b":1,"c":1}`}))
	wantShown(t, d.must("ask", "--vote", "3; consensus", "Extract."), "closest, chosen field by field", "Disputed: b 0.67, c 0.67", `Consensus: {"a":1,"b":1,"c":1}`)
}

func TestAskSpeaksOfFieldsOnlyWhereThereAreAny(t *testing.T) {
	d := newCLI(t, sim.Cycle(
		sim.Reply{Text: "No."}, sim.Reply{Text: "No."},
		sim.Reply{Text: "Yes, the fee is $12."}, sim.Reply{Text: "Yes, the fee is $15."}, sim.Reply{Text: "Yes, the fee is $20."}))
	out := d.must("ask", "Is there a fee?")
	if wantShown(t, out, "closest, the usual answer with differing details"); strings.Contains(out, "field") {
		t.Errorf("got:\n%s", out)
	}
}

func TestAskShowsTheMeanAndTheCost(t *testing.T) {
	d := newCLI(t, sim.Answers("4", "4", "5"))
	config := d.file("config.toml", "[[model]]\nmatch = 'm'\nprice = { input = 1000.0, output = 1000.0 }")
	out := d.must("ask", "--vote", "3", "--config", config, "Rate it.")
	wantShown(t, out, "Mean: 4.3333", "Cost: "+eval.Dollars(float64(d.model.Tokens())/1000))
}

func TestAskShowsAJudgesGroups(t *testing.T) {
	d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
		if c.Index == 3 {
			return sim.Answer("1 3; 2")
		}
		return sim.Reply{Text: strings.Repeat("It depends on many things. ", 20+c.Index)}
	})
	wantShown(t, d.must("ask", "--vote", "3; from=none; judge=group", "Why?"), "2 the judge's group 1 █ 1 the judge's group 2 Answer")
}
