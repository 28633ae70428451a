package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// maxPCHRequests keeps the latest requests only: those are for the kernels that are being worked on.
const maxPCHRequests = 8

// pchQueue holds the requests that wait for idle time. The zero value takes none.
type pchQueue struct {
	mu       sync.Mutex
	wake     chan struct{} // nil unless UseIdleTime runs
	waiting  []pchRequest
	attempts int // that are open
}

// UseIdleTime precompiles headers at low priority, while nothing else compiles, until stop is called.
// It is for a process that lives on.
func (e *Engine) UseIdleTime() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	queue, wake := &e.pchQueue, make(chan struct{}, 1)
	queue.change(func() { queue.wake = wake })
	var worker sync.WaitGroup
	worker.Go(func() {
		for ctx.Err() == nil {
			if o, due := queue.next(); due {
				o.build(ctx, proc.Background)
				continue
			}
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		queue.change(func() { queue.wake, queue.waiting = nil, nil })
		cancel()
		worker.Wait()
	}
}

// change edits the queue, and has the worker look at it again.
func (b *pchQueue) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// busy counts the attempts that begin (1) and end (-1).
func (b *pchQueue) busy(delta int) { b.change(func() { b.attempts += delta }) }

// add reports whether there is a worker to take the request.
func (b *pchQueue) add(o pchRequest) (taken bool) {
	b.change(func() {
		if taken = b.wake != nil; taken {
			b.waiting = append(slices.DeleteFunc(b.waiting, func(old pchRequest) bool { return old.key == o.key }), o)
			b.waiting = slices.Delete(b.waiting, 0, max(len(b.waiting)-maxPCHRequests, 0))
		}
	})
	return taken
}

// next takes the latest order that may run now.
func (b *pchQueue) next() (pchRequest, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, o := range slices.Backward(b.waiting) {
		if o.urgent || b.attempts == 0 {
			b.waiting = slices.Delete(b.waiting, i, i+1)
			return o, true
		}
	}
	return pchRequest{}, false
}
