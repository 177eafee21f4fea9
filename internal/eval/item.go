package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval/dataset"
)

// VoteTemperature is what the proxy gives the later samples of a request that asks for 0.
const VoteTemperature = "0.7"

// Setup is everything, besides the request, that shapes a sample. Saved
// samples are reused only under an equal Setup.
type Setup struct {
	Upstream string
	Model    string
	// Changes are what the header's options and the config change in a request.
	Changes dialect.Variation
}

// sampling spells out the options that change a request. It is part of a key, so the spelling must never change.
func (s Setup) sampling() (text string) {
	if s.Changes.Temperature != "" && !s.dropsTemperature() {
		text += "temperature=" + s.Changes.Temperature + "\n"
	}
	if s.Changes.Instruction != "" {
		text += "instruct=" + s.Changes.Instruction + "\n"
	}
	return text
}

func (s Setup) dropsTemperature() bool { return slices.Contains(s.Changes.Drop, "temperature") }

// key names a question's samples. It is stored, so it must never change.
func (s Setup) key(q dataset.Question, sampling string) string {
	parts := []string{s.Upstream, s.Model, string(q.Request.API), sampling, q.System, q.Text}
	if !q.Bare {
		parts = append(parts, canonicalMembers(q.Request.Body)...)
	}
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// canonicalMembers lists a body's members in a form that survives being saved by another
// program. It keeps the order inside them, since that of a schema's properties changes the reply.
func canonicalMembers(body string) (members []string) {
	for name, value := range gjson.Parse(body).ForEach {
		members = append(members, name.Str+":"+jsonString.ReplaceAllStringFunc(value.Raw, func(text string) string {
			return strconv.QuoteToASCII(gjson.Parse(text).Str)
		}))
	}
	slices.Sort(members)
	return members
}

// A Call asks for one sample of a question.
type Call struct {
	dataset.Question
	// Index numbers the calls that are otherwise alike. A request's seed is raised by it.
	Index int
	// Baseline asks for the request as the app sends it, without the header's options.
	Baseline bool
	// Warm asks for [VoteTemperature] in place of the request's own.
	Warm bool
}

// A batch is samples of one question that are all drawn the same way.
type batch struct {
	key     string
	call    Call
	samples []*Sample // nil where one is yet to be drawn
}

// An item is a question with its samples.
type item struct {
	dataset.Question
	gold gold
	// A vote takes its samples from pool. If the request asks for temperature 0, the
	// vote's first sample keeps that, and comes from first. Otherwise first is empty.
	first, pool *batch
	// baseline is one of those two, unless the header's options change the request.
	baseline *batch
	failed   bool // guarded by the collector's mutex
}

// plan sets up the item's batches. To measure stability, each score needs two separate votes.
func (it *item) plan(s Setup, samples int, stability bool) {
	newBatch := func(sampling string, size int, c Call) *batch {
		c.Question = it.Question
		return &batch{s.key(it.Question, sampling), c, make([]*Sample, size)}
	}
	votes := 1
	if stability {
		votes = 2
	}
	it.first, it.pool = &batch{}, newBatch(s.sampling(), samples, Call{})
	it.baseline = it.pool
	if it.Greedy && s.Changes.Temperature == "" && !s.dropsTemperature() {
		it.first = newBatch(s.sampling(), votes, Call{})
		it.pool = newBatch("temperature="+VoteTemperature+"\n"+s.sampling(), samples-votes, Call{Warm: true})
		it.baseline = it.first
	}
	if s.sampling() != "" {
		if !stability && it.gold.missing() {
			votes = 0 // there is nothing to score it against
		}
		it.baseline = newBatch("", votes, Call{Baseline: true})
	}
}

func (it *item) batches() []*batch {
	if it.baseline.call.Baseline {
		return []*batch{it.first, it.pool, it.baseline}
	}
	return []*batch{it.first, it.pool}
}

// progress counts the item's samples, and those of them that are yet to be drawn.
func (it *item) progress() (total, missing int) {
	for _, b := range it.batches() {
		total += len(b.samples)
		for _, s := range b.samples {
			if s == nil {
				missing++
			}
		}
	}
	return total, missing
}

func (it *item) incomplete() bool {
	_, missing := it.progress()
	return missing > 0
}

// distinct checks the gold answers and merges rows that ask the same thing,
// which would otherwise be paid for twice and count as independent evidence.
func distinct(questions []dataset.Question, options extract.Options) ([]*item, error) {
	var items []*item
	seen := make(map[string]*item, len(questions))
	for _, q := range questions {
		g, err := readGold(q, options)
		if err != nil {
			return nil, dataset.LineError(q.Line, "%v", err)
		}
		key := Setup{}.key(q, "")
		switch first := seen[key]; {
		case first == nil:
			seen[key] = &item{Question: q, gold: g}
			items = append(items, seen[key])
		case first.gold.missing():
			first.Gold, first.gold = q.Gold, g
		case !g.missing() && !slices.Equal(q.Gold, first.Gold) && !slices.ContainsFunc(g.answers, first.gold.acceptsAnswer):
			return nil, dataset.LineError(q.Line, "this repeats the question on line %d, but its answer is %.60q, not %.60q", first.Line, q.Gold[0], first.Gold[0])
		}
	}
	return items, nil
}

// graded counts the items that have a gold answer.
func graded(items []*item) int {
	n := 0
	for _, it := range items {
		if !it.gold.missing() {
			n++
		}
	}
	return n
}
