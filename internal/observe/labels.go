package observe

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// other stands in for any value outside a label's fixed set.
const other = "other"

// The fixed label sets, which keep callers from adding series. Each ends with other.
var (
	routes   = [...]string{"responses", "chat", "messages", other}
	statuses = [...]string{"1xx", "2xx", "3xx", "4xx", "5xx", "429", "499", other}
	outcomes = [...]string{
		"unanimous", "majority", "plurality", "closest", "judged", "tie", "no-answer",
		skipped, failed, abandoned, dropped, other,
	}
)

// labelIndex returns the place of value in a label set, or else that of other.
func labelIndex(set []string, value string) int {
	if i := slices.Index(set, value); i >= 0 {
		return i
	}
	return len(set) - 1
}

func statusLabel(status int) string {
	switch {
	case status == http.StatusTooManyRequests, status == StatusClientLeft:
		return strconv.Itoa(status)
	case status < 100 || status > 599:
		return other
	}
	return statuses[status/100-1]
}

// Limits, in bytes, on text that a caller or an upstream chooses.
const (
	maxName = 128
	maxText = 512
)

// truncate shortens s to limit bytes of valid UTF-8 and marks the cut.
func truncate(s string, limit int) string {
	if len(s) <= limit {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// truncatedCopy is for a name that outlives its request. It is copied because
// s may point into a buffer that is large, or about to be reused.
func truncatedCopy(s string) string { return strings.Clone(truncate(s, maxName)) }
