package eval

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/eval/dataset"
)

// formatVersion is the version of samples.jsonl, results.jsonl and summary.json.
const formatVersion = 1

// A record is a line of samples.jsonl, a file that only ever grows.
type record struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	// Index numbers a question's samples as they start, and not as they arrive,
	// so that a run that uses fewer does not favour short replies.
	Index int    `json:"index"`
	Model string `json:"model"`
	Sample
}

// restore fills in the items from the samples saved at a path. It returns the number that are for no item.
func restore(path string, items []*item) (unused int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, nil // there is no file yet, or openToAppend will report the cause
	}
	defer file.Close()
	byKey := make(map[string][]*Sample, len(items))
	for _, it := range items {
		for _, b := range it.batches {
			byKey[b.key] = b.samples
		}
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, math.MaxInt)
	for number := 1; lines.Scan(); number++ {
		if !gjson.ValidBytes(lines.Bytes()) {
			continue // a write that a crash cut short; its sample is asked for again
		}
		var r record
		err := json.Unmarshal(lines.Bytes(), &r)
		switch samples, wanted := byKey[r.Key]; {
		case r.Version > formatVersion:
			return 0, dataset.LineError(number, "this sample is in format %d, from a newer scproxy: upgrade, or use another --out", r.Version)
		case err != nil || r.Version < 1 || r.Key == "":
			return 0, dataset.LineError(number, "this is not a sample that scproxy saved: use another --out")
		case !wanted:
			unused++
		case r.Index >= 0 && r.Index < len(samples) && samples[r.Index] == nil:
			samples[r.Index] = &r.Sample
		}
	}
	return unused, lines.Err()
}

// openToAppend also makes an older release's file private, and ends a line that
// a crash cut short. Call it once the file is known to hold samples.
func openToAppend(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(fileMode) // some file systems have no modes
	last := []byte{'\n'}
	if _, err := file.Seek(-1, io.SeekEnd); err == nil { // it fails in an empty file
		_, _ = file.Read(last)
	}
	if last[0] != '\n' {
		if _, err := file.WriteString("\n"); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, nil
}

// newEncoder leaves <answer> tags readable.
func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
