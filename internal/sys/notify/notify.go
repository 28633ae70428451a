// Package notify lets one goroutine tell others of news without ever waiting for them. A slow reader skips states, so nothing queues up.
package notify

import "sync"

// Latest holds a value that is replaced now and then. Its zero value is ready, and it is safe for concurrent use.
type Latest[T any] struct {
	mu       sync.Mutex
	value    T
	outdated chan struct{} // nil until someone has loaded the value
}

// Load returns the value, and a channel that the next Store closes.
func (l *Latest[T]) Load() (T, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outdated == nil {
		l.outdated = make(chan struct{})
	}
	return l.value, l.outdated
}

// Store replaces the value.
func (l *Latest[T]) Store(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outdated != nil {
		close(l.outdated)
	}
	l.value, l.outdated = value, nil
}

// Flag tells one reader that there is work. Receiving from it lowers it.
type Flag chan struct{}

// NewFlag returns one that is lowered.
func NewFlag() Flag { return make(Flag, 1) }

// Raise does nothing if the flag is up already.
func (f Flag) Raise() {
	select {
	case f <- struct{}{}:
	default:
	}
}
