package dialect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// StreamOptions is the parameter that [Variation.Usage] sets.
const StreamOptions = "stream_options"

// randomSeed asks llama.cpp for a new seed on each call.
const randomSeed = -1

// A Variation is how one call differs from the caller's request. The zero value
// changes nothing.
type Variation struct {
	Model       string
	Temperature string // a JSON number
	// Instruction is added to the request's own instructions.
	Instruction string
	// Hint is added at the end of the prompt, so that calls with different hints
	// still share a cached prefix.
	Hint string
	// SeedOffset is added to the request's seed, if it has one.
	SeedOffset int
	// IDSuffix is added to the body's request_id, if it has one. Some servers
	// refuse two live calls with one id.
	IDSuffix string
	// N, if over 1, asks for that many samples. See [Traits.TakesN].
	N int
	// Usage makes a stream report its usage. See [Traits.HidesUsage].
	Usage bool
	// Cache turns the prompt cache on, where a request has to ask for it.
	Cache bool
	// Drop lists parameters to remove. It overrides the fields above.
	Drop []string

	prewarm bool
}

// Vary returns the body of one call.
func (r *Request) Vary(v Variation) Body {
	var changes []jsonedit.Change
	for _, name := range v.Drop {
		changes = append(changes, jsonedit.Remove(name))
	}
	if v.prewarm {
		changes = append(changes, r.Dialect.Prewarm(r.body, cmp.Or(v.Model, r.Model))...)
	}
	if v.Model != "" {
		changes = append(changes, jsonedit.Set("model", jsonedit.Quote(v.Model)))
	}
	if v.Temperature != "" {
		changes = append(changes, jsonedit.Set("temperature", v.Temperature))
	}
	if v.N > 1 {
		changes = append(changes, jsonedit.Set("n", strconv.Itoa(v.N)))
	}
	return r.body.Edit(slices.Concat(changes, r.varySeed(v), r.varyID(v), r.Dialect.Vary(r.body, v))...)
}

func (r *Request) varySeed(v Variation) (changes []jsonedit.Change) {
	for _, name := range []string{"seed", "random_seed"} {
		if v.SeedOffset == 0 || !r.Sends(v, name) {
			continue
		}
		if seed := gjson.Parse(string(r.Get(name))).Int(); seed != randomSeed {
			changes = append(changes, jsonedit.Set(name, strconv.FormatInt(seed+int64(v.SeedOffset), 10))) // may wrap round
		}
	}
	return changes
}

func (r *Request) varyID(v Variation) []jsonedit.Change {
	const name = "request_id"
	if id := r.Get(name).Text(); id != "" && v.IDSuffix != "" && r.Sends(v, name) {
		return []jsonedit.Change{jsonedit.Set(name, jsonedit.Quote(id+v.IDSuffix))}
	}
	return nil
}

// Effects says which of a variation's conditional changes a call has.
type Effects struct{ Seed, RequestID, CacheControl bool }

// Effects returns the effects of a variation on this request.
func (r *Request) Effects(v Variation) Effects {
	return Effects{r.varySeed(v) != nil, r.varyID(v) != nil, r.Dialect.Vary(r.body, Variation{Cache: v.Cache}) != nil}
}

// Sends reports whether a call with this variation has the parameter.
func (r *Request) Sends(v Variation, name string) bool {
	added := name == "temperature" && v.Temperature != "" || name == StreamOptions && v.Usage
	return (added || r.Has(name)) && !slices.Contains(v.Drop, name)
}

// Prewarm returns the variation whose call only fills the prompt cache for calls
// like v, and whether the model and the API have such a call. Its reply has
// usage, and no sample worth reading.
func (r *Request) Prewarm(v Variation) (Variation, bool) {
	v.prewarm, v.Hint, v.N = true, "", 0
	return v, r.Dialect.Prewarm(r.body, cmp.Or(v.Model, r.Model)) != nil
}
