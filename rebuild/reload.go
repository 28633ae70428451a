package rebuild

import (
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// adopt makes a workspace the current one. It returns the kernels that are new, or have a new command.
func (l *Loop) adopt(ws *workspace.Workspace) (changed []*entry) {
	old, before := l.entries, l.ws
	pins := ws.Pins()
	l.ws, l.entries, l.order = ws, make(map[string]*entry, len(ws.Project.Kernels)), nil
	l.current.Store(ws)
	if l.globs == nil {
		l.globs = map[glob]map[*entry]bool{}
	}
	for _, k := range ws.Project.Kernels {
		e := old[k.Name]
		if delete(old, k.Name); e == nil {
			e = &entry{rank: reached, pinned: slices.Contains(pins, k.Name)}
		}
		if e.kernel == nil || !sameKernel(before, e.kernel, ws, k) {
			shown := ws.Describe(k)
			shown.Pinned = e.pinned
			e.shown, changed = &shown, append(changed, e)
		}
		e.kernel, l.entries[k.Name], l.order = k, e, append(l.order, e)
		for _, dep := range k.Deps {
			l.watchGlob(glob(dep), e)
		}
	}
	for _, e := range old {
		l.drop(e)
	}
	if l.options.Watch {
		l.watchPrograms()
	}
	l.describeSetup()
	l.generators.configure(l)
	l.loads.configure(l)
	l.cluster.configure(l)
	l.dirty = true
	return changed
}

func (l *Loop) drop(e *entry) {
	l.abandon(e)
	if m := e.place; m != nil {
		l.leave(e)
		m.wave.members = slices.DeleteFunc(m.wave.members, func(other *member) bool { return other == m })
	}
	for g, users := range l.globs {
		if delete(users, e); len(users) == 0 {
			delete(l.globs, g)
		}
	}
}

func sameKernel(wsA *workspace.Workspace, a *project.Kernel, wsB *workspace.Workspace, b *project.Kernel) bool {
	return a.Name == b.Name && a.Origin == b.Origin && a.Blocked == b.Blocked && a.GuessedFlags == b.GuessedFlags && a.Publish == b.Publish &&
		slices.Equal(a.Job.Command.Args, b.Job.Command.Args) && slices.Equal(wsA.Request(a).Recipe(), wsB.Request(b).Recipe())
}

// reload loads the project again after some paths changed, and adds the kernels that differ to w.
// While kdev.toml is broken, the last good one stays in use.
func (l *Loop) reload(w *wave, paths []string) {
	before := l.ws
	ws, err := before.Reload(before.Graph)
	if l.reportConfig(err); err != nil {
		if ws, err = before.ReloadWith(before.Config, before.Graph); err != nil {
			return
		}
	}
	changed := l.adopt(ws)
	if !slices.Equal(before.Config.Exclude, ws.Config.Exclude) || slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == ".gitignore" }) {
		if err := l.startWatcher(); err != nil {
			l.notify(watcherTopic, err.Error(), true)
		}
		defer l.check(l.order, nil)
	} else if !samePermissions(before, ws) {
		defer l.check(l.order, nil) // What may be published has changed.
	}
	if !w.listed {
		w.paths = l.culprits(paths, changed)
	}
	for _, e := range changed {
		if e.rank = reached; slices.Contains(paths, e.kernel.Job.Source) {
			e.rank = edited
		}
	}
	l.outdate(w, changed, func(*entry) string { return "its command is new" })
}

// culprits picks the paths to name for a save that changed the set of kernels.
func (l *Loop) culprits(paths []string, changed []*entry) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		name := filepath.Base(path)
		return name != config.FileName && name != "compile_commands.json" && !slices.ContainsFunc(changed, func(e *entry) bool {
			return e.kernel.Job.Source == path || slices.Contains(e.kernel.Job.OptionFiles, path)
		})
	})
}

// rescan trusts nothing that was read before.
func (l *Loop) rescan() {
	l.ws.Graph.Reset()
	w := l.newWave(nil)
	l.reload(w, nil)
	l.check(l.order, w)
	l.generators.changed(l, []string{l.ws.Root})
}

// refresh makes sure that the kernels are those on disk, whatever the watcher has said.
// It loads the project on the caller's goroutine, and troubles the loop only if it differs.
func (l *Loop) refresh() error {
	current := l.Workspace()
	if !current.Project.Moved() && !l.configBroken.Load() {
		return nil
	}
	now, err := current.Reload(depgraph.New())
	if err == nil && sameProject(current, now) {
		return l.do(func() { l.reportConfig(nil) })
	}
	return l.do(l.rescan)
}

func sameProject(a, b *workspace.Workspace) bool {
	return reflect.DeepEqual(a.Config, b.Config) && samePermissions(a, b) &&
		slices.Equal(a.Project.Notices, b.Project.Notices) && slices.EqualFunc(a.Project.Kernels, b.Project.Kernels, func(ka, kb *project.Kernel) bool {
		return sameKernel(a, ka, b, kb)
	})
}

// samePermissions compares what decides, besides a kernel itself, whether it may be published.
func samePermissions(a, b *workspace.Workspace) bool {
	return slices.Equal(a.Project.Untrusted(), b.Project.Untrusted()) && slices.Equal(a.Project.Doubts, b.Project.Doubts)
}
