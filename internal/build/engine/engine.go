// Package engine gives the result of one compile command: from the cache where a record proves that
// it still holds, and from the compiler otherwise. The server, one-shot commands and the launcher
// all use it, on one cache folder, and it knows no compiler by name.
//
// It keeps four invariants:
//
//  1. A result is served only under a record whose every fact holds on this disk, in this environment.
//     Without that, an edit that no watcher reported would get the old binary.
//  2. A record is stored only if nothing in it changed between the start of the attempt and its end.
//     Without that, a save during a compile would tie the new source to the old binary for good.
//  3. A result's key covers all that made it: the tokens, the steps and the tools. So an entry never
//     changes its meaning, and any process or machine may write it. Without that, two writers could
//     leave one's record pointing at the other's binary.
//  4. A compile writes only in its scratch folder. Without that, background work would change the
//     user's tree, and could set off its own rebuild.
//
// A lookup tries the cheapest proof first: file status, content, one file's tokens (Checker.Check),
// then the preprocessed tokens (findByTokens), and only then compiles.
package engine

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Engine is safe for concurrent use.
type Engine struct {
	store    *cache.Store
	disk     *record.Disk
	pchQueue pchQueue
}

// New returns an engine over a cache.
func New(store *cache.Store) *Engine {
	return &Engine{store: store, disk: record.NewDisk(memory{store})}
}

// Request asks for the result of a job.
type Request struct {
	Job   *toolchain.Job
	Paths record.PathMap
	Deps  []string // absolute globs of inputs that no compiler reports

	// Force compiles even if there is a result.
	Force bool
	// NoCompile allows preprocessing, and no more.
	NoCompile bool
	// OnlyProvable gives a Missing result, with Cause Unprovable, in place of a compile that could not be reused.
	OnlyProvable bool
	// ForBuild says that the result stands in for the compiler. It must then have the very log that the
	// compiler would give, and a command that is known to have side effects is Missing, as if unprovable.
	ForBuild bool
	// Shared, if set, is asked before compiling, and offered each good result.
	Shared Shared

	Priority   proc.Priority
	Boost      <-chan struct{} // closed when someone starts waiting for a background build
	Timeout    time.Duration   // for each run of the compiler; 0 is none
	Parallel   int             // how many of the compile's steps may run side by side
	Live       io.Writer       // gets the compiler's output as it is written
	DeviceCode func(paths []string)
}

// Status says what a Result holds.
type Status uint8

// The statuses.
const (
	Missing Status = iota // no result; Reason says why
	Good
	Failed
)

// Cause is the kind of thing that made a miss.
type Cause string

// The causes.
const (
	NewCommand  Cause = "new command"
	InputEdited Cause = "input changed"
	ToolChanged Cause = "compiler changed"
	Lost        Cause = "result lost"
	Unprovable  Cause = "inputs not provable"
	Forced      Cause = "forced"
)

// Miss says why the most recent result of a command no longer serves. It is zero when that result does.
type Miss struct {
	Cause   Cause
	Reason  string
	Changes []record.Change
}

// Result is what a job gives now.
type Result struct {
	Status  Status
	Outcome model.Outcome
	Miss

	Key      cache.Key  // of the stored result; zero for a failure that is not remembered
	Artifact cache.Blob // see cache.Store.Path
	Exit     proc.Exit
	Stdout   []byte
	Stderr   []byte
	Depfile  []byte // only for a request that is ForBuild

	// Record lists what the result depends on. It is nil if kdev cannot see that.
	Record *record.Record
	// Unproven says why the record alone cannot show that the result still holds.
	Unproven string
	// Host fingerprints the source's host side: see syntax.HostSide. It is zero where there is none, or kdev cannot see it.
	Host digest.Sum
	// SideEffect says what the compiler does beyond writing the artifact and the depfile, or is "".
	SideEffect string
	// Incomplete says that preprocessing failed, so the record stops short.
	Incomplete bool

	Duration   time.Duration // of the compile that made it
	Background bool          // a server compiled it ahead of need
	Where      string        // where it came from, if not from this machine
}

// Log is all that the compiler printed.
func (r *Result) Log() []byte { return append(slices.Clip(r.Stdout), r.Stderr...) }

// Checker checks many kernels against one StatCache, so that shared headers are examined once. It is safe for concurrent use.
type Checker struct {
	*Engine
	*record.StatCache
	mu      sync.Mutex
	outside map[cache.Blob][]*section
}

// NewChecker returns a Checker that has seen nothing. It does not notice a change to a path that it has seen.
func (e *Engine) NewChecker() *Checker {
	return &Checker{Engine: e, StatCache: e.disk.NewStatCache(), outside: map[cache.Blob][]*section{}}
}

// ReadsAnyVariable reports whether a compiler or wrapper of any record that this engine has seen names one of the variables.
func (e *Engine) ReadsAnyVariable(names []string) bool { return e.disk.ReadsAnyVariable(names) }
