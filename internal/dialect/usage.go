package dialect

import (
	"cmp"
	"math"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/price"
)

// Usage is a response's usage object as JSON text, or empty if it had none.
// It is read under every API's names, because gateways mix them.
type Usage string

// Tokens is a count of tokens.
type Tokens = price.Tokens

// Used is what one call used, with what its response says of the price.
type Used struct {
	Tokens
	Model, ServiceTier string
	// ReportedCost is the provider's own figure in nanodollars, if Reported.
	ReportedCost int64
	Reported     bool
}

// Tokens reads the counts. Some servers count reasoning only in the total; it
// is output here.
func (u Usage) Tokens() Tokens {
	var c usageCounts
	c.read(jsonedit.Value(u))
	return c.tokens()
}

// Cost returns the cost that the provider reported, in billionths of a US
// dollar, and whether it reported one.
func (u Usage) Cost() (nanodollars int64, ok bool) {
	const mostDollars = 1e6 // keeps sums far from overflow
	if !strings.Contains(string(u), "cost") {
		return 0, false
	}
	usage := jsonedit.Value(u)
	cost := usage.Get("cost")
	dollars, ok := cmp.Or(cost.Get("total_cost"), cost).Number()    // Perplexity, OpenRouter
	if ticks, has := usage.Get("cost_in_usd_ticks").Number(); has { // xAI
		dollars, ok = ticks/1e10, true
	}
	if usage.Get("is_byok") == "true" { // OpenRouter's cost is then only its fee
		upstream, has := usage.Get("cost_details").Get("upstream_inference_cost").Number()
		dollars, ok = dollars+upstream, ok && has
	}
	if !ok || dollars < 0 || math.IsNaN(dollars) {
		return 0, false
	}
	return int64(math.Round(min(dollars, mostDollars) * 1e9)), true
}

// ServiceTier returns the tier that Anthropic reports among the usage, if any.
func (u Usage) ServiceTier() string {
	if usage := jsonedit.Value(u); usage.Get("speed") != `"fast"` {
		return usage.Get("service_tier").Text()
	}
	return "fast"
}

// usageCounts has the numbers of a usage object before they are reconciled.
type usageCounts struct {
	prompt, input, output, total int64
	// Anthropic and Bedrock leave these two out of their input.
	readApart, writtenApart      int64
	cached, written, writtenLong int64
	hasInputDetails              bool   // input is counted in OpenAI's way
	extra                        Tokens // of other models that the call consulted
}

// read takes in a usage object. A count that is 0 or missing keeps the earlier
// one, because a stream's later reports may be partial, and some gateways send
// two APIs' names with one set at 0.
func (c *usageCounts) read(usage jsonedit.Value) {
	for name, v := range usage.Members() {
		switch name {
		case "prompt_tokens", "promptTokenCount", "prompt_eval_count":
			update(&c.prompt, v)
		case "input_tokens", "inputTokens":
			update(&c.input, v)
		case "output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount", "eval_count":
			update(&c.output, v)
		case "total_tokens", "totalTokens", "totalTokenCount":
			update(&c.total, v)
		case "cache_read_input_tokens", "cacheReadInputTokens":
			update(&c.readApart, v)
		case "cache_creation_input_tokens", "cacheWriteInputTokens":
			update(&c.writtenApart, v)
		case "cached_tokens", "prompt_cache_hit_tokens", "cachedContentTokenCount":
			update(&c.cached, v)
		case "cache_creation":
			update(&c.writtenLong, v.Get("ephemeral_1h_input_tokens"))
		case "input_tokens_details", "prompt_tokens_details":
			c.readInputDetails(v)
		case "iterations":
			c.extra = extraIterations(v)
		}
	}
}

func (c *usageCounts) readInputDetails(details jsonedit.Value) {
	c.hasInputDetails = c.hasInputDetails || details.IsObject()
	for name, v := range details.Members() {
		switch name {
		case "cached_tokens":
			update(&c.cached, v)
		case "cache_write_tokens":
			update(&c.written, v)
		case "cache_write_tokens_details":
			update(&c.writtenLong, v.Get("ttl_12h_tokens"))
		}
	}
}

func update(count *int64, v jsonedit.Value) { *count = cmp.Or(int64(v.Count()), *count) }

// extraIterations sums the steps that Anthropic's top-level counts omit, such
// as an advisor's.
func extraIterations(iterations jsonedit.Value) (sum Tokens) {
	for _, step := range iterations.Elements() {
		if step.Get("type") != `"message"` && step.Get("iterations") == "" {
			sum = sum.Plus(Usage(step).Tokens())
		}
	}
	return sum
}

func (c *usageCounts) tokens() Tokens {
	input := c.input
	if !c.hasInputDetails {
		input += c.readApart + c.writtenApart
	}
	t := Tokens{Input: max(c.prompt, input)}
	t.Output = max(c.output, c.total-t.Input)
	t.CachedInput = min(max(c.cached, c.readApart), t.Input)
	written := min(max(c.written, c.writtenApart, c.writtenLong), t.Input-t.CachedInput)
	t.CacheWriteLong = min(c.writtenLong, written)
	t.CacheWrite = written - t.CacheWriteLong
	return t.Plus(c.extra)
}
