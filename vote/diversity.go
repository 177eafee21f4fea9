package vote

import (
	"encoding/binary"
	"math"
)

// sketchBits sets the size of a text's sketch. At 256 counters, chance moves
// the similarity of two unrelated texts by about 0.06, and that of alike ones far less.
const sketchBits = 8

// Diversity returns 0 for identical texts and towards 1 for unrelated ones,
// and 0 for fewer than two. It is one minus the mean cosine similarity, over
// all pairs, of the texts' 8-byte shingles, so it works in any script.
//
// It takes time linear in the total length: the squared length of a sum of unit
// vectors holds the similarities of all their pairs.
func Diversity(texts []string) float64 {
	n := float64(len(texts))
	if n < 2 {
		return 0
	}
	var sum [1 << sketchBits]float64
	for _, text := range texts {
		addSketch(&sum, text)
	}
	var squared float64
	for _, x := range sum {
		squared += x * x
	}
	similarity := (squared - n) / (n * (n - 1))
	return math.Round(1000*min(max(1-similarity, 0), 1)) / 1000
}

// addSketch adds the text's hashed shingle counts, scaled to length 1, to sum.
// Each shingle counts up or down by its hash, so that collisions cancel out
// rather than make long texts look alike.
func addSketch(sum *[1 << sketchBits]float64, text string) {
	var hits [2 << sketchBits]int32
	count := func(shingle uint64) { hits[shingle*0x9E3779B97F4A7C15>>(63-sketchBits)]++ }
	var opening uint64 // The first seven shingles are shorter.
	for i := range min(len(text), 7) {
		opening = opening<<8 | uint64(text[i])
		count(opening)
	}
	for rest := []byte(text); len(rest) >= 8; rest = rest[1:] {
		count(binary.BigEndian.Uint64(rest))
	}
	counts, down := hits[:len(sum)], hits[len(sum):]
	var squared int64
	for i := range counts {
		counts[i] -= down[i]
		squared += int64(counts[i]) * int64(counts[i])
	}
	if squared == 0 {
		sum[0]++
		return
	}
	scale := 1 / math.Sqrt(float64(squared))
	for i, c := range counts {
		sum[i] += float64(c) * scale
	}
}
