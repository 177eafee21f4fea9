package budget

import (
	"encoding/binary"
	"hash/crc32"
	"os"
)

// A record holds the new values of the counters that one change altered:
//
//	record:  checksum (4 bytes), length of the counts (4), counts
//	count:   window (10), value (8), length of the owner (2), owner
//
// Values are absolute, so replaying a record twice does no harm. The checksum
// is seeded with the journal's generation, so that records left over from a
// generation that the database already holds are not mistaken for new ones.
const (
	recordHeaderBytes = 8
	countHeaderBytes  = windowBytes + 10
)

// journal is a file of the changes made since a checkpoint. It is never synced:
// once a write returns, the operating system has it, even if the process dies.
type journal struct {
	file       *os.File
	generation uint64
	size       int64
	record     []byte // reused by each append
}

// append records the entries that changed, all or none. What a failed write
// leaves behind fails its checksum and is overwritten by the next.
func (j *journal) append(entries []entry) error {
	j.record = appendRecord(j.record[:0], j.generation, entries)
	if len(j.record) == 0 {
		return nil
	}
	if _, err := j.file.WriteAt(j.record, j.size); err != nil {
		return err
	}
	j.size += int64(len(j.record))
	return nil
}

// probe writes a block of zeros where the next record will go. Replay ignores them.
func (j *journal) probe() error {
	_, err := j.file.WriteAt(make([]byte, 4096), j.size)
	return err
}

// reset empties the journal for use as a later generation.
func (j *journal) reset(generation uint64) {
	j.generation, j.size = generation, 0
	_ = j.file.Truncate(0) // This only frees space: the old records already fail their checksums.
}

// appendRecord appends a record of the entries that changed, if any did.
func appendRecord(b []byte, generation uint64, entries []entry) []byte {
	start := len(b)
	b = append(b, make([]byte, recordHeaderBytes)...)
	for _, e := range entries {
		if e.spent != e.before {
			b = binary.BigEndian.AppendUint64(e.appendTo(b), uint64(e.spent))
			b = append(binary.BigEndian.AppendUint16(b, uint16(len(e.owner))), e.owner...)
		}
	}
	record := b[start:]
	if len(record) == recordHeaderBytes {
		return b[:start]
	}
	binary.BigEndian.PutUint32(record[4:], uint32(len(record)-recordHeaderBytes))
	binary.BigEndian.PutUint32(record, checksum(record, generation))
	return b
}

// replayRecords adds records to counts, up to the first that is torn or of another generation.
func replayRecords(data []byte, generation uint64, counts table) {
	for len(data) >= recordHeaderBytes {
		size := recordHeaderBytes + int64(binary.BigEndian.Uint32(data[4:]))
		if size > int64(len(data)) || binary.BigEndian.Uint32(data) != checksum(data[:size], generation) {
			return
		}
		replayCounts(data[recordHeaderBytes:size], counts)
		data = data[size:]
	}
}

func replayCounts(data []byte, counts table) {
	for len(data) >= countHeaderBytes {
		spent := binary.BigEndian.Uint64(data[windowBytes:])
		size := countHeaderBytes + int(binary.BigEndian.Uint16(data[windowBytes+8:]))
		if size == countHeaderBytes || size > min(len(data), countHeaderBytes+maxOwnerBytes) || spent > MaxCount {
			return
		}
		counts.set(counter{string(data[countHeaderBytes:size]), decodeWindow(data)}, int64(spent))
		data = data[size:]
	}
}

func checksum(record []byte, generation uint64) uint32 {
	return crc32.Update(uint32(generation), crc32.MakeTable(crc32.Castagnoli), record[4:])
}
