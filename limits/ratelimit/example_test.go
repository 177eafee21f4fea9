package ratelimit_test

import (
	"context"
	"fmt"
	"time"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

func ExampleLimiter() {
	limiter := ratelimit.New("openai", ratelimit.Rates{RequestsPerMinute: 600, MaxConcurrent: 64}, nil)

	call := func(model string, result ratelimit.Feedback) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()

		target := ratelimit.Target{Key: "fingerprint", Model: model}
		ticket, err := limiter.Join(ratelimit.Request{Caller: "search", Target: target, Calls: 1, PromptTokens: 500})
		if err == nil {
			err = ticket.Wait(ctx)
		}
		if err != nil {
			fmt.Println(model, "was held back:", err)
			return
		}
		fmt.Println(model, "was called")
		ticket.Done(result)
	}

	call("large", ratelimit.Feedback{Pause: 30 * time.Second}) // a 429 with Retry-After: 30
	call("small", ratelimit.Feedback{UsedTokens: 420})
	call("large", ratelimit.Feedback{})
	// Output:
	// large was called
	// small was called
	// large was held back: context deadline exceeded
}
