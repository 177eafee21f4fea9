package fitted

import (
	"fmt"
	"testing"
)

// oneCall is the header value for a plain call.
const oneCall = "off"

func label(header string) string {
	if header == oneCall {
		return "One call"
	}
	return "`" + header + "`"
}

func TestPrice(t *testing.T) {
	const (
		cheapHeader = "9; lead=2"
		cheapLimit  = 1.8 // times one call, with the long prompt
	)
	fmt.Printf("\n## Accuracy, cost and wait\n\n%d questions on the fitted model, through the engine on a fake clock. "+
		"A reply has %d tokens at %v times the input price. A prompt of 1,024 tokens or more costs 1.25 times the input price to write to the cache, and 0.1 to read. "+
		"A call takes %v to start, %v for each prompt token that is not cached, and a median of %v to write. The wait is to the reply's last byte.\n\n"+
		"Cost is in input tokens at the plain price. \"One call\" is the same request with no vote, which pays for a cache write if its prompt is long. "+
		"\"No cache write\" compares with a call that pays only the plain price.\n\n",
		*questions, replyTokens, outputPrice/inputPrice, callLatency, inputTokenTime, writingTime)
	fmt.Println("| Request | Header | Accuracy | Samples | Cost | Against one call | No cache write | Mean wait | Against one call |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, w := range []struct {
		name string
		workload
	}{
		{"200 tokens, streamed", workload{promptTokens: 200, stream: true}},
		{"200 tokens, whole", workload{promptTokens: 200}},
		{"4,000 tokens, streamed", workload{promptTokens: 4000, stream: true}},
		{"4,000 tokens, whole", workload{promptTokens: 4000}},
		{"4,000 tokens, whole, with prewarm", workload{promptTokens: 4000, prewarm: true}},
		{"4,000 tokens, whole, with chat's `n`", workload{promptTokens: 4000, nativeN: true}},
	} {
		headers := []string{oneCall, "5", "9", cheapHeader, "auto"}
		results := w.compare(t, headers)
		noCacheWrite := (float64(w.promptTokens)*inputPrice + replyTokens*outputPrice) / 1e6
		for i, header := range headers {
			r, one, name := results[i], results[0], ""
			if header == oneCall {
				name = w.name
			}
			fmt.Printf("| %s | %s | %.1f%% | %.2f | %.0f | %.2f× | %.2f× | %.1f s | %.2f× |\n", name, label(header), 100*r.accuracy, r.samples,
				r.dollars*1e6/inputPrice, r.dollars/one.dollars, r.dollars/noCacheWrite, r.seconds, r.seconds/one.seconds)
			if header == cheapHeader && w.promptTokens == 4000 && r.dollars > cheapLimit*one.dollars {
				t.Errorf("%s: %s costs over %v times one call", w.name, header, cheapLimit)
			}
		}
	}
}

func TestModes(t *testing.T) {
	fmt.Printf("\n## Modes\n\n%d questions on the fitted model, through the engine on a fake clock, unstreamed with a prompt of 200 tokens. "+
		"The time to write a reply is log-normal, with σ = %v between questions and %v within one. Samples include cancelled ones.\n\n",
		*questions, sigmaBetweenQuestions, sigmaWithinQuestion)
	fmt.Println("| Header | Accuracy | Samples | Mean wait | Against one call | Median | p99 |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	headers := []string{oneCall, "5", "5; mode=fast", "5; mode=cheap", "5; tiebreak=9", "9; lead=2", "auto"}
	results := workload{promptTokens: 200}.compare(t, headers)
	for i, header := range headers {
		r := results[i]
		fmt.Printf("| %s | %.1f%% | %.2f | %.1f s | %.2f× | %.1f s | %.1f s |\n", label(header), 100*r.accuracy, r.samples,
			r.seconds, r.seconds/results[0].seconds, r.waits[len(r.waits)/2].Seconds(), r.waits[len(r.waits)*99/100].Seconds())
	}
	if all, fast, cheap := results[1], results[2], results[3]; fast.seconds >= all.seconds || cheap.samples >= all.samples {
		t.Error("mode=fast should wait less than mode=all, and mode=cheap should draw fewer samples")
	}
}
