package engine

import (
	"context"
	"time"
)

// workerLifetime is how long a worker takes new tasks.
const workerLifetime = 5 * time.Second

// A workerPool runs each task at once, on an idle goroutine if it has one. Growing
// a new stack for each sample would take an eighth of a vote's CPU.
type workerPool struct {
	tasks chan func()
	open  context.Context
	close context.CancelFunc
}

func newWorkerPool() *workerPool {
	open, cancel := context.WithCancel(context.Background())
	return &workerPool{tasks: make(chan func()), open: open, close: cancel}
}

func (p *workerPool) run(task func()) {
	select {
	case p.tasks <- task:
	default:
		go p.work(task)
	}
}

func (p *workerPool) work(task func()) {
	alive, cancel := context.WithTimeout(p.open, workerLifetime)
	defer cancel()
	for {
		task()
		select {
		case task = <-p.tasks:
		case <-alive.Done():
			return
		}
	}
}
