package dialect

import (
	"io"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const (
	// blockSize is about how much of a stream is compressed at a time.
	blockSize = 32 << 10
	// partSize is the most of a stream that is taken in at a time.
	partSize = blockSize / 8
	// compressAbove is the size up to which a body is held as it came.
	compressAbove = 128 << 10
	// mergeAbove is how much memory new blocks may take before they are merged.
	// Merging saves a third of that memory, but doubles the time spent on them.
	mergeAbove = 40 << 10
	// maxMerged is the most that is compressed together to share repeated text.
	maxMerged = 1 << 20
)

// A store holds a body as it arrives, compressing it once it is long. It reports
// the memory that it takes or frees to claim, which may refuse.
type store struct {
	blocks     []block
	compressed int    // the blocks' size before compression
	blockBytes int    // and after it
	unmerged   int    // the blocks at the end that have been compressed only once
	tail       []byte // what follows the blocks

	claim   func(bytes int) error
	claimed int
}

func (s *store) append(text string) error {
	if need := len(s.tail) + len(text); need > cap(s.tail) {
		room := max(need, cap(s.tail)+max(cap(s.tail)/4, min(cap(s.tail), blockSize/2)))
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
	switch {
	case merge:
		s.addBlock(s.tail[:size], 1)
	case memoryOf(s.blocks[len(s.blocks)-s.unmerged:]) > mergeAbove:
		s.addBlock(s.tail[:size], s.unmerged)
	default:
		s.addBlock(s.tail[:size], 0)
	}
	rest := s.tail[size:]
	if cap(s.tail) > blockSize+2*partSize {
		s.tail = make([]byte, 0, max(len(rest), blockSize+2*partSize))
	}
	s.tail = append(s.tail[:0], rest...)
	return size
}

// addBlock compresses events together with the last merged blocks, or with as
// many of them as maxMerged allows.
func (s *store) addBlock(events []byte, merged int) {
	first, size := len(s.blocks), len(events)
	for ; first > max(len(s.blocks)-merged, 0) && size+s.blocks[first-1].size <= maxMerged; first-- {
		size += s.blocks[first-1].size
	}
	s.compressed, s.blockBytes = s.compressed+len(events), s.blockBytes-memoryOf(s.blocks[first:])
	if first == len(s.blocks) {
		s.blocks, s.unmerged = append(s.blocks, newBlock(events)), s.unmerged+1
	} else {
		s.blocks, s.unmerged = slices.Replace(s.blocks, first, len(s.blocks), mergeBlocks(s.blocks[first:], events)), 0
	}
	s.blockBytes += memoryOf(s.blocks[first:])
}

// seal compresses the rest of a large body, to which nothing more will be added.
func (s *store) seal() {
	if s.compressed+len(s.tail) >= compressAbove {
		s.addBlock(s.tail, 0)
		s.tail = nil
	}
}

// updateClaim makes the claim cover the store's memory, plus other bytes held
// elsewhere. It works in steps, so that most events of a stream need no call.
func (s *store) updateClaim(other int) error {
	const step = 4 << 10
	total := s.blockBytes + cap(s.tail) + other
	if total <= s.claimed && s.claimed <= total+2*step {
		return nil
	}
	return s.claimUpTo(total + min(total/8, step))
}

func (s *store) claimUpTo(total int) error {
	if err := s.claim(total - s.claimed); err != nil {
		return err
	}
	s.claimed = total
	return nil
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
	if len(c.blocks) > 0 {
		defer awaitUnpacking()()
	}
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
		r.unpackNext()
	}
	n := copy(p, r.plain[r.read:])
	r.read += n
	return n, nil
}

func (r *blockReader) unpackNext() {
	defer awaitUnpacking()()
	r.plain, r.blocks, r.read = r.blocks[0].appendTo(r.plain[:0]), r.blocks[1:], 0
}
