package extract

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/consensus"
	"github.com/scproxy/scproxy/extract/internal/value"
	"github.com/scproxy/scproxy/vote"
)

// Ballot returns what a finished reply contributes to a vote, and the answer
// behind that, which is zero if the reply has none. A reply that is empty, or calls
// a function with broken JSON, has failed.
func (o Options) Ballot(r Reply) (vote.Ballot, Answer) {
	v, rule, found := o.find(r)
	calls := r.Calls
	// In JSON, a <tool_call> element is data. The automatic search has already looked for one.
	if rule == RuleTool || rule != RuleJSON && o.From.kind != fromAuto {
		calls = callsOf(r)
	}
	parsed, ok := o.tools().parseCalls(calls)
	if !ok || !found && len(calls) == 0 && Visible(r.Text) == "" {
		return vote.Ballot{Status: vote.Failed}, Answer{}
	}

	b, answer := vote.Ballot{Status: vote.Unanswered}, Answer{}
	if found {
		answer = foundAnswer(v, rule)
		b = answer.Ballot()
		b.Fields, b.Remark = o.json().documentFields(v, rule), v.Remark
		b.Number, b.Numeric = o.numberOf(v, parsed)
	}
	b.Tools = toolSet(parsed)
	switch byCalls := found && rule == RuleTool; {
	case byCalls && o.From.kind == fromArgs:
		b.Fields, b.Details = o.tools().chosenCallFields(parsed), callFields(parsed)
	case byCalls && o.From.kind != fromToolName:
		b.Fields = callFields(parsed)
	default:
		b.Details = callFields(parsed)
	}
	return b, answer
}

// Ballot returns a ballot to compare others with, such as an expected answer's.
// It has no kind and no fields: a reply's ballot comes from [Options.Ballot].
func (a Answer) Ballot() vote.Ballot {
	// A ballot has two qualifiers. The direction is in both, so that an answer with
	// only a unit and one with only a subject each differ from its opposite.
	return vote.Ballot{Status: vote.Answered, Key: a.Key, Unit: a.Unit + a.Detail + a.Direction, Subject: a.Subject + a.Direction}
}

// Consensus builds the JSON that has each field's commonest value among the
// counted replies, of which chosen is one. Ties go to the chosen reply. Ignored
// paths, and fields that only explain the answer, are left out.
//
// The result may match no reply, and its fields need not fit each other: a total
// may not be the sum of its lines. It is nil if the chosen reply's answer is not
// JSON, or has more than vote.MaxFields values.
func (o Options) Consensus(counted []Reply, chosen Reply) json.RawMessage {
	anchor, ok := o.jsonOf(chosen)
	if !ok {
		return nil
	}
	var documents []gjson.Result
	for _, r := range counted {
		if document, ok := o.jsonOf(r); ok {
			documents = append(documents, document)
		}
	}
	return consensus.Build(documents, anchor, o.json().writer())
}

// jsonOf returns the JSON that a reply's answer was read from, less what does not count.
func (o Options) jsonOf(r Reply) (gjson.Result, bool) {
	v, _, found := o.find(r)
	return gjson.Parse(v.Document), found && v.Document != ""
}

// toolSet returns a key for the set of tools that are called.
func toolSet(calls []parsedCall) string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.name
	}
	slices.Sort(names)
	return bounded(value.Join(slices.Compact(names)))
}

// numberOf returns the number of an answer that is a bare number, a score such as
// 8/10, an object of one number, or the one argument that from=args: names.
func (o Options) numberOf(v value.Value, calls []parsedCall) (float64, bool) {
	switch {
	case o.From.kind == fromArgs && len(calls) == 1 && len(o.From.paths) == 1:
		return o.jsonNumber(o.From.paths[0].in(calls[0].arguments))
	case v.Document != "" && !v.Plain && o.From.kind != fromJSON:
		return o.jsonNumber(gjson.Parse(v.Document))
	case v.Unit != "" && !strings.HasPrefix(v.Unit, "/") || v.Kind != value.Number && v.Kind != value.Formula:
		return 0, false
	}
	numerator, denominator, isFraction := strings.Cut(v.Text, "/")
	x, ok := parseFloat(numerator)
	if isFraction {
		y, _ := parseFloat(denominator)
		if y == 0 {
			return 0, false
		}
		x /= y
	}
	return x, ok
}

// jsonNumber reads a number, alone or as the only member of an object.
func (o Options) jsonNumber(v gjson.Result) (float64, bool) {
	if v.IsObject() {
		members := 0
		for _, member := range v.ForEach {
			if v, members = member, members+1; members > 1 {
				return 0, false
			}
		}
	}
	if v.Type != gjson.Number {
		return 0, false
	}
	return parseFloat(o.json().writer().Value(v))
}

// parseFloat reads only decimals, where strconv would also read "inf" and "0x10".
func parseFloat(s string) (float64, bool) {
	x, err := strconv.ParseFloat(s, 64)
	if _, decimal := canon.ParseDecimal(s); !decimal || err != nil {
		return 0, false
	}
	return x, true
}
