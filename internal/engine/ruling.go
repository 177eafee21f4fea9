package engine

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// answerTag takes a tag that a stop sequence left open, too.
	answerTag = regexp.MustCompile(`(?i)<answer>([^<]*)(?:</answer>|$)`)
	// answerLine is a last line such as "Final answer: 2".
	answerLine = regexp.MustCompile(`(?i)(?:^|\n)[\s*_#]*(?:final )?answer[\s*_]*:([^\n]*)$`)
	// sampleLabel is a number with nothing around it that could change its sense.
	sampleLabel = regexp.MustCompile(`(?i)^[\s*_"'\x60(\[]*(?:(?:candidate|sample|reply|response|option|number|no\.)[\s:*_]*)*#?\s*(\d{1,9})[\s*_"'\x60)\].]*$`)
)

// pickedNumber returns the number of the sample that a judge names, or 0. It
// never looks for one in prose, where "2 is wrong" would pick the second.
func pickedNumber(reply string) int {
	tags := answerTag.FindAllStringSubmatch(reply, -1)
	if tags == nil {
		if line := answerLine.FindStringSubmatch(reply); line != nil {
			reply = line[1]
		}
		return labelledNumber(reply)
	}
	// A judge may quote the candidates' own tags. Its ruling is the one that it
	// ends with, or else the one number that they all hold.
	last := tags[len(tags)-1]
	number := labelledNumber(last[1])
	if after := reply[strings.LastIndex(reply, last[0])+len(last[0]):]; strings.Trim(after, " \t\r\n.*_`") == "" {
		return number
	}
	for _, tag := range tags {
		if labelledNumber(tag[1]) != number {
			return 0
		}
	}
	return number
}

func labelledNumber(text string) int {
	match := sampleLabel.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // at most nine digits
	return number
}
