package engine

import (
	"sync"
	"time"
)

// workerIdleTime is how long a worker waits for another task.
const workerIdleTime = 5 * time.Second

// A workerPool runs each task at once, on an idle goroutine if it has one. Reading
// a reply needs a deep stack, and growing a new one for each sample would take an
// eighth of a vote's CPU.
type workerPool struct {
	tasks  chan func()
	closed chan struct{}
	once   sync.Once
}

func newWorkerPool() *workerPool {
	return &workerPool{tasks: make(chan func()), closed: make(chan struct{})}
}

func (p *workerPool) run(task func()) {
	select {
	case p.tasks <- task:
	default:
		go p.work(task)
	}
}

func (p *workerPool) work(task func()) {
	idle := time.NewTimer(workerIdleTime)
	defer idle.Stop()
	for {
		task()
		idle.Reset(workerIdleTime)
		select {
		case task = <-p.tasks:
		case <-idle.C:
			return
		case <-p.closed:
			return
		}
	}
}

func (p *workerPool) close() { p.once.Do(func() { close(p.closed) }) }
