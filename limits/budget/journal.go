package budget

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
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
//
// A database has two, which alternate: one is written to while the other is checkpointed.
type journal struct {
	file       *os.File
	generation uint64
	size       int64
	counts     table  // the latest value of each counter in its records, zeros included
	record     []byte // reused by each append
}

// open reads the database's journal of the given generation, creating the file if need be.
func (j *journal) open(databasePath string, generation uint64) error {
	// The lock is on the database's file itself, so every link to it must find the same journals.
	path, err := filepath.EvalSymlinks(databasePath)
	if err != nil {
		return err
	}
	if j.file, err = os.OpenFile(fmt.Sprintf("%s.journal%d", path, generation%2), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	data, err := io.ReadAll(j.file)
	j.generation, j.counts = generation, replay(data, generation)
	return err
}

// append records the entries that changed, all or none. What a failed write
// leaves behind fails its checksum and is overwritten by the next.
func (j *journal) append(entries []entry) error {
	j.record = encodeRecord(j.record, j.generation, entries)
	if len(j.record) == recordHeaderBytes {
		return nil
	}
	if _, err := j.file.WriteAt(j.record, j.size); err != nil {
		return err
	}
	j.size += int64(len(j.record))
	for _, e := range entries {
		if e.spent != e.before {
			j.counts.set(e.counter, e.spent)
		}
	}
	return nil
}

// probe writes a block of zeros where the next record will go. Replay ignores them.
func (j *journal) probe() error {
	_, err := j.file.WriteAt(make([]byte, 4096), j.size)
	return err
}

// encodeRecord returns a record of the entries that changed. It overwrites b.
func encodeRecord(b []byte, generation uint64, entries []entry) []byte {
	b = append(b[:0], make([]byte, recordHeaderBytes)...)
	for _, e := range entries {
		if e.spent != e.before {
			b = binary.BigEndian.AppendUint64(e.appendTo(b), uint64(e.spent))
			b = append(binary.BigEndian.AppendUint16(b, uint16(len(e.owner))), e.owner...)
		}
	}
	binary.BigEndian.PutUint32(b[4:], uint32(len(b)-recordHeaderBytes))
	binary.BigEndian.PutUint32(b, checksum(b, generation))
	return b
}

// replay reads records, up to the first that is torn or of another generation.
func replay(data []byte, generation uint64) table {
	counts := table{}
	for len(data) >= recordHeaderBytes {
		size := recordHeaderBytes + int64(binary.BigEndian.Uint32(data[4:]))
		if size > int64(len(data)) || binary.BigEndian.Uint32(data) != checksum(data[:size], generation) {
			break
		}
		decodeCounts(data[recordHeaderBytes:size], counts)
		data = data[size:]
	}
	return counts
}

func decodeCounts(data []byte, counts table) {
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
