// Package live tells what observed programs run, swaps edits into them, and times edits on their captured launches.
//
// Three invariants hold it up:
//
//   - Running code is called current only if its hash is that of what the sources compile to now.
//     Names, paths and dates only choose what to compile, and word the reasons.
//   - A swap or a replay needs a baseline: sources that are shown to compile to the running code.
//     Without one, kdev cannot know what an edit changed for the host, and so it refuses.
//   - A function is called swapped only once the process has launched the new code.
package live

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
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

func (j *Judge) function(p *journal.Process, f *journal.Function, l *link, current *build) model.Launched {
	symbol := gpubin.Symbol(f.Name)
	shown := model.Launched{
		Name: gpubin.PlainName(symbol), Symbol: symbol, Launches: f.Launches(), SwappedLaunches: uint64(f.Swapped), Shape: f.Shape,
		Shapes: slices.Clone(f.Shapes), Failures: f.Failures, Verdict: model.CodeUnknown, Reason: l.trouble,
	}
	if f.Failures > 0 {
		shown.Error = errorName(l.Module.API, int(f.Error))
	}
	if l.Module.File != "" {
		shown.File = j.ws.Show(l.Module.File)
	}
	shown.FromPTX = l.running != nil && l.running.IsPTX()
	if current == nil {
		return shown
	}
	shown.Kernel, shown.Source, shown.Code, shown.Texts = current.kernel, current.source, current.id(), current.Sources
	shown.Reason = current.failure
	if current.image == nil {
		if current.broken && l.base != nil {
			shown.Verdict = model.CodeStale
		}
		return shown
	}
	own, ran := l.running.Entries[symbol].Hash, hashIn(p, f.Order, f)
	if f.Order == 0 {
		ran = own
	}
	wanted, exists := current.image.Entries[symbol]
	switch {
	case own.IsZero() || ran.IsZero():
		shown.Reason = "kdev cannot read the code that it ran"
	case wanted.Hash != ran:
		shown.Verdict, shown.Reason = j.explainDifference(l, current, exists)
		shown.Persists = persists(l, current)
		next := hashIn(p, p.Order, f)
		shown.Pending = p.Running && exists && (next == wanted.Hash || next.IsZero() && own == wanted.Hash)
		if shown.Pending && f.Graphs > 0 && own != wanted.Hash {
			shown.Pending, shown.Reason = false, graphReason
		} else if shown.Pending {
			shown.Reason = "the new code takes over at its next launch"
		} else if p.Live && p.Running && readRestarts(p)[f.Module].Code != shown.Code && journal.IsSupervised(filepath.Dir(p.Folder)) {
			shown.Pending = true // `kdev run` has yet to swap it or refuse.
		}
	case f.Graphs > 0 && own != ran:
		shown.Verdict, shown.Reason = model.CodeStale, graphReason
	case p.OpaqueGraphs && own != ran:
		shown.Reason = "a CUDA graph that kdev cannot look into may still launch the old code"
	case f.Order != 0:
		shown.Verdict = model.CodeSwapped
	default:
		shown.Verdict = model.CodeCurrent
	}
	if shown.Verdict == model.CodeCurrent || shown.Verdict == model.CodeSwapped {
		if d := cmp.Or(j.checkSpelledOut(l, current, shown.Name), j.checkCopies(current), j.checkHostSide(l, current)); d != nil {
			shown.Verdict, shown.Reason = d.verdict, d.reason
		}
	}
	return shown
}

const graphReason = "an instantiated CUDA graph holds the old code, and keeps it until the program restarts"

// persists reports whether old code came from a file that is still there, or was had although the edit came first.
func persists(l *link, current *build) bool {
	if l.Module.File != "" {
		info, err := os.Stat(l.Module.File)
		return err == nil && info.ModTime().Equal(l.made())
	}
	return !slices.ContainsFunc(current.Sources.Paths(), func(path string) bool {
		return path != current.kept && (!filesys.IsFile(path) || filesys.Changed(path).After(l.Started))
	})
}

// hashIn returns the hash of the code that an order gives a function, or zero.
func hashIn(p *journal.Process, order uint32, f *journal.Function) digest.Sum {
	for _, s := range p.Swaps(order) {
		if s.Module == f.Module && s.Name == f.Name {
			return s.Hash
		}
	}
	return digest.Sum{}
}

// explainDifference judges running code that is not what the sources give. Other flags would make it differ too.
func (j *Judge) explainDifference(l *link, current *build, exists bool) (model.CodeVerdict, string) {
	edited := j.editedSince(l, current)
	switch {
	case l.base != nil && l.base.Copy:
		return model.CodeStale, "the program compiled another text than " + current.source + ", such as an old copy"
	case l.base != nil && !exists:
		return model.CodeStale, current.source + " no longer has this function with these parameters"
	case l.base != nil && len(edited) == 0:
		return model.CodeStale, "the command or the compiler of " + current.source + " has changed"
	case l.base != nil:
		return model.CodeStale, "it was compiled before the last edit of " + model.Some(edited, 2)
	case l.Module.File != "" && len(edited) > 0:
		return model.CodeStale, fmt.Sprintf("%s was built before the last save of %s, and its code differs", j.ws.Show(l.Module.File), model.Some(edited, 2))
	case current.recorded != nil && !l.compiledHere:
		return model.CodeStale, unreproduced(current)
	case l.Module.File == "" && current.origin == model.Recorded && !l.compiledHere:
		return model.CodeStale, "the program did not compile it, as when a JIT's cache serves it, and its own options now give other code"
	}
	return model.CodeUnknown, unreproduced(current)
}

func unreproduced(current *build) string {
	if r := current.recorded; r != nil && (r.Cached || r.Overridden) {
		return "Triton's cache or an override gave it other code than its sources do; `kdev why " + workspace.Quote(current.source) + "` names the entry to remove"
	} else if r != nil {
		return "its files do not reproduce the running code: the program changes what it reads at run time"
	}
	if current.guessed {
		return "the flags of " + current.source + " were guessed, and do not reproduce the running code; build under `kdev run`, or give them in kdev.toml"
	}
	return "the command of " + current.kernel + " does not reproduce the running code; build the program again under `kdev run`"
}

// editedSince names the files of a build that are not what the running code was made from.
func (j *Judge) editedSince(l *link, current *build) (names []string) {
	before := source.Tree{}
	if l.base != nil {
		before = l.base.Sources
	} else {
		for path := range current.Sources {
			before[path], _ = j.index.At(path, l.made())
		}
	}
	for _, path := range source.Edited(before, current.Sources) {
		names = append(names, j.ws.Show(path))
	}
	return names
}

// loadProblems words the modules that the driver refused.
func (j *Judge) loadProblems(p *journal.Process) (problems []string) {
	for _, m := range p.Modules {
		if m.Error == 0 || m.Installed {
			continue
		}
		what := "a module from memory"
		if m.File != "" {
			what = j.ws.Show(m.File)
		}
		problem := fmt.Sprintf("cannot load %s on this sm_%d GPU: %s", what, m.Capability, errorName(m.API, m.Error))
		if data, err := p.Image(m); err == nil {
			if code, err := gpubin.Read(data); err == nil {
				targets := code.TargetsBeyond(&gpubin.Binary{}, func(model.Function) bool { return true })
				problem += fmt.Sprintf("; it has code for %s, so build it for sm_%d", strings.Join(targets, ", "), m.Capability)
			}
		}
		problems = append(problems, problem)
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}
