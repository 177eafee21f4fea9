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

var (
	explaining = scan.Words(`reasoning explanation rationale justification
		thought thoughts nextthought thinking thoughtprocess chainofthought reasoningsteps scratchpad`)
	separators = strings.NewReplacer("_", "", "-", "", " ", "")
)

// FieldName returns a field's name in lower case and without separators.
func FieldName(name string) string { return separators.Replace(strings.ToLower(name)) }

// Explains reports a field that only explains the others, whatever they are.
func Explains(name string) bool { return explaining[FieldName(name)] }

// outputFields finds DSPy's "[[ ## name ## ]]" fields, or a reply of nothing but elements,
// less those that explain. Several become a JSON object.
func outputFields(p passage) (Finding, bool) {
	fields := siblings(p.text)
	for _, part := range strings.Split(p.text, "[[ ## ")[1:] {
		if name, text, found := strings.Cut(part, " ## ]]"); found && name != "completed" {
			fields = append(fields, field{name: name, text: strings.TrimSpace(text)})
		}
	}
	if fields == nil {
		return Finding{}, false
	}
	answered := slices.ContainsFunc(fields, func(f field) bool { return p.words(f.name).At(-1).Is(keywordClasses) && !Explains(f.name) })
	fields = slices.DeleteFunc(fields, func(f field) bool {
		return Explains(f.name) || answered && onlyExplains(p, f.name)
	})
	if len(fields) < 2 {
		return Stated(append(fields, field{})[0].text, p.Reader).at(Tag, 0, len(p.text)), true
	}
	members := make([]string, len(fields))
	for i, f := range fields {
		if members[i] = scan.Quote(f.name) + ":" + f.text; !json.Valid([]byte(f.text)) {
			members[i] = scan.Quote(f.name) + ":" + scan.Quote(f.text)
		}
	}
	return p.read("{"+strings.Join(members, ",")+"}").at(Tag, 0, len(p.text)), true
}

var startTag = regexp.MustCompile(`^<([\pL_][\pL\d_-]*)>`)

// siblings returns the elements of a text that has nothing else.
func siblings(text string) (fields []field) {
	for text != "" {
		m := startTag.FindStringSubmatch(head(text, maxTag))
		if m == nil {
			return nil
		}
		content, rest, closed := strings.Cut(text[len(m[0]):], "</"+m[1]+">")
		if !closed {
			return nil
		}
		fields, text = append(fields, field{name: m[1], text: strings.TrimSpace(content)}), strings.TrimSpace(rest)
	}
	return fields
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
