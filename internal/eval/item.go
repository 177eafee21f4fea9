package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/engine"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/price"
)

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
		members = append(members, name.Str+":"+api.JSONString.ReplaceAllStringFunc(value.Raw, func(text string) string {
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
	// Warm asks for [engine.DefaultTemperature] in place of the request's own.
	Warm bool
}

// A batch is samples of one question that are all drawn the same way.
type batch struct {
	key     string
	call    Call
	samples []*Sample
}

// An item is a question with its samples, and later with what they show.
type item struct {
	dataset.Question
	gold gold
	// stability scores a vote by whether a second one, on other samples, repeats its answer.
	stability bool
	failed    atomic.Bool // one of its calls did, in this run

	samples []*Sample // nil where one is yet to be drawn; the lists below are parts of it
	batches []batch
	// Votes are held on voters, which is first and then pool. If the request asks for temperature 0,
	// a vote's first sample keeps that, and comes from first. Otherwise first is empty.
	voters, first, pool []*Sample
	// baseline is first or pool, unless the header's options change the request.
	baseline []*Sample
	key      string // the pool's

	// fields lists, sorted, the paths that the gold answer or any sample fills, and goldFields those that
	// the gold answer fills. Both are empty for a plain gold answer.
	fields, goldFields []string
	orderings          [][]*Sample // of the pool, the same for every way of voting
	noVote             figures     // those of the baseline
	result             result
}

// plan divides the item's samples into batches. To measure stability, each score needs two separate votes.
func (it *item) plan(s Setup, samples int, stability bool) {
	votes := 1
	if stability {
		votes = 2
	}
	it.stability = stability
	it.samples = make([]*Sample, 0, samples+votes) // room for a baseline too, so that the parts never move
	addBatch := func(sampling string, size int, c Call) []*Sample {
		start := len(it.samples)
		c.Question, it.samples = it.Question, it.samples[:start+size]
		it.batches = append(it.batches, batch{s.key(it.Question, sampling), c, it.samples[start:]})
		return it.samples[start:]
	}
	if it.Greedy && s.Changes.Temperature == "" && !s.dropsTemperature() {
		it.first = addBatch(s.sampling(), votes, Call{})
		it.pool = addBatch("temperature="+engine.DefaultTemperature+"\n"+s.sampling(), samples-votes, Call{Warm: true})
		it.baseline = it.first
	} else {
		it.pool = addBatch(s.sampling(), samples, Call{})
		it.baseline = it.pool
	}
	it.voters, it.key = it.samples, it.batches[len(it.batches)-1].key
	if s.sampling() != "" {
		if !stability && !it.graded() {
			votes = 0 // there is nothing to score it against
		}
		it.baseline = addBatch("", votes, Call{Baseline: true})
	}
}

func (it *item) graded() bool { return len(it.Gold) > 0 }

// neverRight reports whether the item has a gold answer that no voter gave.
func (it *item) neverRight() bool {
	return it.graded() && !slices.ContainsFunc(it.voters, func(s *Sample) bool { return s.right })
}

// score compares every sample with the gold answer, prices those that were saved without a cost, and holds a vote of them all.
func (it *item) score(options extract.Options, p *price.Price) {
	for _, s := range it.samples {
		s.read(options)
		s.right = it.gold.accepts(s)
		if s.Cost == nil && p != nil && s.InputTokens+s.OutputTokens > 0 {
			s.Cost = new(p.Cost(price.Tokens{Input: int64(s.InputTokens), Output: int64(s.OutputTokens)}).Dollars())
		}
	}
	it.fields, it.goldFields = scoreFields(it.gold, it.samples)
	it.noVote = single(it.baseline, it.stability)
	it.result = resultOf(it)
}

// progress counts the items' samples, and those of them that are yet to be drawn.
func progress(items []*item) (total, missing int) {
	for _, it := range items {
		total += len(it.samples)
		missing += countIf(it.samples, func(s *Sample) bool { return s == nil })
	}
	return total, missing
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
		case !first.graded():
			first.Gold, first.gold = q.Gold, g
		case len(q.Gold) > 0 && !slices.Equal(q.Gold, first.Gold) && !slices.ContainsFunc(g.answers, first.gold.acceptsAnswer):
			return nil, dataset.LineError(q.Line, "this repeats the question on line %d, but its answer is %.60q, not %.60q", first.Line, q.Gold[0], first.Gold[0])
		}
	}
	return items, nil
}
