package engine

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// answerTag takes a tag that a stop sequence left open, too.
	answerTag = regexp.MustCompile(`(?i)<answer>([^<]*)(?:</answer>|$)`)
	// answerLine is a last line such as "Final answer: 2".
	answerLine = regexp.MustCompile(`(?i)(?:^|\n)[\s*_#]*(?:final )?answer[\s*_]*:([^\n]*)$`)
	// sampleLabel is a number with nothing around it that could change its sense.
	sampleLabel = regexp.MustCompile(`(?i)^[\s*_"'\x60(\[]*(?:(?:candidate|sample|reply|response|option|number|no\.)[\s:*_]*)*#?\s*(\d{1,9})[\s*_"'\x60)\].]*$`)
)

// rulingIn returns the part of a judge's reply that holds its ruling. It never
// looks in prose, where "2 is wrong" would pick the second. The function says
// whether two tags hold the same ruling.
func rulingIn(reply string, same func(a, b string) bool) string {
	tags := answerTag.FindAllStringSubmatch(reply, -1)
	if tags == nil {
		if line := answerLine.FindStringSubmatch(reply); line != nil {
			return line[1]
		}
		return reply
	}
	// A judge may quote the candidates' own tags. Its ruling is the one that it
	// ends with, or else the one that they all hold.
	last := tags[len(tags)-1]
	after := reply[strings.LastIndex(reply, last[0])+len(last[0]):]
	if strings.Trim(after, " \t\r\n.*_`") != "" && slices.ContainsFunc(tags, func(tag []string) bool { return !same(tag[1], last[1]) }) {
		return ""
	}
	return last[1]
}

// pickedNumber returns the number of the candidate that a judge names, or 0.
func pickedNumber(reply string) int {
	return labelledNumber(rulingIn(reply, func(a, b string) bool { return labelledNumber(a) == labelledNumber(b) }))
}

// groupedSamples reads a ruling such as "1 3 4; 2 5" as groups of the candidates'
// indexes. It returns nil if the ruling has anything else in it.
func groupedSamples(reply string, candidates []int) (groups [][]int) {
	ruling := strings.Trim(rulingIn(reply, func(a, b string) bool { return a == b }), " \t\r\n.*_`")
	for text := range strings.FieldsFuncSeq(ruling, func(r rune) bool { return r == ';' || r == '\n' }) {
		var group []int
		for word := range strings.FieldsFuncSeq(strings.Trim(text, " \r[]()"), func(r rune) bool { return unicode.IsSpace(r) || r == ',' }) {
			number, err := strconv.Atoi(word)
			if err != nil || number < 1 || number > len(candidates) {
				return nil
			}
			group = append(group, candidates[number-1])
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

func labelledNumber(text string) int {
	match := sampleLabel.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // at most nine digits
	return number
}
