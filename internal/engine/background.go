package engine

import (
	"context"
	"sync"
)

// backgroundTasks runs work that can all be cancelled at once. The zero value is ready to use.
type backgroundTasks struct {
	mu        sync.Mutex
	cancelled bool
	cancels   map[*context.CancelFunc]struct{}
	running   sync.WaitGroup
}

// start runs a task on its own goroutine, unless the tasks have been cancelled.
func (b *backgroundTasks) start(ctx context.Context, task func(context.Context)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cancelled {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	if b.cancels == nil {
		b.cancels = map[*context.CancelFunc]struct{}{}
	}
	b.cancels[&cancel] = struct{}{}
	b.running.Go(func() {
		defer cancel()
		task(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.cancels, &cancel)
	})
	return true
}

func (b *backgroundTasks) cancel() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancelled = true
	for cancel := range b.cancels {
		(*cancel)()
	}
}

func (b *backgroundTasks) wait() { b.running.Wait() }
