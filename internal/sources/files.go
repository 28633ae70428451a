package sources

import (
	"context"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
	"github.com/kdev-tools/kdev/watcher"
)

// files turns file events into changes of kernels, and keeps the watcher on all that any kernel depends on.
// In a server, it alone updates the graph and loads the project again.
type files struct {
	rebuild.BaseSource
	poll       bool
	generators *generators

	// mu is held from reading the disk until the loop has the change, so that changes arrive in order.
	mu          sync.Mutex
	watcher     *watcher.Watcher // nil without a server
	extra       extraInputs
	hostSources hostSources // nil unless there is a command to run
	recent      []pastBatch // oldest first
	// followed is the graph's generation when the folders were last given to the watcher.
	followed uint64
	refollow bool

	machine                                  rebuild.Machine
	configNotice, graphNotice, watcherNotice model.Notice
}

// pastBatch is kept for batchLife, in case a record that the graph has yet to learn of names one of its paths.
type pastBatch struct {
	paths []string
	came  time.Time
}

// batchLife far outlasts the way from a compile's last look at its inputs to Handle.
const batchLife = time.Minute

func (f *files) Start(port *rebuild.Port) error {
	f.Port = port
	if !f.Watching() {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	ws := f.Workspace()
	if err := f.watch(ws); err != nil {
		return err
	}
	f.machine.Devices = ws.Devices()
	f.adopt(ws)
	f.report()
	return f.Go(func(ctx context.Context) {
		ws.Store.Sweep()
		f.refresh() // The tree may have changed between loading and watching.
		for _, k := range ws.Project.Kernels {
			if ctx.Err() == nil {
				ws.History.See(k.Job.Source)
			}
		}
	})
}

// watch starts a watcher in place of the last.
func (f *files) watch(ws *workspace.Workspace) error {
	next, err := watcher.New(watcher.Options{Root: ws.Root, Skip: ws.Project.SkipFolder, Poll: f.poll})
	if err != nil {
		return err
	}
	if f.watcher != nil {
		_ = f.watcher.Close()
	}
	f.watcher, f.refollow = next, true
	err = f.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { _ = next.Close() })()
		for batch := range next.Batches() {
			f.onBatch(batch)
		}
		_ = next.Close() // This waits for the first call to end.
	})
	if err != nil {
		_ = next.Close()
	}
	return err
}

func (f *files) onBatch(batch watcher.Batch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.follow()
	slog.Debug("file events", "paths", batch.Paths, "rescan", batch.Rescan)
	if batch.Rescan {
		f.rescan()
		return
	}
	ws := f.Workspace()
	f.recent = slices.DeleteFunc(f.recent, func(b pastBatch) bool { return time.Since(b.came) > batchLife })
	f.recent = append(f.recent, pastBatch{batch.Paths, time.Now()})
	change := f.reachOf(ws, batch.Paths)
	f.generators.changed(batch.Paths)
	unread := lists.Keep(batch.Paths, func(path string) bool {
		_, read := change.Times[path]
		return !read && isOwn(ws, path)
	})
	if len(change.Reach) == 0 {
		change.Unreached = lists.Keep(unread, func(path string) bool { return lang.IsSource(path) && !f.generators.readsFrom(path) })
	}
	if f.hostSources != nil {
		change.HostEdited = f.hostSources.edited(lists.Keep(unread, func(path string) bool {
			return lang.IsSource(path) || lang.IsHostSource(path) || lang.IsPython(path)
		}))
	}
	if ws.Project.Reloads(batch.Paths) || slices.ContainsFunc(batch.Paths, f.extra.movesProgram) {
		f.reload(&change, batch.Paths)
	}
	_ = f.Apply(change) // It fails only when kdev is stopping.
}

// reachOf tells the graph of some changed paths, and finds the kernels that they reach.
func (f *files) reachOf(ws *workspace.Workspace, paths []string) rebuild.Change {
	change := rebuild.Change{Reach: ws.Graph.Update(paths), Times: map[string]time.Time{}}
	f.extra.addReach(change.Reach, paths)
	for _, causes := range change.Reach {
		for _, path := range causes {
			if _, known := change.Times[path]; !known {
				change.Times[path] = lastChange(ws, path)
			}
		}
	}
	change.Incidental = !slices.ContainsFunc(slices.Collect(maps.Keys(change.Times)), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode()&fs.ModeSymlink != 0 || !change.Times[path].IsZero()
	})
	change.Likely = likelyKernels(ws, f.Snapshot(), change)
	return change
}

