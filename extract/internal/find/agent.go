package find

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

var action = regexp.MustCompile(`(?m)^\**Action ?\d*[*:]{1,5} *(?:(\w+)\[(.*)\]|(.+)\s+\**Action Input[*:]{1,5})`)

// Action returns the tool call of a ReAct agent: "Action: name" with an "Action Input:",
// or "Action: name[input]". A reply that goes on to a final answer has none.
func Action(reply string) (name, input string, found bool) {
	start := strings.Index(reply, "Action")
	if start < 0 || strings.Contains(reply, "Final Answer") || strings.Contains(reply, ": Finish[") {
		return "", "", false
	}
	reply = reply[start-len(lastLine(reply[:start])):]
	m := action.FindStringSubmatch(head(reply, 4*value.MaxParsed))
	if m == nil {
		return "", "", false
	}
	_, rest, _ := strings.Cut(reply, m[0])
	input, _, _ = scan.Unfence(cmp.Or(m[2], strings.TrimSpace(scan.UpTo(rest, "\nObservation"))))
	name = strings.Trim(m[1]+m[3], "`* \r")
	return name, strings.Trim(input, `"`), name != ""
}
