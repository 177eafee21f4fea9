package main

import (
	"fmt"
	"os"
	"strings"
)

func measurePrice(b *bench) { printFittedTable(b, "TestPrice") }

func measureModes(b *bench) { printFittedTable(b, "TestModes") }

// printFittedTable runs a test of package fitted, since only a test can have a fake clock.
func printFittedTable(b *bench, test string) {
	// Run in its own folder, go test shows the output of a test that passes.
	cmd := b.goIn("test/bench/fitted", "test", "-timeout=0", "-run", test, "-questions", sized(b, "2000", "20"))
	cmd.Env = append(os.Environ(), "GOGC=1000") // the heap is small, and real time is not measured
	table, _, _ := strings.Cut(output(cmd), "PASS\n")
	fmt.Print(table)
}
