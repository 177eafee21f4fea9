package sim

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	asksForGroups = regexp.MustCompile(`(?i)\bgroups?\b|\d; \d`)
	lastNumber    = regexp.MustCompile(`(-?\d+)(?:\.0)?\D*$`)
	lastWord      = regexp.MustCompile(`(\pL+)\PL*$`)
)

// judge answers a prompt that quotes numbered candidates as JSON. It sorts them by
// meaning, and gives the groups if its instructions ask for them, or else the
// first candidate of the largest group. It makes no mistakes.
func judge(instructions string, candidates []gjson.Result) string {
	var meanings []string
	var groups [][]string
	for _, c := range candidates {
		m := c.Get("tool_calls").Raw + meaning(c.Get("text").Str)
		i := slices.Index(meanings, m)
		if i < 0 {
			i, meanings, groups = len(groups), append(meanings, m), append(groups, nil)
		}
		groups[i] = append(groups[i], c.Get("number").Raw)
	}
	if !asksForGroups.MatchString(instructions) {
		largest := slices.MaxFunc(groups, func(a, b []string) int { return len(a) - len(b) })
		return "This one agrees with the most others.\n<answer>" + largest[0] + "</answer>"
	}
	lists := make([]string, len(groups))
	for i, group := range groups {
		lists[i] = strings.Join(group, " ")
	}
	return "These say the same things.\n<answer>" + strings.Join(lists, "; ") + "</answer>"
}

// meaning undoes the model's own ways of wording a conclusion.
func meaning(text string) string {
	if fields, _, found := strings.Cut(text, `"summary":`); found {
		return fields
	}
	if _, tagged, found := strings.Cut(text, "<answer>"); found {
		text, _, _ = strings.Cut(tagged, "</answer>")
	}
	if slices.ContainsFunc(dontKnows, func(wording string) bool { return strings.HasSuffix(text, wording) }) {
		return DontKnow
	}
	text = strings.ToLower(strings.ReplaceAll(text, ",", ""))
	for _, ending := range []*regexp.Regexp{lastNumber, lastWord} {
		if m := ending.FindStringSubmatch(text); m != nil {
			return m[1]
		}
	}
	return text
}
