package vote

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "5000") // cases are cheap, and early stops near a tie are rare
	os.Exit(m.Run())
}

// ballots reads ballots with spaces between them:
//
//	34, 5:km, 5/x   an answer, with a unit, with a subject
//	yes//x          an answer with a remark
//	! ? -           a refusal, a reply with no answer, a failure
//	{a=1,b=x+y}     an answer with fields, where b is a list
//	{l=k:1+m:2}     the same, where each item of l is an object of its parts
//	pay@{sum=5}     any of these in a reply that calls the tool pay
//	pay@pay~{n=1}   an answer with details
func ballots(words string) []Ballot {
	var list []Ballot
	for word := range strings.FieldsSeq(words) {
		list = append(list, ballot(word))
	}
	return list
}

func ballot(word string) (b Ballot) {
	if tools, rest, ok := strings.Cut(word, "@"); ok {
		b.Tools, word = tools, rest
	}
	if rest, details, ok := strings.Cut(word, "~"); ok {
		b.Details, word = fieldsOf(details), rest
	}
	switch b.Status = Answered; {
	case word == "!":
		b.Status = Refused
	case word == "?":
		b.Status = Unanswered
	case word == "-":
		b.Status = Failed
	case word[0] == '{':
		b.Key, b.Fields = b.Tools+word, fieldsOf(word)
	default:
		word, b.Subject, _ = strings.Cut(word, "/")
		b.Subject, b.Remark = strings.CutPrefix(b.Subject, "/")
		b.Key, b.Unit, _ = strings.Cut(word, ":")
		number, err := strconv.ParseFloat(word, 64)
		b.Number, b.Numeric = number, err == nil
	}
	return b
}

func fieldsOf(word string) *Fields {
	var b FieldsBuilder
	b.Object("")
	for member := range strings.SplitSeq(strings.Trim(word, "{}"), ",") {
		switch name, text, _ := strings.Cut(member, "="); {
		case strings.Contains(text, "+"):
			b.List(name)
			for i, item := range strings.FieldsFunc(text, func(r rune) bool { return r == '+' }) {
				addItem(&b, strconv.Itoa(i), item)
			}
			b.End()
		case text != "":
			b.Value(name, valueOf(text))
		}
	}
	b.End()
	return b.Fields()
}

func addItem(b *FieldsBuilder, index, item string) {
	if !strings.Contains(item, ":") {
		b.Value(index, valueOf(item))
		return
	}
	b.Object(index)
	for i, part := range strings.Split(item, ":") {
		b.Value(strconv.Itoa(i), valueOf(part))
	}
	b.End()
}

func valueOf(text string) Value {
	_, err := strconv.Atoi(text)
	return Value{Exact: []byte(text), Loose: []byte(strings.ToLower(text)), Number: err == nil}
}

func countAll(words string) Result {
	list := ballots(words)
	return Replay(Rules{Samples: len(list)}, list)
}
