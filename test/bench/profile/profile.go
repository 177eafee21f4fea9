// Package profile takes CPU profiles of the processes that the benchmark runs.
package profile

import (
	"fmt"
	"log"
	"os"
	"runtime/pprof"
)

// Variable is the environment variable that holds the prefix for [FromEnv].
const Variable = "BENCH_CPU_PROFILE"

// FromEnv profiles this process to PREFIX.PID.pprof until stop is called. With an empty prefix it does nothing.
func FromEnv() (stop func()) {
	prefix := os.Getenv(Variable)
	if prefix == "" {
		return func() {}
	}
	file, err := os.Create(fmt.Sprintf("%s.%d.pprof", prefix, os.Getpid()))
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}
}
