package upstream

import (
	"net/http"
	"strconv"
	"time"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

// retryAfter returns the longest wait that the headers ask for. Azure has sent
// retry-after: 1 together with retry-after-ms: 0.
func retryAfter(h http.Header) time.Duration {
	wait := max(duration(first(h, "Retry-After-Ms"), time.Millisecond), duration(first(h, "Retry-After"), time.Second))
	if date, err := http.ParseTime(first(h, "Retry-After")); err == nil {
		wait = max(wait, time.Until(date))
	}
	return wait
}

// allowances reads what a response says is left of the provider's rate limits.
func allowances(h http.Header) ratelimit.Feedback {
	return ratelimit.Feedback{
		Requests: allowance(h, "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Limit-Requests", "X-Ratelimit-Reset-Requests"),
		Tokens:   allowance(h, "X-Ratelimit-Remaining-Tokens", "X-Ratelimit-Limit-Tokens", "X-Ratelimit-Reset-Tokens"),
	}
}

func allowance(h http.Header, remainingName, limitName, resetName string) ratelimit.Quota {
	if first(h, remainingName) == "" {
		return ratelimit.Quota{}
	}
	remaining, err := strconv.ParseInt(first(h, remainingName), 10, 64)
	limit, _ := strconv.ParseInt(first(h, limitName), 10, 64) // 0 means missing
	return ratelimit.Quota{
		Known: err == nil, Remaining: remaining, Limit: max(limit, 0),
		Reset: duration(first(h, resetName), time.Second),
	}
}

// duration reads "6m0s", or a bare number of units. Anything else is 0.
func duration(text string, unit time.Duration) time.Duration {
	const longest = 366 * 24 * time.Hour
	if text == "" {
		return 0
	}
	if d, err := time.ParseDuration(text); err == nil {
		return min(max(d, 0), longest)
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(longest)))
	}
	return 0
}

// first is Header.Get for a name that is already canonical.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
