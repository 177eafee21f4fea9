package dialect

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

// ReadQuota reads the three headers of one rate limit, given their canonical names.
func ReadQuota(h http.Header, remaining, limit, reset string) ratelimit.Quota {
	if h[remaining] == nil {
		return ratelimit.Quota{}
	}
	left, err := strconv.ParseInt(h.Get(remaining), 10, 64)
	most, _ := strconv.ParseInt(h.Get(limit), 10, 64)
	return ratelimit.Quota{Known: err == nil, Remaining: left, Limit: max(most, 0), Reset: ParseWait(h.Get(reset), time.Second)}
}

// ParseWait reads a duration such as 6m0s, a number of units, or the time to
// wait until. Anything else is 0.
func ParseWait(text string, unit time.Duration) time.Duration {
	const longest = 366 * 24 * time.Hour
	if text == "" {
		return 0
	}
	var wait time.Duration
	if d, err := time.ParseDuration(text); err == nil {
		wait = d
	} else if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		wait = time.Duration(min(n*float64(unit), float64(longest)))
	} else if at, err := time.Parse(time.RFC3339, text); err == nil {
		wait = time.Until(at)
	} else if at, err := http.ParseTime(text); err == nil {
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
