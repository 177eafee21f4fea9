package price

import (
	"fmt"
	"os"
	"slices"

	"github.com/tidwall/match"
)

// Rule prices the models that match a pattern, in which * and ? are wildcards.
type Rule struct {
	Match string
	Price Price
}

// Book joins configured rules with a table. It never changes. A nil Book prices nothing.
type Book struct {
	rules []Rule
	table table
}

// NewBook reads the table at the path, unless that is empty. With no rules and no table, the Book is nil.
func NewBook(rules []Rule, tablePath string) (*Book, error) {
	if tablePath == "" && len(rules) == 0 {
		return nil, nil
	}
	b := &Book{rules: rules}
	if tablePath == "" {
		return b, nil
	}
	data, err := os.ReadFile(tablePath)
	if err != nil {
		return nil, err
	}
	if err := b.table.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", tablePath, err)
	}
	return b, nil
}

// Lookup returns the price of the first rule that matches the model, whatever
// the service tier, or else the table's at that tier, such as "flex" or "priority".
//
// A request for an alias is answered by a dated snapshot, so a rule for the
// alias covers its snapshots too, unless another rule names the date.
func (b *Book) Lookup(model, serviceTier string) (Price, bool) {
	if b == nil {
		return Price{}, false
	}
	alias := withoutDate(model)
	i := slices.IndexFunc(b.rules, func(r Rule) bool { return match.Match(model, r.Match) })
	if i < 0 || match.Match(alias, b.rules[i].Match) {
		i = slices.IndexFunc(b.rules, func(r Rule) bool { return match.Match(alias, r.Match) })
	}
	if i >= 0 {
		return b.rules[i].Price, true
	}
	prices := b.table.find(model)
	return prices.at(serviceTier), prices != nil
}
