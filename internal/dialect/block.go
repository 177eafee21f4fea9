package dialect

import (
	"bytes"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// All streams share one encoder and one decoder, so that none holds their state.
// Neither constructor fails with these options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(maxMerged),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
)

// columnPrefixes end where a value that changes in each of OpenAI's events begins:
// random padding, and a counter. Left among the events they double a block's size,
// so a merged block has each in a column of its own.
var columnPrefixes = [...][]byte{[]byte(`obfuscation":"`), []byte(`sequence_number":`)}

// A column has one of these for each value.
const (
	endOfValue = ',' // follows the value
	nextNumber = '}' // stands for the number after the last one
)

// A block is a run of whole events, compressed.
type block struct {
	events  []byte // without the columns' values
	columns [len(columnPrefixes)][]byte
	size    int // before compression
}

func newBlock(events []byte) block { return block{events: encode(events), size: len(events)} }

// unpacking has a place for each core. An unpacked block takes megabytes that no
// vote has claimed, so streams wait for their turn before they unpack one.
var unpacking = make(chan struct{}, runtime.GOMAXPROCS(0))

func awaitUnpacking() (done func()) {
	unpacking <- struct{}{}
	return func() { <-unpacking }
}

// mergeBuffers hold the events of blocks that are being merged.
var mergeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// mergeBlocks compresses blocks, and the events that follow them, as one.
func mergeBlocks(blocks []block, more []byte) block {
	defer awaitUnpacking()()
	buffer := mergeBuffers.Get().(*[]byte)
	defer mergeBuffers.Put(buffer)
	events := (*buffer)[:0]
	for _, b := range blocks {
		events = b.appendTo(events)
	}
	events = append(events, more...)
	*buffer = events

	b := block{size: len(events)}
	for i, prefix := range columnPrefixes {
		var column []byte
		events, column = cutColumn(events, prefix)
		b.columns[i] = encode(column)
	}
	b.events = encode(events)
	return b
}

// memoryOf returns the blocks' size in memory.
func memoryOf(blocks []block) (size int) {
	for _, b := range blocks {
		size += len(b.events)
		for _, column := range b.columns {
			size += len(column)
		}
	}
	return size
}

// appendTo appends the events as they came.
func (b block) appendTo(out []byte) []byte {
	start := len(out)
	out = decode(slices.Grow(out, b.size), b.events)
	for i, prefix := range slices.Backward(columnPrefixes[:]) {
		if b.columns[i] != nil {
			out = pasteColumn(out[:start], bytes.Clone(out[start:]), prefix, decode(nil, b.columns[i]))
		}
	}
	return out
}

func encode(plain []byte) []byte {
	if len(plain) == 0 {
		return nil
	}
	return bytes.Clone(encoder.EncodeAll(plain, make([]byte, 0, len(plain)/8)))
}

func decode(out, data []byte) []byte {
	plain, err := decoder.DecodeAll(data, out)
	if err != nil {
		panic("dialect: a block that this process compressed is corrupt: " + err.Error())
	}
	return plain
}

// cutColumn takes the value after each prefix out of text, which need not be
// JSON. It overwrites text with the rest.
func cutColumn(text, prefix []byte) (rest, column []byte) {
	var next []byte
	for rest = text[:0]; ; {
		before, after, _ := bytes.Cut(text, prefix)
		end := bytes.IndexAny(after, `",}`)
		if end < 0 {
			return append(rest, text...), column
		}
		rest = append(rest, text[:len(before)+len(prefix)]...)
		value := after[:end]
		if bytes.Equal(value, next) {
			column = append(column, nextNumber)
		} else {
			column = append(append(column, value...), endOfValue)
		}
		next = predict(next, value)
		text = after[end:]
	}
}

// pasteColumn undoes cutColumn, and appends the result to text.
func pasteColumn(text, rest, prefix, column []byte) []byte {
	var next []byte
	for len(column) > 0 {
		start, end := bytes.Index(rest, prefix)+len(prefix), bytes.IndexAny(column, string(endOfValue)+string(nextNumber))
		value := column[:end]
		if column[end] == nextNumber {
			value = next
		}
		text, rest, column = append(append(text, rest[:start]...), value...), rest[start:], column[end+1:]
		next = predict(next, value)
	}
	return append(text, rest...)
}

// predict returns the number after value. If that is no number, the last
// prediction stands.
func predict(last, value []byte) []byte {
	n := int64(0)
	for _, digit := range value {
		if digit < '0' || digit > '9' {
			return last
		}
		n = 10*n + int64(digit-'0') // an overflow only spoils the prediction
	}
	return strconv.AppendInt(last[:0], n+1, 10)
}
