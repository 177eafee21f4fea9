package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// missing stands for a figure that was not measured.
const missing = "–"

// heading begins a table whose columns, after the first, hold figures.
func heading(title, note string, columns ...string) {
	fmt.Printf("\n## %s\n\n%s\n\n", title, note)
	row(columns...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(columns)-1))
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// brief writes a duration to about three digits.
func brief(d time.Duration) string {
	switch {
	case d.Abs() < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Round(time.Microsecond).Microseconds())
	case d.Abs() < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", 1000*d.Seconds())
	case d.Abs() < 10*time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// inHops writes CPU time as a number of plain, unstreamed requests through nginx.
func inHops(b *bench, cpu time.Duration) string {
	if b.hop == 0 {
		return missing
	}
	return fmt.Sprintf("%.1f", float64(cpu)/float64(b.hop))
}

func median(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}
