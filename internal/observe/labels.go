package observe

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// other stands in for any value outside a label's fixed set.
const other = "other"

// The fixed label sets, which keep callers from adding series.
var (
	routes    = []string{"responses", "chat", "messages", other}
	deletions = []string{"deleted", "failed", "dropped", other}
	statuses  = []string{"1xx", "2xx", "3xx", "4xx", "5xx", "429", "499", other}
	outcomes  = [...]string{
		"unanimous", "majority", "plurality", "closest", "judged", "tie", "no-answer",
		skipped, failed, abandoned, dropped, other,
	}
)

// label returns value if it is in the set, and otherwise other.
func label(set []string, value string) string {
	if slices.Contains(set, value) {
		return value
	}
	return other
}

func statusLabel(status int) string {
	if status == http.StatusTooManyRequests || status == statusClientLeft {
		return strconv.Itoa(status)
	}
	return label(statuses, strconv.Itoa(status/100)+"xx")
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
