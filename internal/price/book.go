package price

import (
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
	table *Table
}

// NewBook returns nil if there are no rules and no table.
func NewBook(rules []Rule, table *Table) *Book {
	if len(rules) == 0 && table == nil {
		return nil
	}
	return &Book{rules: rules, table: table}
}

// Lookup returns the price of the first rule that matches the model, whatever
// the service tier, or else the table's.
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
	return b.table.Lookup(model, serviceTier)
}
