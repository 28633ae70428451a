// Package proc runs child processes that never outlive kdev.
//
// Each child runs in a process group apart from kdev's, so it gets no signal
// from the terminal and must not be given the terminal to read from.
package proc

import (
	"errors"
	"sync"
)

// Priority says how a group's processes compete for the CPU.
type Priority int

const (
	// Foreground is kdev's own priority.
	Foreground Priority = iota
	// Background yields to the user's own work.
	Background
)

// ErrClosed is the error of a Run that came after Close.
var ErrClosed = errors.New("the process group is closed")

// Group holds the processes of one compile. It is safe for concurrent use.
type Group struct {
	mu        sync.Mutex
	priority  Priority
	closed    bool
	guards    []*guard
	followers []*Group
}

// NewGroup returns an empty group. It starts nothing until the first Run.
func NewGroup(priority Priority) *Group {
	return &Group{priority: priority}
}

// Boost raises the group to the foreground. Later Runs start at normal
// priority; running processes are raised only if the system permits it.
func (g *Group) Boost() { g.setPriority(Foreground) }

func (g *Group) setPriority(priority Priority) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.priority == priority {
		return
	}
	g.priority = priority
	for _, guard := range g.guards {
		if !guard.dead {
			renice(guard.pgid(), priority)
		}
	}
	for _, follower := range g.followers {
		follower.setPriority(priority)
	}
}

// Lead gives a longer-lived group, which now works for this one, this one's priority and its boosts.
func (g *Group) Lead(follower *Group) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.followers = append(g.followers, follower)
	follower.setPriority(g.priority)
}

// Close kills whatever still runs in the group.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for _, guard := range g.guards {
		guard.kill()
	}
	g.guards = nil
}

// idleGuard returns a guard that no Run is using. Runs in sequence share one;
// concurrent ones cannot, because each is cancelled on its own. g.mu is held.
func (g *Group) idleGuard() (*guard, error) {
	if g.closed {
		return nil, ErrClosed
	}
	for _, guard := range g.guards {
		if guard.child == 0 && !guard.dead {
			return guard, nil
		}
	}
	guard, err := startGuard()
	if err != nil {
		return nil, err
	}
	g.guards = append(g.guards, guard)
	return guard, nil
}
