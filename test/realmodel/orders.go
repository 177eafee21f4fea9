package main

import (
	"fmt"
	"math/rand/v2"
)

type order struct {
	Name     string `json:"name"`
	City     string `json:"city"`
	Quantity int    `json:"quantity"`
}

// Each wording takes a name, a city, a quantity, a product and another number.
var wordings = []string{
	"%[1]s in %[2]s ordered %[3]d %[4]s at $%[5]d each.",
	"Send %[3]d %[4]s to %[1]s, flat %[5]d, %[2]s.",
	"Order %[5]d: %[3]d %[4]s for %[1]s (%[2]s).",
	"Hi, this is %[1]s from %[2]s. I need %[3]d %[4]s within %[5]d days.",
	"%[2]s customer %[1]s wants %[3]d %[4]s, not %[5]d.",
	"For $%[5]d we sold %[3]d %[4]s to %[1]s of %[2]s.",
}

func newOrder(rng *rand.Rand) row[order] {
	o := order{
		Name:     pick(rng, "Anna", "Omar", "Priya", "Lucas", "Mei", "Tom", "Ingrid", "Kofi", "Elena", "Hugo"),
		City:     pick(rng, "Oslo", "Lima", "Cairo", "Leeds", "Osaka", "Denver", "Porto", "Delhi", "Lyon", "Perth"),
		Quantity: 2 + rng.IntN(18),
	}
	product := pick(rng, "lamps", "chairs", "mugs", "towels", "cables", "rugs")
	other := 20 + rng.IntN(70)
	text := fmt.Sprintf(pick(rng, wordings...), o.Name, o.City, o.Quantity, product, other)
	return row[order]{text, o}
}
