package dialect

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const (
	// blockSize is about how much of a stream is compressed at a time.
	blockSize = 32 << 10
	// compressAbove is the size up to which a stream is held as it came.
	compressAbove = 128 << 10
	// maxMerged is the most that is compressed together to share repeated text.
	maxMerged = 1 << 20
)

// All streams share one encoder and one decoder, so that none holds their state.
// Neither constructor fails with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(maxMerged), zstd.WithEncoderCRC(false))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
		return d
	})
)

// A block is a run of whole events, compressed.
type block struct {
	data []byte
	size int // before compression
}

func newBlock(events []byte) block {
	return block{bytes.Clone(encoder().EncodeAll(events, make([]byte, 0, len(events)/8))), len(events)}
}

func (b block) appendTo(out []byte) []byte {
	out, err := decoder().DecodeAll(b.data, slices.Grow(out, b.size))
	if err != nil {
		panic("dialect: a block that this process compressed is corrupt: " + err.Error())
	}
	return out
}

// A store holds a body as it arrives, and keeps a claim equal to its memory.
type store struct {
	blocks     []block
	compressed int    // the blocks' size before compression
	blockBytes int    // and after it
	tail       []byte // what follows the blocks

	claim   func(bytes int) error
	claimed int
}

func (s *store) append(text string) error {
	if need := len(s.tail) + len(text); need > cap(s.tail) {
		room := max(need, cap(s.tail)+max(cap(s.tail)/4, min(cap(s.tail), blockSize)))
		if err := s.claimUpTo(s.claimed + room - cap(s.tail)); err != nil {
			return err
		}
		s.tail = append(make([]byte, 0, room), s.tail...)
	}
	s.tail = append(s.tail, text...)
	return nil
}

// compress moves the first bytes of the tail into a block if there are enough
// of them, and returns how many it moved. With merge, they join the last block,
// so that text which both have is held once.
func (s *store) compress(size int, merge bool) int {
	if size < blockSize || s.compressed+size < compressAbove {
		return 0
	}
	events := s.tail[:size]
	if last := len(s.blocks) - 1; merge && last >= 0 && s.blocks[last].size+size <= maxMerged {
		events = append(s.blocks[last].appendTo(make([]byte, 0, s.blocks[last].size+size)), events...)
		s.blocks, s.blockBytes = s.blocks[:last], s.blockBytes-len(s.blocks[last].data)
	}
	b := newBlock(events)
	s.blocks, s.compressed, s.blockBytes = append(s.blocks, b), s.compressed+size, s.blockBytes+len(b.data)
	rest := s.tail[size:]
	if cap(s.tail) > 3*blockSize {
		s.tail = make([]byte, 0, max(len(rest), blockSize+blockSize/8))
	}
	s.tail = append(s.tail[:0], rest...)
	return size
}

// settle brings the claim in line with the store's memory and so many other
// bytes. It works in steps, so that most events of a stream need no call.
func (s *store) settle(other int) error {
	const step = 4 << 10
	held := s.blockBytes + cap(s.tail) + other
	if held <= s.claimed && s.claimed <= held+2*step {
		return nil
	}
	return s.claimUpTo(held + min(held/8, step))
}

func (s *store) claimUpTo(total int) error {
	if err := s.claim(total - s.claimed); err != nil {
		return err
	}
	s.claimed = total
	return nil
}

// content returns the body so far. Its tail is valid until the next append.
func (s *store) content() Content {
	return Content{slices.Clone(s.blocks), Body{jsonedit.View(s.tail)}}
}

// Content is an HTTP body, part of which may be held compressed.
type Content struct {
	blocks []block
	tail   Body
}

// TextContent returns text as Content.
func TextContent(text string) Content { return Content{tail: Body{text}} }

// Len returns the body's size in bytes.
func (c Content) Len() int {
	size := c.tail.Len()
	for _, b := range c.blocks {
		size += b.size
	}
	return size
}

// Reader returns a new reader of the body, which decompresses it as it is read.
func (c Content) Reader() io.Reader {
	if len(c.blocks) == 0 {
		return c.tail.Reader()
	}
	return io.MultiReader(&blockReader{blocks: c.blocks}, c.tail.Reader())
}

// String returns the whole body, decompressed.
func (c Content) String() string {
	if len(c.blocks) == 0 {
		return c.tail.String()
	}
	var text strings.Builder
	text.Grow(c.Len())
	_, _ = io.Copy(&text, c.Reader()) // neither side fails
	return text.String()
}

// rewrite returns the content with everything from an offset on passed through
// edit. It gives edit one run of whole events at a time, with the run's offset.
func (c Content) rewrite(from int, edit func(part string, offset int) Body) Content {
	offset := 0
	rewritePart := func(part string) Body {
		skip := min(max(from-offset, 0), len(part))
		return append(Body{part[:skip]}, edit(part[skip:], offset+skip)...)
	}
	blocks := slices.Clone(c.blocks)
	var plain, edited []byte
	for i, b := range c.blocks {
		if offset+b.size > from {
			plain, edited = b.appendTo(plain[:0]), edited[:0]
			for _, piece := range rewritePart(jsonedit.View(plain)) {
				edited = append(edited, piece...)
			}
			blocks[i] = newBlock(edited)
		}
		offset += b.size
	}
	return Content{blocks, rewritePart(c.tail.String())}
}

type blockReader struct {
	blocks []block
	plain  []byte
	read   int // of plain
}

func (r *blockReader) Read(p []byte) (int, error) {
	for r.read == len(r.plain) {
		if len(r.blocks) == 0 {
			return 0, io.EOF
		}
		r.plain, r.blocks, r.read = r.blocks[0].appendTo(r.plain[:0]), r.blocks[1:], 0
	}
	n := copy(p, r.plain[r.read:])
	r.read += n
	return n, nil
}
