package main

import "fmt"

// A failure ends the run, since no figure can be trusted after one. As with testing's
// Fatal, deferred calls stop the processes on the way out, and other goroutines must return their errors instead.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// try returns the failure that ended some work, if one did.
func try(work func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(failure)
			if !ok {
				panic(r)
			}
			err = f.error
		}
	}()
	work()
	return nil
}

// during puts a name before any failure of some work.
func during(name string, work func()) {
	if err := try(work); err != nil {
		fail("%s: %w", name, err)
	}
}
