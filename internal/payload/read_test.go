package payload

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

// A tally grants claims up to a limit.
type tally struct{ claimed, limit int }

func unlimited() *tally { return &tally{limit: 2 * MaxSize} }

func (t *tally) claim(bytes int) error {
	if t.claimed+bytes > t.limit {
		return ErrNoMemory
	}
	t.claimed += bytes
	return nil
}

// counting returns text in which a misplaced piece shows.
func counting(size int) string {
	var text []byte
	for i := 0; len(text) < size; i++ {
		text = strconv.AppendInt(text, int64(i), 10)
	}
	return string(text[:size])
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestReadClaimsLittleMoreThanItHolds(t *testing.T) {
	for _, size := range []int{0, 1, smallestPiece, smallestPiece + 1, 64 << 10, 64<<10 + 1, 3_000_000} {
		want := counting(size)
		for _, declared := range []int{-1, size, size / 2} {
			memory := unlimited()
			got, err := Read(iotest.HalfReader(strings.NewReader(want)), int64(declared), memory.claim)
			slack := min(max(size/2, smallestPiece), largestPiece)
			if declared == size {
				slack = 1
			}
			if err != nil || got != want || memory.claimed < size || memory.claimed > size+slack {
				t.Errorf("%d bytes declared as %d: read %d, claimed %d, error %v", size, declared, len(got), memory.claimed, err)
			}
		}
	}
}

func TestReadDoesNotTrustASilentClient(t *testing.T) {
	memory := unlimited()
	_, err := Read(iotest.ErrReader(io.ErrUnexpectedEOF), MaxSize, memory.claim)
	if !errors.Is(err, io.ErrUnexpectedEOF) || memory.claimed > smallestPiece {
		t.Errorf("claimed %d, error %v", memory.claimed, err)
	}
}

func TestReadLimit(t *testing.T) {
	for _, c := range []struct {
		size, declared int64
		read           int
		err            error
	}{
		{MaxSize, -1, MaxSize, nil},
		{MaxSize, MaxSize, MaxSize, nil},
		{2 * MaxSize, -1, MaxSize + 1, ErrTooLarge},
		{MaxSize + 1, MaxSize + 1, 0, ErrTooLarge},
	} {
		if got, err := Read(io.LimitReader(zeros{}, c.size), c.declared, unlimited().claim); len(got) != c.read || !errors.Is(err, c.err) {
			t.Errorf("%+v: read %d, error %v", c, len(got), err)
		}
	}
}

func TestReadLosesNothingOnAnError(t *testing.T) {
	want := counting(100_000)
	cut := fmt.Errorf("connection: %w", io.EOF)
	if got, err := Read(io.MultiReader(strings.NewReader(want), iotest.ErrReader(cut)), -1, unlimited().claim); got != want || !errors.Is(err, cut) {
		t.Errorf("read %d bytes, error %v", len(got), err)
	}
}

func TestABufferKeepsWhatArrivedWhenMemoryRunsOut(t *testing.T) {
	want := counting(100_000)
	source, b := strings.NewReader(want), Buffer{Claim: (&tally{limit: 50_000}).claim}
	err := b.Fill(source, int64(len(want)))
	if got, _ := io.ReadAll(io.MultiReader(b.Reader(), source)); string(got) != want || !errors.Is(err, ErrNoMemory) {
		t.Errorf("read %d bytes, error %v", len(got), err)
	}
}

func TestASlowUploadClaimsOnlyWhatHasArrived(t *testing.T) {
	const arrived = 9 << 20
	memory := unlimited()
	_, err := Read(io.MultiReader(io.LimitReader(zeros{}, arrived), iotest.ErrReader(io.ErrUnexpectedEOF)), MaxSize, memory.claim)
	if err == nil || memory.claimed > arrived+largestPiece {
		t.Errorf("claimed %d, error %v", memory.claimed, err)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, size := range []int64{1600, 2_200_000, 20 << 20} {
		for _, declared := range []int64{size, -1} {
			b.Run(fmt.Sprintf("%d bytes declared as %d", size, declared), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Read(io.LimitReader(zeros{}, size), declared, unlimited().claim); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
