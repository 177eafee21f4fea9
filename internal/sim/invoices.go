package sim

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

const (
	invoiceFormat = "Extract this invoice as JSON, with vendor, number, date, items, total and a one-line summary.\n\n" +
		"Invoice INV-%d from %s to %s, issued 2026-%02d-%02d\n%sSubtotal $%d, delivery $%d, total due $%d"
	invoicePattern = `Invoice INV-(\d{1,6}) from (.+?) to (.+?), issued (\d{4})-(\d\d)-(\d\d)\n((?:.+\n)+?)Subtotal \$(\d{1,9}), delivery \$(\d{1,9})`
	itemFormat     = "%d x %s at $%d\n"
)

var itemPattern = regexp.MustCompile(`(\d{1,6}) x (.+) at \$`)

type invoice struct {
	Vendor  string        `json:"vendor"`
	Number  string        `json:"number"`
	Date    string        `json:"date"`
	Items   []invoiceItem `json:"items"`
	Total   int           `json:"total"`
	Summary string        `json:"summary,omitempty"`
}

type invoiceItem struct {
	Name string `json:"name"`
	Qty  int    `json:"qty"`
}

func (in invoice) String() string {
	text, _ := json.Marshal(in) // strings and integers always encode
	return string(text)
}

func invoiceProblem(rng *rand.Rand, _ int) Problem {
	number, month, day, delivery := 1000+rng.IntN(9000), 1+rng.IntN(6), 7+rng.IntN(6), 5+rng.IntN(40)
	gold := invoice{
		Vendor: pick(rng, "Alder Supplies", "Birch Trading", "Cedar Works", "Elm Wholesale"),
		Number: fmt.Sprint("INV-", number), Date: fmt.Sprintf("2026-%02d-%02d", month, day),
	}
	var lines strings.Builder
	for _, name := range []string{pick(rng, "desk", "chair", "shelf"), pick(rng, "lamp", "cable", "monitor")} {
		qty, price := 2+rng.IntN(8), 10+rng.IntN(190)
		fmt.Fprintf(&lines, itemFormat, qty, name, price)
		gold.Items, gold.Total = append(gold.Items, invoiceItem{name, qty}), gold.Total+qty*price
	}
	subtotal := gold.Total
	gold.Total += delivery
	customer := pick(rng, "Harbour Cafe", "Meadow School", "Riverside Clinic")
	return Problem{fmt.Sprintf(invoiceFormat, number, gold.Vendor, customer, month, day, &lines, subtotal, delivery, gold.Total), gold.String()}
}

func extractInvoice(a attempt, m []string) Reply {
	number, vendor, customer, year, month, day, lines, subtotal, delivery := m[1], m[2], m[3], m[4], m[5], m[6], m[7], atoi(m[8]), atoi(m[9])
	in := invoice{Vendor: vendor, Number: "INV-" + number, Date: year + "-" + month + "-" + day, Total: subtotal + delivery}
	if a.part("vendor") != noMistake {
		in.Vendor = customer
	}
	if s := a.part("number"); s != noMistake {
		in.Number = fmt.Sprint("INV-", atoi(number)+int(s))
	}
	if a.part("date") != noMistake {
		in.Date = year + "-" + day + "-" + month
	}
	if s := a.part("total"); s != noMistake {
		in.Total = subtotal + 100*(int(s)/2)
	}
	for _, item := range itemPattern.FindAllStringSubmatch(lines, -1) {
		in.Items = append(in.Items, invoiceItem{item[2], atoi(item[1]) + int(a.part(item[0]))})
	}
	in.Summary = fmt.Sprintf("%s %s %s, %s.", a.pick("Invoice", "Bill", "A bill", "An invoice", "Charges", "Request for payment"),
		a.pick("for", "covering", "listing", "relating to"),
		a.pick("office equipment", "furniture and fittings", "goods supplied", "a small order", "workplace items", "assorted supplies"),
		a.pick("delivery included", "with delivery", "plus shipping", "now due", "awaiting payment", "delivered to the customer"))
	return Reply{Text: in.String()}
}
