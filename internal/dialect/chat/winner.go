package chat

import (
	"math"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// eventOffsets has the offsets of the events that a winner's edits depend on.
type eventOffsets struct {
	firstUsageOnly int  // the first chunk with usage and no choices, or none
	lastUsage      int  // or none
	usageHasChoice bool // that chunk has choices too
	lastEmpty      int  // the last chunk with neither usage nor choices
}

// none is the offset of an event that a stream does not have. It is past them all.
const none = math.MaxInt

func (m *eventOffsets) note(chunk jsonedit.Object, offset int) {
	hasUsage, hasChoices := chunk.Get("usage").IsObject(), chunk.Get("choices").HasElements()
	switch {
	case hasUsage && hasChoices:
		m.lastUsage, m.usageHasChoice = offset, true
	case hasUsage:
		m.firstUsageOnly, m.lastUsage, m.usageHasChoice = min(m.firstUsageOnly, offset), offset, false
	case !hasChoices && isChunk(chunk):
		m.lastEmpty = offset
	}
}

// isChunk tells a chunk from the pings that some gateways put between them.
func isChunk(o jsonedit.Object) bool { return o.Get("choices").IsArray() || o.Get("usage").IsObject() }

func (d *decoder) EditWhole(body jsonedit.Object, w dialect.Winner) []jsonedit.Change {
	changes := w.Changes()
	if len(d.indexes) > 1 {
		choices, _ := d.onlyChoice(body, d.indexes[w.Sample])
		changes = append(changes, choices)
	}
	return changes
}

// onlyChoice returns the change that leaves one choice in a completion or chunk,
// renumbered as the first, and whether that choice was there.
func (d *decoder) onlyChoice(completion jsonedit.Object, winner int) (_ jsonedit.Change, found bool) {
	choices := dialect.Body{"["}
	for index, choice := range completion.Get("choices").Elements() {
		if d.reply.Streamed {
			index = indexOr(choice.Get("index"), index)
		}
		if index != winner {
			continue
		}
		if found {
			choices = append(choices, ",")
		}
		choices, found = append(choices, choice.Edit(jsonedit.Set("index", "0"))...), true
	}
	return jsonedit.Change{Name: "choices", Value: append(choices, "]")}, found
}

// EditStream keeps the winner's choice alone, puts the usage in the last chunk
// that reports any, and the verdict in the last chunk that the client gets.
func (d *decoder) EditStream(w dialect.Winner) (int, func(sse.Event) (dialect.Body, bool)) {
	winner, several := d.indexes[w.Sample], len(d.indexes) > 1
	// A client that did not ask for usage gets a chunk without choices only if it would have anyway.
	keepUsageChunk := !w.HideUsage && (!d.usageHasChoice || !d.request.HidesUsage)
	verdictAt := max(d.choices[winner].lastChunk, d.lastEmpty)
	if keepUsageChunk && d.lastUsage != none {
		verdictAt = max(verdictAt, d.lastUsage)
	}
	from := min(verdictAt, d.firstUsageOnly, d.lastUsage)
	if several {
		from = 0
	}
	var chunk jsonedit.Object
	var ended bool
	return from, func(e sse.Event) (dialect.Body, bool) {
		if ended = ended || e.Data == endOfStream; ended || chunk.Parse(e.Data) != nil || !isChunk(chunk) {
			return nil, true
		}
		var changes []jsonedit.Change
		hadChoices := chunk.Get("choices").HasElements()
		hasWinner := hadChoices
		if hadChoices && several {
			changes = make([]jsonedit.Change, 1, 3)
			changes[0], hasWinner = d.onlyChoice(chunk, winner)
		}
		isEmpty := !hadChoices && !chunk.Get("usage").IsObject()
		if !hasWinner && !isEmpty && (e.Start != d.lastUsage || !keepUsageChunk) {
			return nil, false
		}
		if e.Start == d.lastUsage && w.Usage != "" {
			changes = append(changes, jsonedit.Set("usage", string(w.Usage)))
		}
		if e.Start == verdictAt {
			changes = append(changes, jsonedit.Set(dialect.VerdictKey, w.Verdict))
		}
		if changes == nil {
			return nil, true
		}
		return chunk.Edit(changes...), true
	}
}
