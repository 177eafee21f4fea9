package eval

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/eval/dataset"
)

// formatVersion is the version of samples.jsonl, results.jsonl and summary.json.
const formatVersion = 1

// A slot is one sample of one question. Numbering samples as they start, and
// not as they arrive, keeps a run that uses fewer from favouring short replies.
type slot struct {
	Key   string `json:"key"`
	Index int    `json:"index"`
}

// A record is a line of samples.jsonl.
type record struct {
	Version int `json:"version"`
	slot
	Model string `json:"model"`
	Sample
}

// A store is samples.jsonl, which only ever grows. It is safe for concurrent use.
type store struct {
	resumed bool // an earlier run made the file, though it may have saved nothing

	mu   sync.Mutex
	file *os.File
}

// openStore opens or creates the file.
func openStore(path string) (*store, error) {
	_, absent := os.Stat(path)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, fileMode)
	return &store{resumed: absent == nil, file: file}, err
}

// prepareToAppend ends a line that a crash cut short, and makes an older release's file
// private. Call it once the file is known to hold samples.
func (s *store) prepareToAppend() error {
	_ = s.file.Chmod(fileMode) // some file systems have no modes
	size, err := s.file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	if _, err = s.file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		_, err = s.file.WriteString("\n")
	}
	return err
}

// readRecords passes each saved sample to found.
func readRecords(r io.Reader, found func(slot, Sample)) error {
	reader := bufio.NewReader(r)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		if err := readRecord(line, number, found); err != nil || last {
			return err
		}
	}
}

func readRecord(line []byte, number int, found func(slot, Sample)) error {
	if !gjson.ValidBytes(line) {
		return nil // a write that a crash cut short; its sample is asked for again
	}
	if version := gjson.GetBytes(line, "version").Int(); version > formatVersion {
		return dataset.LineError(number, "this sample is in format %d, from a newer scproxy: upgrade, or use another --out", version)
	}
	var r record
	if err := json.Unmarshal(line, &r); err != nil || r.Version < 1 || r.Key == "" {
		return dataset.LineError(number, "this is not a sample that scproxy saved: use another --out")
	}
	found(r.slot, r.Sample)
	return nil
}

// add appends a sample in one write, so that a crash can spoil only its line.
func (s *store) add(at slot, model string, sample Sample) error {
	var line bytes.Buffer
	if err := newEncoder(&line).Encode(record{formatVersion, at, model, sample}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.file.Write(line.Bytes())
	return err
}

// newEncoder leaves <answer> tags readable.
func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
