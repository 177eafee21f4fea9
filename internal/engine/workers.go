package engine

import (
	"sync"
	"time"
)

// idleLifetime is the longest that a worker stays idle.
const idleLifetime = 5 * time.Second

// A workerPool runs each task at once, on an idle goroutine if it has one. Growing
// a new stack for each sample would take an eighth of a vote's CPU. The zero value
// is ready to use.
type workerPool struct {
	mu     sync.Mutex
	idle   []chan task // the last is the likeliest to be in the CPU's cache
	expiry *time.Timer // set while there may be idle workers
	closed bool
}

type task struct {
	run  func()
	done *sync.WaitGroup
}

// run starts a task, and counts it in running until it ends.
func (p *workerPool) run(running *sync.WaitGroup, run func()) {
	running.Add(1)
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		go p.work(task{run, running})
		return
	}
	worker := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	p.mu.Unlock()
	worker <- task{run, running}
}

func (p *workerPool) work(first task) {
	tasks := make(chan task, 1)
	tasks <- first
	for t := range tasks {
		t.run()
		t.done.Done()
		p.addIdle(tasks)
	}
}

func (p *workerPool) addIdle(worker chan task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		close(worker)
		return
	}
	if p.idle = append(p.idle, worker); p.expiry == nil {
		p.expiry = time.AfterFunc(idleLifetime, func() { p.endIdle(false) })
	}
}

// endIdle ends the idle workers. If closing is set, each busy one ends after its task.
func (p *workerPool) endIdle(closing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, worker := range p.idle {
		close(worker)
	}
	p.idle, p.expiry, p.closed = nil, nil, p.closed || closing
}
