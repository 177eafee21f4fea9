package engine

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// A judgeInput is what a judge is shown. As JSON, no sample can break out of its
// quotes or close a tag.
type judgeInput struct {
	Instructions string            `json:"instructions,omitempty"`
	Question     string            `json:"question,omitempty"`
	EarlierTools []dialect.ToolUse `json:"earlier_tool_calls,omitempty"`
	Candidates   []candidate       `json:"candidates"`
}

type candidate struct {
	Number    int                `json:"number"`
	Text      string             `json:"text"`
	ToolCalls []verdict.ToolCall `json:"tool_calls,omitempty"`
}

// A judge is one more call, which settles what the count could not.
type judge struct {
	*Spec
	calls    *callRunner
	decision *decision
}

// decide calls the judge if the count needs one. If the call cannot be made or
// comes to nothing, the count's own result stands.
func (j judge) decide(ctx context.Context) {
	d, candidates := j.decision, j.candidates()
	if len(candidates) < 2 {
		return
	}
	t := j.target(&d.samples[candidates[0]])
	if t == nil {
		return
	}
	if ctx.Err() != nil {
		d.Stopped = vote.StopTimeout
		return
	}
	text, err := j.input(candidates)
	if err != nil || j.calls.spending.budget.Take(ctx, 1) != nil {
		d.Stopped = vote.StopBudget
		return
	}
	d.judge = j.call(ctx, t, text)
	ruling := &sample{call: d.judge}
	j.calls.read(ruling)
	if d.judged = ruling.finished() && j.apply(ruling, candidates); d.judged {
		d.judge.endSpan("")
		return
	}
	if ruling.reason == reasonTimeout {
		d.Stopped = vote.StopTimeout
	}
	d.judge.endSpan(cmp.Or(ruling.reason, reasonNoAnswer))
}

// candidates lists the samples that the judge is shown, if it is needed.
func (j judge) candidates() []int {
	switch {
	case j.plan.Judge == plan.Group:
		return j.decision.ToGroup()
	case j.decision.Undecided():
		return j.decision.Candidates()
	}
	return nil
}

// apply changes the decision as the judge's reply says, and reports whether it could.
func (j judge) apply(ruling *sample, candidates []int) bool {
	d, text := j.decision, extract.Visible(ruling.Text)
	switch j.plan.Judge {
	case plan.Merge:
		if text == "" {
			return false
		}
		d.winner = ruling
		return true
	case plan.Group:
		groups := groupedSamples(text, candidates)
		result, err := d.Regroup(groups)
		if groups == nil || err != nil {
			return false
		}
		d.Result, d.grouped = result, true
	default:
		number := pickedNumber(text)
		if number < 1 || number > len(candidates) {
			return false
		}
		d.Winner = candidates[number-1]
		d.Agreement = d.shareOf(d.Ballots[d.Winner])
	}
	d.winner = &d.samples[d.Winner]
	return true
}

// target returns the way to the judge's model, or nil if the caller has none.
func (j judge) target(candidate *sample) *target {
	first := j.targets[0]
	model := cmp.Or(j.access.Settings.Judge.Model, first.Name)
	if j.plan.Judge != plan.Merge {
		t, err := j.newTarget(model, "")
		if err != nil {
			return nil
		}
		if model == "" {
			t.Name = candidate.call.Reply.Model // a stored prompt named it, and the judge is not sent that
		}
		return t
	}
	// Only the samples' upstream knows the ids in the request, and only there
	// will the client's next request look for the id of the reply.
	if t, err := j.newTarget(model, j.request.Effort); err == nil && t.sharesUpstream(first) && j.request.CheckPromptEdit(model) == nil {
		return t
	}
	return first
}

// input quotes the candidates, if there is the memory.
func (j judge) input(candidates []int) (string, error) {
	var b judgeInput
	if j.plan.Judge != plan.Merge {
		prompt := j.request.Prompt()
		b.Instructions, b.Question, b.EarlierTools = prompt.System, prompt.Question, prompt.Tools
	}
	size := quotedSize(extract.Reply{Text: b.Instructions}) + quotedSize(extract.Reply{Text: b.Question})
	for number, i := range candidates {
		s := &j.decision.samples[i]
		size += quotedSize(s.Reply)
		b.Candidates = append(b.Candidates, candidate{number + 1, extract.Visible(s.Text), toolCalls(s.Calls)})
	}
	if err := j.calls.claim(size); err != nil {
		return "", err
	}
	text, err := json.Marshal(b)
	return string(text), err
}

// call puts a new question to a judge that picks or groups. One that merges gets
// the caller's own request, so that its reply can stand in for a sample.
func (j judge) call(ctx context.Context, t *target, input string) *call {
	prompts := j.access.Settings.Judge
	request, v := j.request, dialect.Variation{}
	switch j.plan.Judge {
	case plan.Merge:
		v.Instruction = dialect.JoinParagraphs(prompts.MergePrompt, input, j.instruction())
	case plan.Group:
		request = request.Ask(dialect.Prompt{System: prompts.GroupPrompt, Question: input})
	default:
		request = request.Ask(dialect.Prompt{System: prompts.PickPrompt, Question: input})
	}
	place := j.calls.queue.join(t, 1, request.PromptTokens()+dialect.EstimateTokens(len(v.Instruction)), request.MaxOutputTokens)
	c := j.calls.newCall(place, noSample, request, v)
	c.job.Number = len(j.decision.samples)
	j.calls.run(ctx, c)
	j.calls.spending.refund(c, 1)
	if j.plan.Judge == plan.Merge {
		j.calls.adjusted.add("merge")
		j.calls.adjusted.addCall(j.Spec, c)
	}
	return c
}
