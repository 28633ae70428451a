package rebuild

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/watcher"
)

// watching keeps the watcher on all that any kernel depends on.
type watching struct {
	watcher *watcher.Watcher
	// programs holds the paths at which a compiler is, or would be found first.
	programs map[string]bool
	globs    map[glob]map[*entry]bool
	// followed is the graph's generation when the folders were last given to the watcher.
	followed uint64
	refollow bool
	// exposed are the kernels whose records may name folders that are not watched yet.
	exposed []*entry
}

// glob is an absolute pattern whose matches a kernel depends on.
type glob string

func (g glob) base() string {
	base, _ := doublestar.SplitPattern(string(g))
	return base
}

func (g glob) reachedBy(path string) bool {
	if doublestar.MatchUnvalidated(string(g), path) || strings.HasPrefix(g.base()+"/", path+"/") {
		return true
	}
	// A folder stands for all below it. What was in one that has gone, the graph knows.
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && strings.HasPrefix(path, g.base()+"/") &&
		slices.ContainsFunc(record.Expand(string(g)), func(match string) bool { return strings.HasPrefix(match, path+"/") })
}

func (l *Loop) startWatcher() error {
	next, err := watcher.New(watcher.Options{Root: l.ws.Root, Skip: l.ws.Project.SkipFolder, Poll: l.options.Poll})
	if err != nil {
		return err
	}
	if l.watcher != nil {
		_ = l.watcher.Close()
	}
	l.watcher, l.refollow = next, true
	return nil
}

// correct tells the graph what a compiler really read.
func (l *Loop) correct(e *entry, r *workspace.Report) {
	if !l.options.Watch || r.Result.Record == nil {
		return
	}
	read, watched := r.Result.Record.Paths()
	for f := range r.Result.Record.Facts() {
		switch f.Kind {
		case record.Program:
			_, absent := proc.LookPath(f.Path, e.kernel.Job.Command.Dir, e.kernel.Job.Command.Getenv("PATH"))
			watched = append(watched, absent...)
		case record.Listing:
			l.watchGlob(glob(f.Path), e)
		default:
		}
	}
	l.ws.Graph.Correct(e.kernel.Name, read, watched)
	if l.exposed = append(l.exposed, e); r.Result.Incomplete {
		l.doubt(e)
	}
}

func (l *Loop) doubt(e *entry) {
	if l.options.Watch {
		l.ws.Graph.Doubt(e.kernel.Name)
	}
}

func (l *Loop) watchGlob(g glob, e *entry) {
	if l.globs[g] == nil {
		l.globs[g], l.refollow = map[*entry]bool{}, true
	}
	l.globs[g][e] = true
}

// watchPrograms finds where a change would give some kernel another compiler.
func (l *Loop) watchPrograms() {
	type search struct{ name, dir, path string }
	searched := map[search]bool{}
	l.programs, l.refollow = map[string]bool{}, true
	for _, e := range l.order {
		cmd := e.kernel.Job.Command
		if s := (search{cmd.Args[0], cmd.Dir, cmd.Getenv("PATH")}); !searched[s] {
			searched[s] = true
			found, absent := proc.LookPath(s.name, s.dir, s.path)
			for _, path := range append(absent, found) {
				if path != "" {
					l.programs[filepath.Join(filesys.Real(filepath.Dir(path)), filepath.Base(path))] = true
				}
			}
		}
	}
}

// movesProgram reports whether a change of path, or of all below it, could give some kernel another compiler.
func (l *Loop) movesProgram(path string) bool {
	for program := range l.programs {
		if program == path || filepath.Dir(program) == path {
			return true
		}
	}
	return false
}

// follow brings the watcher up to date with the graph.
func (l *Loop) follow() {
	if l.watcher == nil {
		return
	}
	exposed := l.exposed
	if l.exposed = nil; l.refollow || l.followed != l.ws.Graph.Generation() {
		folders := slices.Concat(l.ws.Graph.Folders(), l.ws.Project.Folders(), l.generators.folders())
		for path := range maps.Keys(l.programs) {
			folders = append(folders, filepath.Dir(path))
		}
		for g := range l.globs {
			folders = append(folders, g.base())
		}
		l.followed, l.refollow = l.ws.Graph.Generation(), false
		if l.watcher.Follow(folders) {
			l.check(exposed, nil) // What changed in the new folders until now went unseen.
		}
		l.reportProblems()
	}
	if mode := l.watcher.Mode(); mode.Polling != l.setup.Polling || mode.Reason != l.setup.PollReason {
		setup := *l.setup
		setup.Polling, setup.PollReason = mode.Polling, mode.Reason
		l.setup = &setup
		l.notify(watcherTopic, mode.Reason, false)
	}
}

// changeTimes returns a function that tells the latest moment at which a path can have changed.
func (l *Loop) changeTimes() func(path string) time.Time {
	known := map[string]time.Time{}
	return func(path string) time.Time {
		if _, ok := known[path]; !ok {
			known[path] = record.LastChange(path)
		}
		return known[path]
	}
}
