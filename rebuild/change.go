package rebuild

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Change is one save, as a source found it. All paths are absolute.
type Change struct {
	// Reach holds, by kernel, the changed paths that it may depend on.
	Reach map[string][]string
	// Times holds the latest moment at which each of those paths can have changed.
	Times map[string]time.Time
	// Likely names the kernels whose code probably comes from the edited lines. They are built sooner.
	Likely []string
	// Unreached are edited sources that no kernel reads.
	Unreached []string
	// Others are the edited C, C++ and Python files that no kernel reads, but that the program may be made of.
	Others []string

	// Workspace is set if the project was loaded again, and Settings are then the changed paths that give commands.
	Workspace *workspace.Workspace
	Settings  []string
	// CheckAll says that any kernel may have changed, as when events were lost.
	CheckAll bool

	setup *model.Setup // of Workspace
}

func (l *Loop) apply(c Change) {
	slog.Debug("change", "kernels", len(c.Reach), "paths", slices.Collect(maps.Keys(c.Times)), "reloaded", c.Workspace != nil, "all", c.CheckAll)
	var newCommands []*kernelState
	if c.Workspace != nil {
		l.setup = l.withMachine(c.setup)
		newCommands = l.adopt(c.Workspace)
	}
	if !l.options.Watch {
		return
	}
	reasons, paths := map[*kernelState]string{}, []string(nil)
	var alreadySeen []*kernelState
	for _, s := range l.kernels.existing(slices.Collect(maps.Keys(c.Reach))) {
		causes := c.Reach[s.kernel.Name]
		// A query may have seen the save before the watcher reported it.
		if !slices.ContainsFunc(causes, func(path string) bool { return c.Times[path].After(s.checkedAt) }) {
			alreadySeen = append(alreadySeen, s)
			continue
		}
		reasons[s], s.rank, paths = l.explainEdits(causes), rankOf(s, causes), append(paths, causes...)
	}
	for _, s := range newCommands {
		reasons[s], s.rank = "its command is new", rankOf(s, slices.Concat(c.Settings, c.Reach[s.kernel.Name]))
	}
	if len(newCommands) > 0 {
		paths = append(paths, c.Settings...)
	}
	set := l.newChangeSet()
	set.paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	likely := l.kernels.existing(c.Likely)
	if len(likely) == 0 {
		likely = l.timeline.changedLastTime(set.paths)
	}
	for _, s := range likely {
		s.rank = min(s.rank, involved)
	}
	l.outdate(set, slices.Collect(maps.Keys(reasons)), func(s *kernelState) string { return reasons[s] })
	if c.CheckAll {
		alreadySeen = slices.DeleteFunc(slices.Clone(l.kernels.sorted), func(s *kernelState) bool { return reasons[s] != "" })
	}
	l.check(alreadySeen, nil)
	if l.options.Exec != "" {
		l.exec.noteOthers(c.Others)
	}
	// An edit that reaches nothing is the most puzzling kind, so it gets a line too.
	if !set.listed && len(c.Unreached) > 0 {
		set.paths = c.Unreached
		l.list(set)
	}
	l.publish()
}

func rankOf(s *kernelState, changedPaths []string) rank {
	if slices.Contains(changedPaths, s.kernel.Job.Source) {
		return edited
	}
	return reached
}

func (l *Loop) explainEdits(paths []string) string {
	changes := make([]record.Change, len(paths))
	for i, path := range paths {
		changes[i] = record.Change{Path: path, Verb: record.Edited}
	}
	return record.Explain(l.Workspace().Root, changes)
}

// adopt makes a workspace the current one. It returns the kernels that are new, or have a new command.
func (l *Loop) adopt(ws *workspace.Workspace) []*kernelState {
	changed, gone := l.kernels.replace(l.workspace.Swap(ws), ws)
	for _, s := range gone {
		s.abandon(nil)
		if it := s.item; it != nil {
			l.leave(s)
			it.set.items = slices.DeleteFunc(it.set.items, func(other *item) bool { return other == it })
		}
	}
	return changed
}

// outdate marks kernels stale, ends the work on their old inputs, and checks them, the most urgent first.
func (l *Loop) outdate(set *changeSet, states []*kernelState, reason func(*kernelState) string) {
	for _, s := range states {
		if s.pinned {
			s.rank = min(s.rank, pinned)
		}
		l.join(set, s)
		s.outdate(reason(s))
	}
	slices.SortFunc(states, func(a, b *kernelState) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.kernel.Name, b.kernel.Name))
	})
	l.check(states, set)
}
