package price

import (
	"fmt"
	"math"
)

// maxDollars keeps every amount and rate well inside an int64.
const maxDollars = 1e9

// USD is an amount in nanodollars.
type USD int64

// FromDollars rounds to the nearest nanodollar. It refuses what is negative, not a number or over a billion.
func FromDollars(dollars float64) (USD, error) {
	if dollars >= 0 && dollars <= maxDollars {
		return USD(math.Round(dollars * 1e9)), nil
	}
	return 0, fmt.Errorf("must be from 0 to %d dollars, not %v", int64(maxDollars), dollars)
}

// Dollars returns the amount for display. Add amounts as USD, which is exact.
func (u USD) Dollars() float64 { return float64(u) / 1e9 }
