package price

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A table holds the prices of a file in the format of LiteLLM's model_prices_and_context_window.json.
type table struct {
	models map[string]tierPrices // by key, and by key in lower case
	// unprefixed has "provider/model" under "model". The value is nil if the providers' prices differ.
	unprefixed map[string]tierPrices
}

// parse fills the table. An error names the line or the key at fault.
func (t *table) parse(data []byte) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	var entries map[string]json.RawMessage
	err = json.Unmarshal(data, &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), err)
	} else if err != nil {
		return errors.New("line 1: the file must be a JSON object with a key for each model")
	}
	delete(entries, "sample_spec") // It describes the format.

	t.models, t.unprefixed = map[string]tierPrices{}, map[string]tierPrices{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		prices, err := parseEntry(resolveAlias(entries, name))
		if err != nil {
			return fmt.Errorf("model %q: %w", name, err)
		}
		if prices != nil {
			t.add(name, prices)
		}
	}
	if len(t.models) == 0 {
		return errors.New("no model has both input_cost_per_token and output_cost_per_token")
	}
	return nil
}

// resolveAlias returns the entry that the named one is an alias of, or else the named one.
func resolveAlias(entries map[string]json.RawMessage, name string) json.RawMessage {
	var alias struct {
		Of string `json:"alias_of"`
	}
	if json.Unmarshal(entries[name], &alias) == nil && alias.Of != "" && entries[alias.Of] != nil {
		return entries[alias.Of]
	}
	return entries[name]
}

func (t *table) add(name string, prices tierPrices) {
	t.models[name] = prices
	name = strings.ToLower(name)
	if t.models[name] == nil {
		t.models[name] = prices
	}
	if _, model, ok := strings.Cut(name, "/"); ok {
		// That a model is free at one provider, such as Ollama, says nothing about the others.
		if other, seen := t.unprefixed[model]; prices.isFree() || seen && !prices.equal(other) {
			prices = nil
		}
		t.unprefixed[model] = prices
	}
}

// find tries a model's name, and then ever shorter forms of it. If the table lists
// the model only under providers' prefixes, it is priced if they all agree.
func (t *table) find(model string) tierPrices {
	if prices := t.models[model]; prices != nil {
		return prices
	}
	names := shorterNames(strings.ToLower(model))
	for _, index := range []map[string]tierPrices{t.models, t.unprefixed} {
		for _, name := range names {
			if prices := index[name]; prices != nil {
				return prices
			}
		}
	}
	return nil
}

// maxPrefixes allows for names such as "openrouter/openai/gpt-4o".
const maxPrefixes = 3

// shorterNames returns the name with and without its date, and then the same after each provider prefix.
func shorterNames(name string) []string {
	if parts := strings.SplitN(name, ":", 3); len(parts) == 3 && parts[0] == "ft" {
		name = "ft:" + parts[1] // A fine-tuned model is listed without its owner and id.
	}
	var names []string
	for more := true; more && len(names) <= 2*maxPrefixes; _, name, more = strings.Cut(name, "/") {
		names = append(names, name, withoutDate(name))
	}
	return names
}

var snapshotDate = regexp.MustCompile(`^[-@]20\d\d-?[01]\d-?[0-3]\d$`)

func withoutDate(model string) string {
	for _, length := range []int{len("-2006-01-02"), len("-20060102")} {
		if cut := len(model) - length; cut > 0 && snapshotDate.MatchString(model[cut:]) {
			return model[:cut]
		}
	}
	return model
}
