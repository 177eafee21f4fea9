package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/vote"
)

// A gold says which replies to a question are right.
type gold struct {
	answers []vote.Ballot // any of them; those that are JSON or tool calls have fields
	tools   []string      // a call of any of these tools, whatever its arguments
	decline bool          // a reply without an answer
}

func (g gold) acceptsAnswer(b vote.Ballot) bool { return slices.ContainsFunc(g.answers, b.Joins) }

func (g gold) accepts(s *Sample) bool {
	switch s.ballot.Status {
	case vote.Answered:
		return g.acceptsAnswer(s.ballot) || len(s.Calls) == 1 && slices.Contains(g.tools, s.Calls[0].Name)
	case vote.Unanswered, vote.Refused:
		return g.decline && len(s.Calls) == 0
	}
	return false
}

func readGold(q dataset.Question, options extract.Options) (g gold, err error) {
	tools := offeredTools(q.Request.Body)
	for _, text := range q.Gold {
		if answer, found := options.Find(extract.Reply{Text: text}); found && answer.Rule == extract.RuleTag { // a whole reply, as in the review log
			g.answers = append(g.answers, answer.Ballot())
			continue
		}
		g.decline = g.decline || dataset.Declines(text)
		value := gjson.Result{}
		if gjson.Valid(text) {
			value = gjson.Parse(text)
		}
		if calls := goldCalls(text, value, tools); calls != nil {
			g.add(options.Ballot(extract.Reply{Calls: calls}))
			continue
		}
		if slices.Contains(tools, text) {
			g.tools = append(g.tools, text)
		}
		if len(tools) == 1 && value.IsObject() { // the arguments of the only tool
			g.add(options.Ballot(extract.Reply{Calls: []extract.Call{{Name: tools[0], Arguments: text}}}))
		}
		if answer, ok := options.Parse(text); ok {
			b := answer.Ballot()
			if value.Type == gjson.JSON { // only a reply's ballot has fields
				asReply, _ := options.Ballot(extract.Reply{Text: text})
				b.Fields = asReply.Fields
			}
			g.answers = append(g.answers, b)
		}
	}
	if len(q.Gold) > 0 && len(g.answers)+len(g.tools) == 0 && !g.decline {
		return g, fmt.Errorf("%.60q cannot be read as an answer: correct it, leave it empty, write %q if the model should give none, or change from=, as= or ignore=", q.Gold[0], dataset.NoAnswer)
	}
	return g, nil
}

func (g *gold) add(b vote.Ballot, _ extract.Answer) {
	if b.Status == vote.Answered {
		g.answers = append(g.answers, b)
	}
}

// offeredTools returns the names of a request's tools, in any of the APIs.
func offeredTools(body string) (names []string) {
	for _, name := range gjson.Get(body, "[tools.#.name,tools.#.function.name,functions.#.name]|@flatten").Array() {
		names = append(names, name.Str)
	}
	return names
}

// goldCalls reads calls of the offered tools: name({...}), or one call or a list
// of them as any of the APIs writes it. It returns nil for any other answer.
func goldCalls(text string, value gjson.Result, tools []string) (calls []extract.Call) {
	if name, rest, _ := strings.Cut(text, "("); slices.Contains(tools, name) && strings.HasSuffix(rest, ")") {
		if arguments := cmp.Or(strings.TrimSuffix(rest, ")"), "{}"); gjson.Valid(arguments) {
			return []extract.Call{{Name: name, Arguments: arguments}}
		}
	}
	if list := value.Get("tool_calls"); list.IsArray() {
		value = list
	}
	for _, call := range value.Array() {
		if function := call.Get("function"); function.IsObject() {
			call = function
		}
		name := call.Get("name").Str
		if !slices.Contains(tools, name) {
			return nil
		}
		calls = append(calls, extract.Call{Name: name, Arguments: call.Get("[arguments,input,args,parameters]|0").String()})
	}
	return calls
}
