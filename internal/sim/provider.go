package sim

import (
	"crypto/sha256"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// The cache follows the terms that OpenAI and Anthropic publish.
const (
	cacheWriteRate = 1.25 // times the price of plain input
	cacheReadRate  = 0.1
	minCachedBytes = 1024 * bytesPerToken
	cacheStepBytes = 128 * bytesPerToken
	maxPrefixes    = 1 << 16

	bytesPerToken = 4
)

// A Provider is how a [Server] caches, charges and takes its time. The zero
// Provider has no cache, is free, and adds no delay.
type Provider struct {
	// PromptCache caches prompts of 1,024 tokens or more, by model and
	// prompt_cache_key. On Messages it caches only up to the last cache_control.
	// A prefix can be read once a call has finished its prefill, and never expires.
	PromptCache bool
	// InputPrice and OutputPrice are in dollars per million tokens. A cache write
	// costs 1.25 times InputPrice, and a read 0.1 times.
	InputPrice, OutputPrice float64
	// InputTokenTime is the prefill time for each prompt token that is not read from the cache.
	InputTokenTime time.Duration
	// BindThinking makes a thinking block's signature cover the prompt before it,
	// as Anthropic's newest models do, and not only its own text.
	BindThinking bool
}

// usage counts a call's tokens. Input includes cached and written; output includes reasoning.
type usage struct{ input, cached, written, output, reasoning int }

func (u usage) plain() int { return u.input - u.cached - u.written }

// inputDetails is the part that OpenAI's two APIs share.
func (u usage) inputDetails() string {
	if u.written == 0 {
		return fmt.Sprintf(`{"cached_tokens":%d}`, u.cached)
	}
	return fmt.Sprintf(`{"cached_tokens":%d,"cache_write_tokens":%d}`, u.cached, u.written)
}

// microdollars returns the cost in millionths of a dollar.
func (u usage) microdollars(p Provider) float64 {
	input := float64(u.plain()) + cacheWriteRate*float64(u.written) + cacheReadRate*float64(u.cached)
	return input*p.InputPrice + float64(u.output)*p.OutputPrice
}

func tokens(size int) int { return (size + bytesPerToken - 1) / bytesPerToken }

// outputTokens counts what the model wrote, reasoning included.
func outputTokens(reply Reply) int {
	size := len(reply.Text) + len(reply.Refusal)
	for _, tool := range reply.Tools {
		size += len(tool.Name) + len(tool.Arguments)
	}
	return tokens(size) + tokens(len(reply.Reasoning))
}

// A prefix is the hash of a prompt's start.
type prefix [sha256.Size]byte

// readCache counts the prompt's tokens that the cache holds and those that remain to be
// written. It returns the starts of the prompt that can be cached.
func readCache(x *exchange, cache *lru.Cache[prefix, struct{}]) (prefixes []prefix) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", x.Model, x.fields["prompt_cache_key"].Str)
	for start := 0; start < x.cacheable; start += cacheStepBytes {
		end := min(start+cacheStepBytes, x.cacheable)
		if hash.Write(x.prompt[start:end]); end < minCachedBytes {
			continue
		}
		p := prefix(hash.Sum(nil))
		if _, found := cache.Get(p); found {
			x.used.cached = tokens(end)
		}
		x.used.written = tokens(end) - x.used.cached
		prefixes = append(prefixes, p)
	}
	return prefixes
}
