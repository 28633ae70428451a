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
			if r, due := queue.next(); due {
				r.build(ctx, proc.Background)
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
func (q *pchQueue) change(edit func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	edit()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// busy counts the attempts that begin (1) and end (-1).
func (q *pchQueue) busy(delta int) { q.change(func() { q.attempts += delta }) }

// add reports whether there is a worker to take the request.
func (q *pchQueue) add(r pchRequest) (taken bool) {
	q.change(func() {
		if taken = q.wake != nil; taken {
			q.waiting = append(slices.DeleteFunc(q.waiting, func(old pchRequest) bool { return old.key == r.key }), r)
			q.waiting = slices.Delete(q.waiting, 0, max(len(q.waiting)-maxPCHRequests, 0))
		}
	})
	return taken
}

// next takes the latest request that may run now.
func (q *pchQueue) next() (pchRequest, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, r := range slices.Backward(q.waiting) {
		if r.urgent || q.attempts == 0 {
			q.waiting = slices.Delete(q.waiting, i, i+1)
			return r, true
		}
	}
	return pchRequest{}, false
}
