package upstream

import (
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/scproxy/scproxy/internal/dialect"
)

const (
	maxQuirks = 1 << 14
	// maxChoices is the largest n that OpenAI takes.
	maxChoices = 128
	// quirkLife lets the proxy notice that a deployment has changed.
	quirkLife = time.Hour
)

// learnable are the parameters that may be dropped because a server says so.
var learnable = slices.Concat(samplingParameters, []string{"min_p", "repetition_penalty", "seed", "random_seed", "stop", dialect.StreamOptions})

var (
	saysUnsupported = regexp.MustCompile(`(?i)unsupported|not support|deprecated|incompatible|not (allowed|permitted)|unknown (parameter|field|name)|unrecognized|only \S+ is allowed|cannot both|may only be set`)
	saysOutOfRange  = regexp.MustCompile(`(?i)(above|below)[ _](max|min)|between|range|invalid_type|too (large|small|high|low|many|long)|more than|at most|up to \d`)
	parameterName   = regexp.MustCompile(`[a-z_]+`)
)

// Quirks remembers what models have turned out to refuse. It learns for each
// caller apart, so that one caller's mistake changes nobody else's requests.
type Quirks struct {
	seed  maphash.Seed
	known *lru.Cache[uint64, quirk]
}

type quirk struct {
	refused []string
	maxN    int // 0 if no bound is known
	expires time.Time
}

// NewQuirks returns an empty memory.
func NewQuirks() *Quirks {
	known, _ := lru.New[uint64, quirk](maxQuirks) // fails only for a size under 1
	return &Quirks{maphash.MakeSeed(), known}
}

// A Model is one model as one caller's request would run it.
type Model struct {
	Link                          *Link
	Name, Effort, Version, Caller string
}

// key includes the path, because that is where Azure names a deployment.
func (q *Quirks) key(m Model, topic string) uint64 {
	u := m.Link.Request.URL
	return maphash.Comparable(q.seed, [...]string{u.Host, u.Path, m.Name, m.Effort, m.Version, m.Caller, topic})
}

func (q *Quirks) recall(m Model, topic string) quirk {
	if k, ok := q.known.Get(q.key(m, topic)); ok && time.Now().Before(k.expires) {
		return k
	}
	return quirk{}
}

func (q *Quirks) learn(m Model, topic string, k quirk) {
	k.expires = time.Now().Add(quirkLife)
	q.known.Add(q.key(m, topic), k)
}

// Refused returns the parameters of a call that the model is known to refuse.
func (q *Quirks) Refused(m Model, request *dialect.Request, v dialect.Variation) []string {
	sent := learnableIn(request, v)
	if sent == nil {
		return nil
	}
	refused := slices.DeleteFunc(slices.Clone(refusedByTable(m.Name, m.Effort)), func(name string) bool { return !slices.Contains(sent, name) })
	// What is learned after some parameters were dropped is kept under those that were left.
	for dropped := v.Drop; ; {
		v.Drop = slices.Concat(dropped, refused)
		learned := q.recall(m, strings.Join(learnableIn(request, v), " ")).refused
		if learned == nil {
			return refused
		}
		refused = append(refused, learned...)
	}
}

// LearnRefused notes that a call worked only without some of its parameters. That
// holds for calls with the same parameters, since a model may refuse only a pair.
func (q *Quirks) LearnRefused(m Model, request *dialect.Request, v dialect.Variation, refused []string) {
	if len(refused) > 0 {
		q.learn(m, strings.Join(learnableIn(request, v), " "), quirk{refused: slices.Clone(refused)})
	}
}

func learnableIn(request *dialect.Request, v dialect.Variation) (sent []string) {
	for _, name := range learnable {
		if request.Sends(v, name) {
			sent = append(sent, name)
		}
	}
	return sent
}

// TakesN reports whether it is worth asking the model for n samples in one call.
func (q *Quirks) TakesN(m Model, n int) bool {
	return m.Link.uses(m.Link.Endpoint.NativeN, openAIHost) && n <= cmp.Or(q.recall(m, "n").maxN, maxChoices)
}

// LearnMaxN notes that the model gives at most so many samples in one call.
func (q *Quirks) LearnMaxN(m Model, most int) { q.learn(m, "n", quirk{maxN: most}) }

// TakesStreamOptions reports whether it is worth asking an unvoted stream for its usage.
func (q *Quirks) TakesStreamOptions(m Model) bool { return q.recall(m, "unvoted").refused == nil }

// LearnNoStreamOptions notes that an unvoted stream worked only as it came.
func (q *Quirks) LearnNoStreamOptions(m Model) {
	q.learn(m, "unvoted", quirk{refused: []string{dialect.StreamOptions}})
}

// blamed returns the parameters, of those sent, that a rejection says the model
// does not take at all. A value out of range is the caller's to fix.
func blamed(problem *dialect.Problem, sent func(string) bool) []string {
	text := problem.Code + " " + problem.Message
	if !saysUnsupported.MatchString(text) || saysOutOfRange.MatchString(text) {
		return nil
	}
	named := []string{problem.Param}
	if problem.Param == "" {
		named = parameterName.FindAllString(strings.ToLower(problem.Message), 200)
	}
	if slices.Contains(named, "logprobs") || slices.Contains(named, "top_logprobs") {
		named = append(named, "logprobs", "top_logprobs") // neither works without the other
	}
	refused := slices.DeleteFunc(slices.Clone(learnable), func(name string) bool {
		return !slices.Contains(named, name) || !sent(name)
	})
	if len(refused) > 1 && strings.Contains(problem.Message, "both") {
		return refused[1:] // either may stay, and temperature matters most to a vote
	}
	return refused
}
