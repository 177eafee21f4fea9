package dialect

import (
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// promptTokens counts each inline file as a fixed amount, because the cost of
// an image or a recording has little to do with its bytes.
func promptTokens(body string) int {
	const smallestFile, bytesPerFile = 500, 4000
	size := len(body)
	for _, opening := range []string{";base64,", `data":`} { // a data URL; "data" or "file_data"
		for rest, found := body, len(body) > smallestFile; found; {
			var file string
			_, rest, _ = strings.Cut(rest, opening)
			file, rest, found = strings.Cut(strings.TrimPrefix(jsonedit.TrimStart(rest), `"`), `"`)
			if len(file) >= smallestFile && !strings.Contains(file, " ") && !strings.Contains(file, ",") {
				size += bytesPerFile - len(file)
			}
		}
	}
	return EstimateTokens(size)
}

// EstimateTokens returns about how many tokens a text of that size has.
func EstimateTokens(bytes int) int { return (bytes + 3) / 4 }

// An outputEstimate counts the tokens of output that arrives in pieces.
type outputEstimate struct{ bytes, pieces int }

func (e *outputEstimate) add(bytes int) {
	if bytes > 0 {
		e.bytes += bytes
		e.pieces++
	}
}

// tokens relies on each piece having at least one token.
func (e *outputEstimate) tokens() int64 { return int64(max(e.pieces, EstimateTokens(e.bytes))) }
