package vote

import (
	"fmt"
	"strconv"
	"testing"
)

// BenchmarkReplay shows linear time: ns/sample holds as the vote grows. Half of
// the answers differ from all others, and the rest keep the vote close to its end.
func BenchmarkReplay(b *testing.B) {
	for _, n := range []int{5, 40, 1000} {
		list := make([]Ballot, n)
		for i := range list {
			list[i] = ballot([]string{"a", "b", strconv.Itoa(i), strconv.Itoa(i)}[i%4])
		}
		for mode := range Adaptive + 1 {
			b.Run(fmt.Sprintf("%d/%v", n, mode), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					Replay(Rules{Samples: n, Mode: mode}, list)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/sample")
			})
		}
	}
}
