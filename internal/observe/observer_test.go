package observe_test

import (
	"io"
	"log/slog"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/scproxy/scproxy/internal/observe"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func plainCall() *observe.Record {
	return &observe.Record{
		Start: time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC), Duration: 1500 * time.Millisecond,
		Method: "POST", Path: "/v1/chat/completions", Route: "chat", Status: 200,
		Caller: "3f9a1c2e", Upstream: "models.example",
	}
}

// votedCall is a cheap vote that reached a majority with 5 of its 9 samples.
func votedCall() *observe.Record {
	r := plainCall()
	r.Tenant, r.Model, r.Waited, r.InputTokens, r.OutputTokens = "search", "small", 250*time.Millisecond, 100, 40
	r.Vote = observe.Vote{
		ID: "v1", Mode: "cheap", Outcome: "majority", Stopped: "decided", Adjusted: "seed=varied",
		Agreement: 0.75, Votes: []int{3, 1}, Overruled: true,
		Asked: 9, Used: 5, Samples: 4, Failed: 2, Cancelled: 1, Retries: 3,
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestConcurrentRecordsAreAllCounted(t *testing.T) {
	o := observe.New(nil)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 100 {
				o.Record(votedCall())
				o.Record(plainCall())
			}
			o.Status()
		})
	}
	wg.Wait()
	if s := o.Status(); s.Requests != 1600 || s.Total.Votes != 800 {
		t.Errorf("got %d requests and %d votes, want 1600 and 800", s.Requests, s.Total.Votes)
	}
	expectSeries(t, o, `scproxy_votes_total{outcome="majority"} 800`)
}

func BenchmarkRecord(b *testing.B) {
	priced := plainCall()
	priced.Cost, priced.Priced = 1_234_567, true
	for name, r := range map[string]*observe.Record{"plain": plainCall(), "priced": priced, "voted": votedCall()} {
		b.Run(name, func(b *testing.B) {
			out := observe.NewLogWriter(io.Discard)
			defer out.Close()
			o := observe.New(out.Logger(slog.LevelInfo))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				o.Record(r)
				if i%1000 == 0 {
					out.Close() // flush, to keep batches to a busy proxy's size
				}
			}
		})
	}
}
