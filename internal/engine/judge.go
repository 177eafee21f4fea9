package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// A brief is what a judge is shown. As JSON, no sample can break out of its
// quotes or close a tag.
type brief struct {
	Instructions string      `json:"instructions,omitempty"`
	Question     string      `json:"question,omitempty"`
	Candidates   []candidate `json:"candidates"`
}

type candidate struct {
	Number    int                `json:"number"`
	Text      string             `json:"text"`
	ToolCalls []verdict.ToolCall `json:"tool_calls,omitempty"`
}

// A judge is one more call, which settles what the count could not.
type judge struct {
	*Spec
	calls *callRunner
}

// decide has one more call settle an undecided vote. If it cannot be made or
// comes to nothing, the vote's own result stands.
func (j judge) decide(ctx context.Context, d *decision) {
	candidates := d.Candidates()
	if len(candidates) < 2 {
		return
	}
	l := j.target(&d.samples[candidates[0]])
	if l == nil {
		return
	}
	if ctx.Err() != nil {
		d.Stopped = vote.StopTimeout
		return
	}
	text, err := j.brief(d, candidates)
	if err != nil || j.calls.spending.budget.Take(ctx, 1) != nil {
		d.Stopped = vote.StopBudget
		return
	}
	d.judge = j.call(ctx, l, len(d.Ballots), text)
	ruling := j.calls.sampleOf(d.judge, 0)
	if winner := j.ruledFor(d, &ruling, candidates); winner != nil {
		d.winner, d.judged = winner, true
		d.judge.endSpan("")
		return
	}
	if ruling.reason == reasonTimeout {
		d.Stopped = vote.StopTimeout
	}
	d.judge.endSpan(cmp.Or(ruling.reason, reasonNoAnswer))
}

// ruledFor returns the sample that a judge's reply names or is, or nil.
func (j judge) ruledFor(d *decision, ruling *sample, candidates []int) *sample {
	if !ruling.finished() {
		return nil
	}
	text := extract.Visible(ruling.Text)
	if j.plan.Judge == plan.Merge && text != "" {
		return ruling
	}
	if index := pickedNumber(text) - 1; slices.Contains(candidates, index) {
		return &d.samples[index]
	}
	return nil
}

// target returns the way to the judge's model, or nil if the caller has none.
func (j judge) target(candidate *sample) *target {
	first := j.targets[0]
	model := cmp.Or(j.access.Settings.Judge.Model, first.Name)
	if j.plan.Judge == plan.Pick {
		l, err := j.openTarget(model, "")
		if err == nil && model == "" {
			l.Name = candidate.call.Reply.Model // a stored prompt named it, and the judge is not sent that
		}
		return l
	}
	// Only the samples' upstream knows the ids in the request, and only there
	// will the client's next request look for the id of the reply.
	if l, err := j.openTarget(model, j.request.Effort); err == nil && l.sharesUpstream(first) {
		return l
	}
	return first
}

// brief quotes the candidates, if there is the memory.
func (j judge) brief(d *decision, candidates []int) (string, error) {
	var b brief
	if j.plan.Judge == plan.Pick {
		prompt := j.request.Prompt()
		b.Instructions, b.Question = prompt.System, prompt.Question
	}
	size := quotedSize(extract.Reply{Text: b.Instructions}) + quotedSize(extract.Reply{Text: b.Question})
	for _, i := range candidates {
		s := &d.samples[i]
		size += quotedSize(s.Reply)
		b.Candidates = append(b.Candidates, candidate{i + 1, extract.Visible(s.Text), toolCalls(s.Calls)})
	}
	if err := j.calls.memory.Grow(size); err != nil {
		return "", err
	}
	text, err := json.Marshal(b)
	return string(text), err
}

// call puts a new question to a judge that picks. One that merges gets the
// caller's own request, so that its reply can stand in for a sample.
func (j judge) call(ctx context.Context, l *target, index int, brief string) *call {
	request, v := j.request, dialect.Variation{}
	if j.plan.Judge == plan.Merge {
		v.Instruction = j.instructed(j.access.Settings.Judge.MergePrompt + "\n\n" + brief)
	} else {
		request = request.Ask(dialect.Prompt{System: j.access.Settings.Judge.PickPrompt, Question: brief})
	}
	tokens := request.PromptTokens() + dialect.EstimateTokens(len(v.Instruction)) + request.MaxOutputTokens
	t, _ := j.enqueue(l, 1, tokens, true)
	c := j.calls.newCall(t, index, request, v)
	j.calls.run(ctx, c)
	j.calls.spending.refund(c, 1)
	if j.plan.Judge == plan.Merge {
		j.calls.adjusted.add("merge")
		j.calls.adjusted.addCall(j.Spec, c)
	}
	return c
}