// lastChange gives a time for rebuild.Change.Times. A file that no kernel reads may be among the causes only for the folder that it came with.
func lastChange(ws *workspace.Workspace, path string) time.Time {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || len(ws.Graph.Affected(path)) == 0 {
		return time.Time{}
	}
	return record.LastChange(path)
}

// isOwn leaves out hidden files, and those outside the project or in its build folders.
func isOwn(ws *workspace.Workspace, path string) bool {
	return filesys.Within(path, ws.Root) && !strings.HasPrefix(filepath.Base(path), ".") &&
		!ws.Project.SkipFolder(filepath.Dir(path))
}

// Handle tells the graph what the compilers really read.
func (f *files) Handle(_ context.Context, u rebuild.Update) {
	if !f.Watching() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var corrected []string
	earliest := time.Now()
	for _, r := range u.Results {
		result := r.Report.Result
		if result.Record != nil {
			read, absent := result.Record.Paths()
			more, newGlob := f.extra.addRecord(r.Kernel, result.Record)
			u.Workspace.Graph.Correct(r.Kernel.Name, read, append(absent, more...))
			corrected, f.refollow = append(corrected, r.Kernel.Name), f.refollow || newGlob
			if r.Began.Before(earliest) {
				earliest = r.Began
			}
		}
		if result.Incomplete || result.Status == engine.Missing {
			u.Workspace.Graph.MarkStale(r.Kernel.Name)
		}
	}
	f.recheckOvertaken(u.Workspace, corrected, earliest)
	f.follow(corrected...)
}

// recheckOvertaken has those of some kernels checked again that the events since a moment reach. Such an event
// came before the graph had their records, so it reached nothing if only the compiler knew of its file.
func (f *files) recheckOvertaken(ws *workspace.Workspace, corrected []string, since time.Time) {
	var paths []string
	for _, b := range f.recent {
		if b.came.After(since) {
			paths = append(paths, b.paths...)
		}
	}
	if len(paths) == 0 {
		return
	}
	reach := ws.Graph.Update(paths)
	f.extra.addReach(reach, paths)
	if overtaken := lists.Keep(corrected, func(name string) bool { return reach[name] != nil }); len(overtaken) > 0 {
		f.Recheck(overtaken)
	}
}

// follow brings the watcher up to date with the graph. If that adds folders, the kernels whose records
// may have named them are checked again, since what changed there until now went unseen.
func (f *files) follow(corrected ...string) {
	ws := f.Workspace()
	if f.refollow || f.followed != ws.Graph.Generation() {
		folders := slices.Concat(ws.Graph.Folders(), ws.Project.Folders(), f.generators.folders(), f.extra.folders())
		f.followed, f.refollow = ws.Graph.Generation(), false
		if f.watcher.Follow(folders) && len(corrected) > 0 {
			f.Recheck(corrected)
		}
		f.graphNotice.Text = firstOf(lists.Map(ws.Graph.Problems(), error.Error))
	}
	if mode := f.watcher.Mode(); mode.Polling != f.machine.Polling || mode.Reason != f.machine.PollReason {
		f.machine.Polling, f.machine.PollReason, f.watcherNotice = mode.Polling, mode.Reason, model.Notice{Text: mode.Reason}
	}
	f.report()
}

func (f *files) report() {
	machine := f.machine
	machine.Versions = maps.Clone(machine.Versions)
	f.Report(rebuild.News{Notices: notices(f.configNotice, f.graphNotice, f.watcherNotice), Machine: &machine})
}

// adopt follows what a newly loaded project depends on, and asks its compilers for their versions.
func (f *files) adopt(ws *workspace.Workspace) {
	f.extra.setKernels(ws)
	f.refollow = true
	if f.machine.Versions == nil {
		f.machine.Versions = map[string]string{}
	}
	for _, c := range ws.Overview().Setup().Compilers {
		if _, asked := f.machine.Versions[c.Path]; asked || c.Path == "" {
			continue
		}
		f.machine.Versions[c.Path] = ""
		_ = f.Go(func(ctx context.Context) {
			version := workspace.CompilerVersion(ctx, c.Path, ws.Env)
			f.mu.Lock()
			defer f.mu.Unlock()
			f.machine.Versions[c.Path] = version
			f.report()
		})
	}
}

// followNow is called when the generators' folders have changed.
func (f *files) followNow() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watcher != nil { // Otherwise Start is still to come, and follows them.
		f.refollow = true
		f.follow()
	}
}
