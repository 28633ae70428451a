// Package ptrace runs a process tree, reports the programs that it ran and the paths that it used,
// and keeps it from changing the user's folders.
//
// It needs Linux, with ptrace and seccomp filters. A filter stops the tree only at system calls that
// take a path, so reading, writing and computing run at full speed. The tree cannot gain privileges,
// as through sudo. This guards against accidents, not against a program that means to escape.
package ptrace

import (
	"errors"
	"sync"
	"syscall"
)

// ErrUnavailable means that this system does not let kdev observe a process. Nothing was run.
var ErrUnavailable = errors.New("this system does not let kdev trace the compiler (ptrace)")

// Use is the set of things that processes did with one path.
type Use uint8

// The uses. Those before Written tell what was there at the time.
const (
	Read     Use = 1 << iota // a file was opened for reading, or run
	Listed                   // a folder was opened
	Probed                   // something was there, and only its status was asked for
	Missed                   // nothing was there
	Followed                 // a link was read
	Searched                 // it is a program that was found through PATH
	Written                  // it was created, replaced, changed or removed
	Appended                 // it was opened only to add to its end, as a log is
)

// Exec is one program that was started.
type Exec struct {
	Path       string // absolute, as it was asked for: it may be a link or a script
	Executable string // the real file that runs, which for a script is its interpreter
	Dir        string
	Args, Env  []string
}

// Report is what one process tree did. Paths are absolute, and keep the links and ".." they were given with.
type Report struct {
	Execs []Exec // in order
	Paths map[string]Use
	// Partial says that a process escaped observation, as a 32-bit program does.
	Partial bool
}

// Options say how closely to observe.
type Options struct {
	// Overlay, if set, takes the writes to protected folders.
	Overlay *Overlay
	// WritesOnly leaves reads unreported, which spares a preprocessor thousands of stops.
	// They do not see the overlay either.
	WritesOnly bool
	// Niceness, if it is not 0, is the tree's.
	Niceness int
	// Tap, if set, lets the report be read while the tree runs.
	Tap *Tap
}

// Tap hands out the report of one running tree in parts. It is safe for concurrent use.
type Tap struct {
	mu     sync.Mutex
	report *Report
}

// Take returns what the tree has done since the last call. That is partial unless the tree is being observed.
func (t *Tap) Take() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.report == nil {
		return Report{Partial: true}
	}
	taken := *t.report
	*t.report = Report{Paths: map[string]Use{}, Partial: taken.Partial}
	return taken
}

// Ending is how the tree's first process ended, and what the tree had done by then.
type Ending struct {
	Status syscall.WaitStatus
	Usage  syscall.Rusage
	Report
}

// Process is a running tree.
type Process struct {
	Pid   int
	ended chan Ending
}

// Wait returns once the first process has ended. Those that it leaves behind end with kdev at the latest.
func (p *Process) Wait() Ending { return <-p.ended }
