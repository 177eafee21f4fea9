package find

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// agentFields finds ReAct's "Finish[answer]", or DSPy's "[[ ## name ## ]]" fields less
// its reasoning. Several fields become a JSON object.
func agentFields(p passage) (Finding, bool) {
	_, content, found := strings.Cut(p.text, ": Finish[")
	content = strings.TrimSuffix(content, "]")
	fields := map[string]json.RawMessage{}
	for part := range strings.SplitSeq(p.text, "[[ ## ") {
		name, text, isField := strings.Cut(part, " ## ]]")
		if found = found || isField; isField && !slices.Contains([]string{"reasoning", "rationale", "next_thought", "completed"}, name) {
			content = strings.TrimSpace(text)
			if fields[name] = []byte(content); !json.Valid(fields[name]) {
				fields[name], _ = json.Marshal(content) // A string always marshals.
			}
		}
	}
	if !found {
		return Finding{}, false
	}
	if len(fields) > 1 {
		object, _ := json.Marshal(fields) // Each field is valid JSON.
		content = string(object)
	}
	return Stated(content, p.Reader).at(Tag, 0, len(p.text)), true
}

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
	input, _, _ = scan.Unfence(cmp.Or(m[2], strings.TrimSpace(upTo(rest, "\nObservation"))))
	name = strings.Trim(m[1]+m[3], "`* \r")
	return name, strings.Trim(input, `"`), name != ""
}
