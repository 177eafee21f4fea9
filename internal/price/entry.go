package price

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const standardTier = ""

// maxConditions bounds an entry, which has rates for every pair of a tier and a threshold. Real ones have about ten.
const maxConditions = 64

// tierPrices holds one model's price at each service tier.
type tierPrices map[string]Price

// at gives a tier that has no rates the standard ones.
func (p tierPrices) at(serviceTier string) Price {
	if price, ok := p[strings.ToLower(serviceTier)]; ok {
		return price
	}
	return p[standardTier]
}

func (p tierPrices) isFree() bool { return p[standardTier].bands[0].rates == rates{} }

func (p tierPrices) equal(other tierPrices) bool {
	return maps.EqualFunc(p, other, func(a, b Price) bool { return slices.Equal(a.bands, b.bands) })
}

// condition says when rates apply: at a service tier, to input of more tokens than the threshold.
type condition struct {
	tier      string
	threshold int64
}

// entry holds the rates that a table states for one model.
type entry map[condition]statedRates

// rateKey matches the key of a rate. Its groups are the kind of token, a long
// cache's lifetime, the threshold in thousands of tokens, and the service tier.
var rateKey = regexp.MustCompile(`^(input_cost_per_token|output_cost_per_token|cache_read_input_token_cost|` +
	`cache_creation_input_token_cost(_above_\d+hr)?)(?:_above_(\d{1,9})k_tokens)?(?:_([a-z]+))?$`)

var kindOfKey = map[string]tokenKind{
	"input_cost_per_token":            input,
	"output_cost_per_token":           output,
	"cache_read_input_token_cost":     cachedInput,
	"cache_creation_input_token_cost": cacheWrite,
}

// parseEntry returns nil for a model that is not priced by its input and output tokens.
func parseEntry(data json.RawMessage) (tierPrices, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return nil, errors.New("must be an object, with keys such as input_cost_per_token")
	}
	e := entry{}
	if err := e.addRates(fields, 0); err != nil {
		return nil, err
	}
	if ranges := fields["tiered_pricing"]; ranges != nil {
		if err := e.addRanges(ranges); err != nil {
			return nil, fmt.Errorf("tiered_pricing: %w", err)
		}
	}
	if len(e) > maxConditions {
		return nil, fmt.Errorf("has rates for more than %d tiers and thresholds", maxConditions)
	}
	_, hasInput := e[condition{}][input]
	_, hasOutput := e[condition{}][output]
	if !hasInput || !hasOutput {
		return nil, nil
	}
	prices := tierPrices{}
	for when := range e {
		prices[when.tier] = e.price(when.tier)
	}
	return prices, nil
}

// addRates reads the fields that are rates. Those that name no threshold apply above the given one.
func (e entry) addRates(fields map[string]json.RawMessage, threshold int64) error {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		parts := rateKey.FindStringSubmatch(key)
		if parts == nil || string(fields[key]) == "null" {
			continue
		}
		perToken, parseErr := strconv.ParseFloat(string(fields[key]), 64)
		rate, err := FromDollars(perToken * million)
		if parseErr != nil || err != nil {
			return fmt.Errorf("%s must be a number of dollars from 0 to %d, not %.40s", key, int64(maxDollars/million), fields[key])
		}
		kind, when := kindOfKey[parts[1]], condition{parts[4], threshold}
		if parts[2] != "" {
			kind = cacheWriteLong
		}
		if thousands, err := strconv.ParseInt(parts[3], 10, 64); err == nil {
			when.threshold = thousands * 1000
		}
		if e[when] == nil {
			e[when] = statedRates{}
		}
		e[when][kind] = max(e[when][kind], rate) // Of two rates for the same tokens, the higher cannot overspend.
	}
	return nil
}

// addRanges reads the other way to give thresholds: a list of rates, each with a range of input tokens.
func (e entry) addRanges(data json.RawMessage) error {
	var rows []map[string]json.RawMessage
	if json.Unmarshal(data, &rows) != nil {
		return errors.New("must be a list of objects")
	}
	for _, fields := range rows {
		if fields["range"] == nil {
			continue // The row prices something other than tokens.
		}
		var bounds [2]float64
		if json.Unmarshal(fields["range"], &bounds) != nil || bounds[0] < 0 || bounds[0] > math.MaxInt32 {
			return fmt.Errorf("range must be two counts of tokens, not %.40s", fields["range"])
		}
		if err := e.addRates(fields, int64(bounds[0])); err != nil {
			return err
		}
	}
	return nil
}

// price fills in the rates that the entry leaves out, so that a tier's discount
// and a long prompt's surcharge both apply where the table gives only each alone.
func (e entry) price(tier string) (p Price) {
	thresholds := map[int64]bool{}
	for when := range e {
		thresholds[when.threshold] = true
	}
	standard := e[condition{}].complete()
	own := standard
	for _, threshold := range slices.Sorted(maps.Keys(thresholds)) {
		next := e[condition{standardTier, threshold}].completeFrom(standard)
		for kind := range own { // The tier keeps its ratio to the standard rates.
			own[kind] = scale(next[kind], own[kind], standard[kind])
		}
		standard, own = next, e[condition{tier, threshold}].completeFrom(own)
		p.bands = append(p.bands, band{threshold, own})
	}
	return p
}

// completeFrom takes unstated rates from base. Those of the cache keep their ratio to input.
func (s statedRates) completeFrom(base rates) rates {
	r := base
	if stated, ok := s[input]; ok {
		for kind := cachedInput; kind < kindCount; kind++ {
			r[kind] = scale(base[kind], stated, base[input])
		}
	}
	s.override(&r)
	return r
}

// scale changes a rate in the ratio to/from. If from is free, there is no ratio, and it takes the higher of rate and to.
func scale(rate, to, from USD) USD {
	switch from {
	case to:
		return rate
	case 0:
		return max(rate, to)
	}
	return USD(min(math.Round(float64(rate)*float64(to)/float64(from)), maxDollars*1e9))
}
