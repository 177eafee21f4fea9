package observe

import (
	"slices"
	"strings"
)

// other stands in for any value outside a label's fixed set.
const other = "other"

// The fixed label sets. The last value of each catches what is not listed.
var (
	routes    = [...]string{"responses", "chat", "messages", other}
	deletions = [...]string{"deleted", "failed", "dropped", other}
	statuses  = [...]string{"1xx", "2xx", "3xx", "4xx", "5xx", "429", "499", other}
	outcomes  = [...]string{
		"unanimous", "majority", "plurality", "closest", "judged", "tie", "no-answer",
		skipped, failed, abandoned, dropped, other,
	}
)

// labelIndex finds value in one of the fixed label sets.
func labelIndex(set []string, value string) int {
	if i := slices.Index(set, value); i >= 0 {
		return i
	}
	return len(set) - 1
}

// statusIndex finds an HTTP status in statuses.
func statusIndex(status int) int {
	switch {
	case status == 429:
		return labelIndex(statuses[:], "429")
	case status == statusClientLeft:
		return labelIndex(statuses[:], "499")
	case status >= 100 && status < 600:
		return status/100 - 1
	}
	return len(statuses) - 1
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
