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

// Load reads a TOML file over the defaults, and checks it. An unknown key
// or a bad value is an error that gives its name and line.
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
	cfg, err := decode(text)
	if err != nil {
		return Config{}, explainDecoding(err, text, lines)
	}
	_, err = New(cfg)
	if bad, ok := errors.AsType[*keyError](err); ok {
		return Config{}, fmt.Errorf("line %d: %w", lines.lineOf(bad.key), bad)
	}
	return cfg, err
}

func decode(text []byte) (Config, error) {
	cfg := Default()
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&cfg)
	return cfg, err
}

// goField is how the decoder names the place that a value did not fit.
var goField = regexp.MustCompile(`^toml: |struct field \S+ of type `)

func explainDecoding(err error, text []byte, lines *keyIndex) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var faults []error
		for _, bad := range unknown.Errors[:min(len(unknown.Errors), 10)] {
			line, _ := bad.Position()
			faults = append(faults, fmt.Errorf("line %d: unknown key %.100q", line, lines.onLine[line]))
		}
		return errors.Join(faults...)
	}
	// The decoder gives some faults no position, so this finds the shortest start of the file that has the fault.
	rows := slices.Collect(bytes.Lines(text))
	line := sort.Search(len(rows), func(n int) bool {
		_, early := decode(slices.Concat(rows[:n]...))
		return early != nil && early.Error() == err.Error()
	})
	fault := errors.New(goField.ReplaceAllString(err.Error(), ""))
	if key := lines.onLine[line]; key != "" {
		fault = &keyError{key, fault}
	}
	return fmt.Errorf("line %d: %w", line, fault)
}
