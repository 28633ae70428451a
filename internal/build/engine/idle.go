package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// maxOrders keeps the latest orders only: those are for the kernels that are being worked on.
const maxOrders = 8

// orderBook holds the orders that wait for idle time. The zero value takes none.
type orderBook struct {
	mu      sync.Mutex
	wake    chan struct{} // nil unless UseIdleTime runs
	waiting []order
	rounds  int // that are open
}

// UseIdleTime precompiles headers at low priority, while nothing else compiles, until stop is called.
// It is for a process that lives on.
func (e *Engine) UseIdleTime() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	book, wake := &e.orders, make(chan struct{}, 1)
	book.change(func() { book.wake = wake })
	var worker sync.WaitGroup
	worker.Go(func() {
		for ctx.Err() == nil {
			if o, due := book.next(); due {
				o.fill(ctx, proc.Background)
				continue
			}
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		book.change(func() { book.wake, book.waiting = nil, nil })
		cancel()
		worker.Wait()
	}
}

// change edits the book, and has the worker look at it again.
func (b *orderBook) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// busy counts the rounds that begin (1) and end (-1).
func (b *orderBook) busy(delta int) { b.change(func() { b.rounds += delta }) }

// add reports whether there is a worker to take the order.
func (b *orderBook) add(o order) (taken bool) {
	b.change(func() {
		if taken = b.wake != nil; taken {
			b.waiting = append(slices.DeleteFunc(b.waiting, func(old order) bool { return old.key == o.key }), o)
			b.waiting = slices.Delete(b.waiting, 0, max(len(b.waiting)-maxOrders, 0))
		}
	})
	return taken
}

// next takes the latest order that may run now.
func (b *orderBook) next() (order, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, o := range slices.Backward(b.waiting) {
		if o.urgent || b.rounds == 0 {
			b.waiting = slices.Delete(b.waiting, i, i+1)
			return o, true
		}
	}
	return order{}, false
}
