package rebuild

import (
	"context"
	"errors"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Builder does the work that the loop schedules: all that reads a kernel's files or runs a compiler.
// Workers call it, several at once. Tests put a fake toolchain in its place.
type Builder interface {
	// NewChecker returns a function for checks that share one look at the disk. It alone is called on
	// the loop's goroutine, and must read nothing until that function is.
	NewChecker(*workspace.Workspace) func(Check) Checked
	// Build brings a kernel up to date, and publishes the result. A job that fails on the cluster is built here next.
	Build(context.Context, Job) (*workspace.Report, error)
	// Preview runs beside Build, and returns what it can tell sooner, or nil. Only a server calls it.
	Preview(context.Context, Job) *model.EarlyNews
	// Idle says that the compiles which a save caused are over, so it may prepare for the next. Only a server calls it.
	Idle(context.Context)
	// FreeMemory returns the bytes that further compiles may take.
	FreeMemory() (bytes int64, known bool)
	// Close is called last, when no other call is under way.
	Close()
}

// Check asks whether the cache has a result for a kernel's inputs as they are now.
type Check struct {
	Kernel *project.Kernel
	// Previous is the kernel's latest result, or nil, and Before is what a new one is to be compared with.
	Previous *workspace.Report
	Before   workspace.Standing
	// Publish allows a result to be written to the kernel's publish path.
	Publish bool
}

// Checked is the answer to a Check.
type Checked struct {
	Report *workspace.Report
	// PreviousHolds says that the previous result, which no record can prove, has all its known inputs unchanged.
	PreviousHolds bool
}

// Job is one build of one kernel. Nothing in it changes, and its functions may be called from any goroutine.
type Job struct {
	Workspace *workspace.Workspace
	Kernel    *project.Kernel
	Request   engine.Request
	Before    workspace.Standing // see Check
	Site      Site
	// Snapshot is the latest that was published when the job began.
	Snapshot *model.Snapshot

	// Announce shows early news, and Running the node that a job on the cluster has got.
	Announce func(*model.EarlyNews)
	Running  func(node string)
}

// Site is where a job runs.
type Site uint8

// The sites. A job goes to the cluster only while some source reports News.RemoteSlots.
const (
	Here Site = iota
	OnCluster
)

// ErrReclaimed is the cause with which the context of a job on the cluster ends, if the loop takes the job back.
var ErrReclaimed = errors.New("its job was still pending when a slot came free")
