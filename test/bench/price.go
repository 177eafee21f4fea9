package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

func measurePrice(ctx context.Context, b *bench) error { return printFittedTable(ctx, b, "TestPrice") }

func measureModes(ctx context.Context, b *bench) error { return printFittedTable(ctx, b, "TestModes") }

// printFittedTable runs a test of package fitted, since only a test can have a fake clock.
func printFittedTable(ctx context.Context, b *bench, test string) error {
	dir, err := packageDir(ctx, "github.com/scproxy/scproxy/test/bench/fitted")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "test", "-timeout=0", "-run", test, "-questions", sized(b, "2000", "20"))
	// Run in its own folder, go test shows the output of a test that passes.
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOGC=1000") // the heap is small, and real time is not measured
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	table, _, _ := strings.Cut(string(out), "PASS\n")
	fmt.Print(table)
	return nil
}
