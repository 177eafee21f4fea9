package dialect

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RateLimits is what a response says is left of the provider's rate limits.
type RateLimits struct{ Requests, Tokens Allowance }

// An Allowance is the state of one rate limit.
type Allowance struct {
	// Known is false if the response did not say what remains.
	Known     bool
	Remaining int64
	// Limit is 0 if the response did not say.
	Limit int64
	// Reset is the time until the allowance is full again, or 0.
	Reset time.Duration
}

// ParseAllowance reads the values of a rate limit's three headers. The reset
// may be a duration such as 6m0s, a number of seconds or an RFC 3339 time.
func ParseAllowance(remaining, limit, reset string) Allowance {
	if remaining == "" {
		return Allowance{}
	}
	left, err := strconv.ParseInt(remaining, 10, 64)
	most, _ := strconv.ParseInt(limit, 10, 64)
	return Allowance{Known: err == nil, Remaining: left, Limit: max(most, 0), Reset: parseReset(reset)}
}

func parseReset(text string) time.Duration {
	const longest = 366 * 24 * time.Hour
	var wait time.Duration
	if d, err := time.ParseDuration(text); err == nil {
		wait = d
	} else if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		wait = time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	} else if at, err := time.Parse(time.RFC3339, text); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), longest)
}

// FirstKey returns the key in the first of the named headers that has one,
// without the Bearer before a key in Authorization.
func FirstKey(h http.Header, names ...string) string {
	for _, name := range names {
		key := strings.TrimSpace(h.Get(name))
		scheme, token, _ := strings.Cut(strings.ReplaceAll(key, "\t", " "), " ")
		if name == "Authorization" && strings.EqualFold(scheme, "Bearer") {
			key = strings.TrimSpace(token)
		}
		if key != "" {
			return key
		}
	}
	return ""
}
