package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sort"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads a TOML file over the defaults, and checks it. The error
// gives the name and line of each unknown key and bad value.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	cfg, err := parse(text)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// parse never quotes a line in an error, since it may hold a password.
func parse(text []byte) (Config, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return Config{}, err
	}
	lines, err := indexKeys(text)
	if err != nil {
		return Config{}, err
	}
	var faults []error
	cfg, err := decode(text)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, bad := range unknown.Errors[:min(len(unknown.Errors), 10)] {
			line, _ := bad.Position()
			faults = append(faults, fmt.Errorf("line %d: unknown key %.100q", line, lines.onLine[line]))
		}
	} else if err != nil {
		return Config{}, explainDecoding(err, text, lines)
	}
	_, badValues := read(cfg)
	slices.SortStableFunc(badValues, func(a, b *KeyError) int { return lines.lineOf(a.Key) - lines.lineOf(b.Key) })
	for _, bad := range badValues {
		faults = append(faults, fmt.Errorf("line %d: %w", lines.lineOf(bad.Key), bad))
	}
	return cfg, errors.Join(faults...)
}

func decode(text []byte) (Config, error) {
	cfg := Default()
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&cfg)
	return cfg, err
}

// goField is how the decoder names the place that a value did not fit.
var goField = regexp.MustCompile(`^toml: |struct field \S+ of type `)

func explainDecoding(err error, text []byte, lines *keyIndex) error {
	// The decoder gives some faults no position, so this finds the shortest start of the file that has the fault.
	rows := slices.Collect(bytes.Lines(text))
	line := sort.Search(len(rows), func(n int) bool {
		_, early := decode(slices.Concat(rows[:n]...))
		return early != nil && early.Error() == err.Error()
	})
	fault := errors.New(goField.ReplaceAllString(err.Error(), ""))
	if key := lines.onLine[line]; key != "" {
		fault = &KeyError{key, fault}
	}
	return fmt.Errorf("line %d: %w", line, fault)
}
