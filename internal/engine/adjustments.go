package engine

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/scproxy/scproxy/internal/dialect"
)

// adjustments lists what the proxy changed in a vote's requests. It is safe for concurrent use.
type adjustments struct {
	mu      sync.Mutex
	changes []string
}

// add keeps the list sorted, so that it does not depend on which sample ends first.
func (a *adjustments) add(change string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at, found := slices.BinarySearch(a.changes, change); !found {
		a.changes = slices.Insert(a.changes, at, change)
	}
}

// set notes a count, in place of any earlier one of that name.
func (a *adjustments) set(name string, count int) {
	a.mu.Lock()
	a.changes = slices.DeleteFunc(a.changes, func(change string) bool { return strings.HasPrefix(change, name+"=") })
	a.mu.Unlock()
	a.add(name + "=" + strconv.Itoa(count))
}

func (a *adjustments) list() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.changes)
}

// addCall notes how a call's last attempt differed from the caller's request.
func (a *adjustments) addCall(spec *Spec, c *call) {
	v := c.job.Variation
	effects := spec.request.Effects(v)
	note := func(changed bool, change string) {
		if changed {
			a.add(change)
		}
	}
	for _, name := range v.Drop {
		a.add(name + "=dropped")
	}
	if v.Temperature != "" && spec.request.Sends(v, "temperature") {
		a.add("temperature=" + v.Temperature)
	}
	note(effects.Seed, "seed=varied")
	note(effects.RequestID, "request_id=varied")
	note(effects.CacheControl, "cache_control")
	note(v.Model != "", "model=varied")
	note(spec.plan.Instruct, "instruct")
	note(spec.plan.Vary, "vary")
	note(v.N > 1, "native_n")
	note(v.Usage && spec.request.Sends(v, dialect.StreamOptions), "include_usage")
	for _, name := range spec.uniqueHeaders {
		note(v.IDSuffix != "", strings.ToLower(name)+"=varied")
	}
}
