package rebuild

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// mailbox carries events to the loop's goroutine, and owns the goroutines that send them.
type mailbox struct {
	ctx     context.Context
	stop    context.CancelFunc
	events  chan func()
	workers sync.WaitGroup
}

// eventBuffer lets workers run a little ahead of the loop, but not pile up records.
const eventBuffer = 16

func newMailbox() *mailbox {
	ctx, stop := context.WithCancel(context.Background())
	return &mailbox{ctx: ctx, stop: stop, events: make(chan func(), eventBuffer)}
}

// post has the loop's goroutine run an event, unless the loop has ended.
func (m *mailbox) post(event func()) {
	select {
	case m.events <- event:
	case <-m.ctx.Done():
	}
}

// do is post that waits for the event to have run.
func (m *mailbox) do(event func()) error {
	done := make(chan struct{})
	m.post(func() {
		event()
		close(done)
	})
	select {
	case <-done:
		return nil
	case <-m.ctx.Done():
		return ErrClosed
	}
}

// after posts an event later.
func (m *mailbox) after(delay time.Duration, event func()) {
	time.AfterFunc(delay, func() { m.post(event) })
}

// inOrder has some workers call work with each number below n, and posts the events that it returns in
// the order of their numbers. It drops an event whose work the loop's end may have cut short.
func (m *mailbox) inOrder(n, workers int, work func(i int) (event func())) {
	turn := make([]chan struct{}, n+1) // turn[i] is closed once the events before i are posted
	for i := range turn {
		turn[i] = make(chan struct{})
	}
	close(turn[0])
	var next atomic.Int64
	for range min(n, workers) {
		m.workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				event := work(i)
				<-turn[i]
				if m.ctx.Err() == nil {
					m.post(event)
				}
				close(turn[i+1])
			}
		})
	}
}

// Go runs a caller's work beside the loop. Close ends its context and waits for it,
// so that no compiler which it starts outlives the loop.
func (m *mailbox) Go(work func(context.Context)) error {
	return m.do(func() { m.workers.Go(func() { work(m.ctx) }) })
}
