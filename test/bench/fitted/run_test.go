package fitted

import (
	"context"
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

var questions = flag.Int("questions", 50, "how many questions each row asks")

const (
	replyTokens    = 200
	inputPrice     = 1.0 // dollars per million tokens
	outputPrice    = 5 * inputPrice
	callLatency    = 300 * time.Millisecond // before the provider starts on any call
	inputTokenTime = 100 * time.Microsecond // for a prompt token that is not cached
	writingTime    = 4 * time.Second

	// The middleware calls the model's handler, so this host is never dialled.
	baseURL = "http://model.invalid/v1"
)

// A workload is a kind of request.
type workload struct {
	promptTokens int
	stream       bool
	prewarm      bool // the model has Responses' prewarm
	nativeN      bool // the request is a chat completion, and the server takes n
}

func (w workload) request(ctx context.Context, number int, header string) *http.Request {
	model, prompt := sim.ModelName, sim.Pad(fmt.Sprintf("What is the answer to question %d?", number), w.promptTokens)
	if w.prewarm {
		model = "gpt-5.6" // the proxy goes by the name
	}
	path, input := "/responses", fmt.Sprintf(`"input":%q`, prompt)
	if w.nativeN {
		path, input = "/chat/completions", fmt.Sprintf(`"messages":[{"role":"user","content":%q}]`, prompt)
	}
	body := fmt.Sprintf(`{"model":%q,"stream":%t,"store":false,%s}`, model, w.stream, input)
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, baseURL+path, strings.NewReader(body))
	req.Header = http.Header{"Authorization": {"Bearer bench"}, "Content-Type": {"application/json"}, proxy.Header: {header}}
	return req
}

func (w workload) config() proxy.Config {
	cfg := proxy.DefaultConfig()
	cfg.Upstreams = []proxy.UpstreamConfig{{URL: baseURL, PromptCache: new(true), NativeN: new(w.nativeN)}}
	cfg.Vote.KeepAlive.Duration = time.Hour // so that every verdict is in the headers
	cfg.Models = []proxy.ModelConfig{{Match: "*", Price: &proxy.PriceConfig{
		Input: new(inputPrice), Output: new(outputPrice), CachedInput: new(0.1 * inputPrice), CacheWrite: new(1.25 * inputPrice),
	}}}
	return cfg
}

// A result is how one header value did. All but waits are means for one question.
type result struct {
	accuracy, samples, dollars, seconds float64
	waits                               []time.Duration // sorted
}

// compare runs the workload under each header value, all at once.
func (w workload) compare(t *testing.T, headers []string) []result {
	results := make([]result, len(headers))
	var all sync.WaitGroup
	for i, header := range headers {
		all.Go(func() { t.Run(header, func(t *testing.T) { results[i] = w.run(t, header) }) })
	}
	if all.Wait(); t.Failed() {
		t.FailNow()
	}
	return results
}

// run asks every question, one after another, through the proxy's engine. The cost is
// the provider's own bill, which counts a cancelled sample in full.
func (w workload) run(t *testing.T, header string) (r result) {
	synctest.Test(t, func(t *testing.T) {
		p, err := proxy.New(w.config())
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var current atomic.Pointer[Question]
		provider := sim.Provider{PromptCache: true, InputPrice: inputPrice, OutputPrice: outputPrice, InputTokenTime: inputTokenTime}
		model := provider.New(func(ctx context.Context, c sim.Call) sim.Reply { return current.Load().Reply(ctx, c) })
		handler := p.Handler(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			time.Sleep(callLatency)
			model.ServeHTTP(w, req)
		}))

		for number := range *questions {
			q := &Question{Number: number, ReplyTokens: replyTokens, WritingTime: writingTime}
			current.Store(q)
			resp, began, billed := httptest.NewRecorder(), time.Now(), model.Cost()
			handler.ServeHTTP(resp, w.request(t.Context(), number, header))
			r.waits, r.seconds = append(r.waits, time.Since(began)), r.seconds+time.Since(began).Seconds()
			time.Sleep(callLatency) // for cancelled calls to reach the provider
			synctest.Wait()
			checkResponse(t, resp, model.Cost()-billed)
			if strings.Contains(resp.Body.String(), "<answer>"+q.Answer()+"</answer>") {
				r.accuracy++
			}
		}
		n := float64(*questions)
		r.accuracy, r.samples, r.dollars, r.seconds = r.accuracy/n, float64(model.Samples())/n, model.Cost()/n, r.seconds/n
	})
	slices.Sort(r.waits)
	return r
}

// checkResponse fails unless every sample was counted and the verdict's cost is what the provider billed.
func checkResponse(t *testing.T, resp *httptest.ResponseRecorder, billed float64) {
	t.Helper()
	verdict, voted := proxy.VerdictOfHeader(resp.Header())
	switch {
	case resp.Code != http.StatusOK, verdict.Failed > 0:
		t.Fatalf("got %d %v %.300s", resp.Code, resp.Header(), resp.Body)
	case voted && verdict.Cancelled == 0 && (verdict.Cost == nil || math.Abs(*verdict.Cost-billed) > 1e-6):
		t.Fatalf("the provider billed $%v for %v", billed, resp.Header())
	}
}
