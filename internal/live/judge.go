// Package live tells what observed programs run, swaps edits into them, and times edits on their captured launches.
//
// Three invariants hold it up:
//
//   - Running code is called current only if its hash is that of what the sources compile to now.
//     Names, paths and dates only choose what to compile, and word the reasons.
//   - A swap or a replay needs a baseline: sources that are shown to compile to the running code.
//     Without one, kdev cannot know what an edit changed for the host, and so it refuses.
//   - A function is called swapped only once the process has launched the new code.
//
// A Supervisor follows the records that the observer writes in a `kdev run`. A Judge makes a link from each
// loaded module to its sources, through the backend for CUDA, OpenCL or Triton, which also gives the build of those
// sources now. verdict.go compares the two, safety.go checks an edit, swap.go orders it, and timing.go replays it.
package live

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Effort says whether a Judge may compile the project's kernels.
type Effort int

// The efforts.
const (
	// Compile builds whatever a verdict needs.
	Compile Effort = iota
	// Follow leaves the project's kernels to a server's own scheduler.
	Follow
)

// Judge compares what processes run with a project's sources. It belongs to one goroutine.
type Judge struct {
	ws     *workspace.Workspace
	effort Effort
	index  *source.Index

	builtElsewhere int    // see Built
	beforeCompile  func() // if set, it is called when a kernel turns out to need the compiler

	records map[string]*journal.Process // by folder
	links   map[linkKey]*link
	builds  map[buildKey]*build
	timed   map[string]digest.Sum // the code of each capture at the last save
}

type linkKey struct {
	folder string
	module int
}

// NewJudge reads nothing until it is asked about a process.
func NewJudge(ws *workspace.Workspace, effort Effort) *Judge {
	return &Judge{ws: ws, effort: effort, records: map[string]*journal.Process{}, links: map[linkKey]*link{}, builds: map[buildKey]*build{}, timed: map[string]digest.Sum{}}
}

// Use gives the judge a project that was loaded again.
func (j *Judge) Use(ws *workspace.Workspace) { j.ws = ws }

// Built tells a judge that follows a server that there are new builds, which may explain more.
func (j *Judge) Built() { j.builtElsewhere++ }

func (j *Judge) refresh() {
	if j.index == nil {
		j.index = source.NewIndex(j.ws.Root, j.ws.Project.SkipFolder)
	} else {
		j.index.Refresh()
	}
}

// RecentRuns is how many runs that have ended are shown.
const RecentRuns = 5

// Recent judges the processes that run, and those of the last few runs. The newest comes first.
func (j *Judge) Recent(ctx context.Context, runs int) []model.Process {
	var records []*journal.Process
	known := map[string]*journal.Process{}
	for _, run := range slices.Backward(journal.Runs(j.ws.StateDir)) {
		before := len(records)
		for _, folder := range slices.Backward(journal.Processes(run)) {
			p := j.records[folder]
			if p == nil {
				p = &journal.Process{Folder: folder}
			}
			if p.Update() && (p.Running || runs > 0) && hasRun(p) {
				records, known[folder] = append(records, p), p
			}
		}
		if len(records) > before {
			runs--
		}
	}
	j.records = known
	for key := range j.links {
		if known[key.folder] == nil {
			delete(j.links, key)
		}
	}
	processes := []model.Process{}
	if len(records) > 0 {
		j.refresh()
	}
	now := map[unitKey]*build{}
	for _, p := range records {
		processes = append(processes, j.process(ctx, p, now))
	}
	return processes
}

func hasRun(p *journal.Process) bool {
	for _, m := range p.Modules {
		if m.Error != 0 {
			return true
		}
	}
	return len(p.Functions) > 0
}

// process judges one process. now holds the builds that are known to be current.
func (j *Judge) process(ctx context.Context, p *journal.Process, now map[unitKey]*build) model.Process {
	shown := model.Process{
		PID: p.PID, Command: workspace.Quote(p.Args()...), Running: p.Running, Live: p.Live, Started: p.Started.Time(), Functions: []model.Launched{},
		Run: filepath.Base(filepath.Dir(p.Folder)), Complete: !p.Lost && !p.OpaqueGraphs, Problems: j.loadProblems(p),
	}
	if p.Lost {
		shown.Problems = append(shown.Problems, "part of its record is missing: the disk was full, or the driver is older than CUDA 12.4")
	}
	restarts := readRestarts(p)
	for _, f := range p.Functions {
		if f.Launches() == 0 && f.Failures == 0 {
			continue
		}
		l := j.linkOf(ctx, p, f)
		if l == nil {
			shown.LibraryFunctions++
			continue
		}
		launched := j.function(p, f, l, j.current(ctx, l, now))
		if r := restarts[f.Module]; launched.Verdict != model.CodeCurrent && launched.Verdict != model.CodeSwapped && p.Running && r.Code == launched.Code {
			launched.Restart = r.Cause
		}
		shown.Functions = append(shown.Functions, launched)
	}
	return shown
}

// mayBeProjects tells, without compiling, a function that may be the project's from one that is a library's.
func mayBeProjects(index *source.Index, m *journal.Module, raw string) bool {
	name := gpubin.PlainName(gpubin.Symbol(raw))
	if !m.Installed {
		return m.File != "" || m.API == journal.OpenCL || len(index.Mentioning(name)) > 0
	}
	// A project may be installed too, but it also calls libraries by the names of their kernels.
	return slices.ContainsFunc(index.Mentioning(name), func(path string) bool {
		return lang.IsSource(path) && slices.Contains(source.Entries(index.Now()[path]), name)
	})
}
