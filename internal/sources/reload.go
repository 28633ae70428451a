package sources

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// reload loads the project again after some paths changed, and adds it to the change.
// While kdev.toml is broken, the last good one stays in use.
func (f *files) reload(change *rebuild.Change, paths []string) {
	before := f.Workspace()
	ws, err := before.Reload(before.Graph)
	f.configNotice = configNotice(before, err)
	f.report()
	if err != nil {
		ws, err = before.ReloadWith(before.Config, before.Graph)
	}
	if err != nil {
		slog.Debug("the project cannot be loaded", "error", err)
		return
	}
	f.adopt(ws)
	change.Workspace, change.Settings = ws, settingsAmong(paths, before, ws)
	change.CheckAll = change.CheckAll || !samePermissions(before, ws)
	if !slices.Equal(before.Config.Exclude, ws.Config.Exclude) || slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == walk.IgnoreFileName }) {
		change.CheckAll = true
		if err := f.watch(ws); err != nil {
			f.watcherNotice = model.Notice{Text: err.Error(), Problem: true}
		}
	}
}

// configNotice tells why the project could not be loaded again. It is a doubt, since the results are then those of settings that the user has left.
func configNotice(ws *workspace.Workspace, err error) model.Notice {
	if err == nil {
		return model.Notice{}
	}
	notice := model.Notice{Problem: true, Doubt: true, Text: ws.Explain(err) + " (the last good settings stay in use)"}
	if fault, ok := errors.AsType[*config.Error](err); ok {
		notice.File, notice.Line = config.FileName, fault.Line
	}
	return notice
}

// settingsAmong picks the paths to name for a save that gave some kernels a new command, or removed them.
func settingsAmong(paths []string, before, ws *workspace.Workspace) []string {
	commanding := map[string]bool{}
	for _, k := range ws.Project.Kernels {
		if old := before.Kernel(k.Name); old == nil || !workspace.SameKernel(before, old, ws, k) {
			commanding[k.Job.Source] = true
			for _, path := range k.Job.OptionFiles {
				commanding[path] = true
			}
		}
	}
	for _, k := range before.Project.Kernels {
		if ws.Kernel(k.Name) == nil {
			commanding[k.Job.Source] = true
		}
	}
	return lists.Keep(paths, func(path string) bool {
		name := filepath.Base(path)
		return name == config.FileName || name == compdb.FileName || commanding[path]
	})
}

// rescan trusts nothing that was read before. f.mu must be held.
func (f *files) rescan() {
	f.Workspace().Graph.Reset()
	change := rebuild.Change{CheckAll: true}
	f.reload(&change, nil)
	f.generators.changed([]string{f.Workspace().Root})
	_ = f.Apply(change) // It fails only when kdev is stopping.
}

func (f *files) Prepare(context.Context, rebuild.Query) error {
	if f.Watching() {
		f.refresh()
	}
	return nil
}

// refresh makes sure that the loop's kernels are those on disk, whatever the watcher has said.
func (f *files) refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	current := f.Workspace()
	if f.configNotice.Text == "" && !current.Project.Moved() {
		return
	}
	if now, err := current.Reload(depgraph.New()); err == nil && sameProject(current, now) {
		f.configNotice = model.Notice{}
	} else {
		slog.Debug("the project changed without an event", "error", err)
		f.rescan()
	}
	f.follow()
}

func sameProject(a, b *workspace.Workspace) bool {
	return reflect.DeepEqual(a.Config, b.Config) && samePermissions(a, b) &&
		slices.Equal(a.Project.Notices, b.Project.Notices) && slices.EqualFunc(a.Project.Kernels, b.Project.Kernels, func(ka, kb *project.Kernel) bool {
		return workspace.SameKernel(a, ka, b, kb)
	})
}

// samePermissions compares what decides, besides a kernel itself, whether it may be published.
func samePermissions(a, b *workspace.Workspace) bool {
	return slices.Equal(a.Project.Untrusted(), b.Project.Untrusted()) && slices.Equal(a.Project.Doubts, b.Project.Doubts)
}
