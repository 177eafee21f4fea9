package admin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/limits/budget"
)

func scrape(o admin.Options) string { return request{}.to(newHandler(o), "/metrics").Body.String() }

func expectSeries(t *testing.T, o admin.Options, want ...string) {
	t.Helper()
	lines := strings.Split(scrape(o), "\n")
	for _, series := range want {
		if !slices.Contains(lines, series) {
			t.Errorf("the metrics lack %s", series)
		}
	}
}

// withEveryMetric returns options under which every metric is exported.
func withEveryMetric() admin.Options {
	reader, broken := io.Pipe()
	reader.Close()
	logs := observe.NewLogWriter(broken)
	_, _ = io.WriteString(logs, "four\nlines\nare\nlost\n")
	for logs.Dropped() == 0 { // Close gives up early on a busy machine
		logs.Close()
	}
	return admin.Options{
		Observer: observe.New(logs.Logger(slog.LevelInfo)),
		Load:     func() admin.Load { return admin.Load{HeldBytes: 1, VotesInFlight: 2, Waiting: 3, Unshared: 5} },
		Budgets: listing(
			admin.BudgetUse{Scope: "total", Budget: daily(budget.Tokens, 900), Spent: 70, Resets: time.Unix(600, 0)},
			admin.BudgetUse{Scope: "tenant", Name: "search", Budget: daily(budget.Samples, 50), Spent: 5},
			admin.BudgetUse{Scope: "tenant", Name: "search", Budget: daily(budget.Samples, 20), Spent: 5},
			admin.BudgetUse{Scope: "key", Name: "3f9a1c2e", Budget: daily(budget.Samples, 10), Spent: 1},
		),
	}
}

func TestGauges(t *testing.T) {
	o := withEveryMetric()
	expectSeries(t, o,
		`scproxy_held_bytes 1`, `scproxy_votes_in_flight 2`, `scproxy_votes_waiting 3`, `scproxy_log_lines_dropped_total 4`,
		`scproxy_rate_limits_unshared 5`,
		`scproxy_budget_store_up 1`,
		`scproxy_budget_spent{per="day",scope="total",tenant="",unit="tokens"} 70`,
		`scproxy_budget_reset_timestamp_seconds{per="day",scope="total",tenant="",unit="tokens"} 600`,
		`scproxy_budget_limit{per="day",scope="tenant",tenant="search",unit="samples"} 20`)
	if strings.Contains(scrape(o), "3f9a1c2e") {
		t.Error("a key became a label")
	}
}

func TestAStoreThatCanOnlyBeReadIsDownButListed(t *testing.T) {
	expectSeries(t, admin.Options{
		PingStore: func(context.Context) error { return errors.New("disk full") },
		Budgets:   listing(admin.BudgetUse{Scope: "total", Budget: daily(budget.USD, 50e9), Spent: 25e7}),
	}, `scproxy_budget_store_up 0`,
		`scproxy_budget_limit{per="day",scope="total",tenant="",unit="usd"} 50`, `scproxy_budget_spent{per="day",scope="total",tenant="",unit="usd"} 0.25`)
}

func TestAScrapeSurvivesAStuckStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expectSeries(t, admin.Options{Budgets: func(ctx context.Context, _ bool) ([]admin.BudgetUse, error) {
			<-ctx.Done()
			return nil, errors.New("no answer")
		}}, `scproxy_budget_store_up 0`, `scproxy_votes_total{outcome="tie"} 0`)
	})
}

func TestPromtoolFindsNoFault(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not installed")
	}
	check := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(scrape(withEveryMetric()))
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheManualListsExactlyTheMetrics(t *testing.T) {
	manual, err := os.ReadFile("../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := regexp.MustCompile(`(?m)^\| .scproxy_([^|]*\|){3}`).FindAllString(string(manual), -1)

	// Each metric's name and type are followed by its first series.
	families := regexp.MustCompile(`# TYPE (scproxy_\w+) (\w+)\n(.*)`).FindAllStringSubmatch(scrape(withEveryMetric()), -1)
	var exported []string
	for _, family := range families {
		var labels []string
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(family[3], -1) {
			if label[1] != "le" {
				labels = append(labels, " `"+label[1]+"`")
			}
		}
		exported = append(exported, fmt.Sprintf("| `%s` | %s |%s |", family[1], family[2], strings.Join(labels, ",")))
	}
	slices.Sort(exported)
	slices.Sort(listed)
	if !slices.Equal(exported, listed) {
		t.Errorf("exported:\n%s\nlisted:\n%s", strings.Join(exported, "\n"), strings.Join(listed, "\n"))
	}
}
