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
		ticket, err := limiter.Join(ratelimit.Request{
			Caller:          "search",
			Target:          ratelimit.Target{Key: "fingerprint", Model: model},
			Calls:           1,
			PromptTokens:    300,
			MaxOutputTokens: 200,
			StartBy:         time.Now().Add(50 * time.Millisecond),
		})
		if err == nil {
			err = ticket.Wait(context.Background())
		}
		if err != nil {
			fmt.Println(model, "was refused:", err)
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
	// large was refused: too many calls are waiting for the upstream's rate limit
}
