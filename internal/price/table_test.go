package price

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const samplePath = "testdata/prices.json"

func newBook(t *testing.T, rules []Rule, tablePath string) *Book {
	t.Helper()
	book, err := NewBook(rules, tablePath)
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func sampleFile(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const unpriced = -1

func wantInputRates(t *testing.T, book *Book, rates map[string]float64) {
	t.Helper()
	for model, want := range rates {
		got := float64(unpriced)
		if p, ok := book.Lookup(model, ""); ok {
			got = dollarsPerMillion(p, 1000)[input]
		}
		if got != want {
			t.Errorf("%q costs %v, want %v", model, got, want)
		}
	}
}

func TestATableFindsAModelByAnyOfItsNames(t *testing.T) {
	wantInputRates(t, newBook(t, nil, samplePath), map[string]float64{
		"wren": 1, "Wren": 1, "wren-latest": 1, "openai/wren": 1, "router/openai/wren": 1,
		"wren-2031-06-30": 1, "wren-20310630": 1, "wren@20310630": 1, "wren-2030-01-15": 3, "openai/wren-2030-01-15": 3,
		"cloud/wren": 1.1, "cloud/wren-2031-06-30": 1.1, "ft:wren-2031-06-30:acme::x1": 6,
		"Lab/Kite-9B": 0.5, "south/swift": 0.2, "local/finch": 0,

		"swift": unpriced, "finch": unpriced, "wren-pro": unpriced, "wren-2": unpriced, "": unpriced,
		"sample_spec": unpriced, "painter": unpriced, "finder": unpriced,
	})
}

func TestRatesDependOnTheTierAndThePrompt(t *testing.T) {
	book := newBook(t, nil, samplePath)
	for _, c := range []struct {
		model, tier string
		prompt      int64
		want        [kindCount]float64
	}{
		{"wren", "flex", 500_000, [...]float64{1, 4, 1, 1, 1}},
		{"heron", "default", 200_000, [...]float64{2, 10, 0.2, 2.5, 5}},
		{"heron", "", 200_001, [...]float64{4, 15, 0.4, 5, 9}},
		{"heron", "flex", 10, [...]float64{1, 5, 0.1, 1.25, 2.5}},
		{"heron", "flex", 200_001, [...]float64{2, 7.5, 0.2, 2.5, 4.5}},
		{"heron", "PRIORITY", 200_001, [...]float64{10, 30, 1, 12.5, 22.5}},
		{"north/Lab/Kite-9B", "", 32_000, [...]float64{0.5, 0.7, 0.5, 0.5, 0.5}},
		{"north/Lab/Kite-9B", "", 32_001, [...]float64{0.8, 0.9, 0.8, 0.8, 0.8}},
	} {
		p, _ := book.Lookup(c.model, c.tier)
		if got := dollarsPerMillion(p, c.prompt); got != c.want {
			t.Errorf("%s at %q with %d tokens: got %v, want %v", c.model, c.tier, c.prompt, got, c.want)
		}
	}
}

func TestTheFirstMatchingRuleComesBeforeTheTable(t *testing.T) {
	rule := func(pattern string, dollars float64) Rule {
		return Rule{pattern, mustNew(t, PerMillion{Input: &dollars, Output: &dollars})}
	}
	rules := []Rule{rule("wren", 10), rule("wren-2031-*", 20), rule("w*", 30), rule("wagtail", 40)}
	wantInputRates(t, newBook(t, rules, samplePath), map[string]float64{
		"wren": 10, "wren-2030-01-15": 10, "wren-2031-06-30": 20, "wagtail": 30, "heron": 2, "owl": unpriced,
	})
	wantInputRates(t, newBook(t, rules, ""), map[string]float64{"wren": 10, "heron": unpriced})
	wantInputRates(t, newBook(t, nil, ""), map[string]float64{"wren": unpriced})
}

func TestAFileSavedOnWindowsGivesTheSameTable(t *testing.T) {
	crlf := bytes.ReplaceAll(sampleFile(t), []byte("\n"), []byte("\r\n"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	for _, data := range [][]byte{crlf, append([]byte("\ufeff"), crlf...), utf16} {
		var got table
		if err := got.parse(data); err != nil || !reflect.DeepEqual(got, newBook(t, nil, samplePath).table) {
			t.Errorf("a file that starts with %q differs: %v", data[:4], err)
		}
	}
}

func TestABadFileIsRefusedWithItsLineOrKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.json")
	for text, want := range map[string]string{
		"":                                       "line 1",
		"[]":                                     "line 1",
		"\ufeff{\r\n\"a\": {},\r\n}\r\n":         "line 3",
		"{\n\"a\": {\"mode\": \"chat\n}\n}":      "line 2",
		"{}\n{}":                                 "line 2",
		`{"a": 0.5}`:                             `model "a": must be an object`,
		`{"a": {"input_cost_per_token": "0,5"}}`: `model "a": input_cost_per_token must be`,
		`{"a": {"output_cost_per_token_flex": -1}}`:          `model "a": output_cost_per_token_flex must be`,
		`{"a": {"cache_read_input_token_cost": 1e999}}`:      `model "a": cache_read_input_token_cost must be`,
		`{"a": {"tiered_pricing": {}}}`:                      `model "a": tiered_pricing: must be a list`,
		`{"a": {"tiered_pricing": [{"range": [-1, 5]}]}}`:    `model "a": tiered_pricing: range must be`,
		`{"a": {"input": 0.15, "output_cost_per_token": 1}}`: "no model has both",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := NewBook(nil, path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(sampleFile(f), "openai/heron-20310630", "flex", int64(300_000))
	f.Add([]byte(`{"a":{"input_cost_per_token":0,"output_cost_per_token":1e3,"input_cost_per_token_above_1k_tokens_x":9}}`), "a", "x", int64(1001))
	f.Fuzz(func(t *testing.T, data []byte, model, tier string, prompt int64) {
		var book Book
		if book.table.parse(data) != nil {
			return
		}
		p, _ := book.Lookup(model, tier)
		if less, more := p.Cost(Tokens{Input: prompt}), p.Cost(Tokens{Input: prompt, Output: 9}); less < 0 || more < less {
			t.Errorf("a call costs %v, and %v with more output", less, more)
		}
		for name := range book.table.models {
			p, ok := book.Lookup(name, tier)
			if !ok || p.bands[0].threshold != 0 {
				t.Fatalf("%q has no price for a short prompt", name)
			}
			for _, b := range p.bands {
				for _, rate := range b.rates {
					if rate < 0 || rate > 2*maxDollars*1e9 {
						t.Errorf("%q has a rate of %d", name, rate)
					}
				}
			}
		}
	})
}
