package main

import (
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/limits"
)

func TestAskAndEvalSpendNothingWhileAServerHasTheStore(t *testing.T) {
	d := newCLI(t, sim.Answers("4"))
	config := d.file("config.toml", "[[budget]]\nsamples = 100\n[store]\npath = 'budgets.db'")
	questions := d.file("questions.jsonl", `{"question":"What is 2+2?"}`)
	servers, err := limits.OpenEmbedded("budgets.db")
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	for _, words := range []string{"budgets.db: another process, such as a running server", "store.url"} {
		d.fails(words, "ask", "--config", config, "What is 2+2?")
		d.fails(words, "eval", "--config", config, questions)
	}
	if calls := d.model.Calls(); calls > 0 {
		t.Errorf("%d calls were made outside the budget", calls)
	}
}
