package rebuild

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Change is one save, as a source found it. All paths are absolute.
type Change struct {
	// Reach holds, by kernel, the changed paths that it may depend on.
	Reach map[string][]string
	// Times holds the latest moment at which each of those paths can have changed. It is zero for a folder,
	// a link, or a file that is gone or unread, where only a check can tell whether an event means a change.
	Times map[string]time.Time
	// Incidental says that those paths are only folders, and files that no kernel reads. Such a save is shown only if it has an effect.
	Incidental bool
	// Likely names the kernels whose code probably comes from the edited lines. They are built sooner.
	Likely []string
	// Unreached are edited sources that no kernel reads.
	Unreached []string
	// HostEdited says that code changed in a source that no kernel reads, but that the program may be made of.
	HostEdited bool

	// Workspace is set if the project was loaded again, and Settings are then the changed paths that give commands.
	Workspace *workspace.Workspace
	Settings  []string
	// CheckAll says that any kernel may have changed, as when events were lost.
	CheckAll bool

	setup *model.Setup // of Workspace
}

// apply takes in a save. A kernel that has certainly changed is outdated at once. One that only may have,
// a suspect, keeps its result until a check finds otherwise.
func (l *Loop) apply(c Change) {
	slog.Debug("change", "kernels", len(c.Reach), "paths", slices.Collect(maps.Keys(c.Times)), "reloaded", c.Workspace != nil, "all", c.CheckAll)
	var newCommands, gone []*kernelState
	if c.Workspace != nil {
		l.setup = l.withMachine(c.setup)
		newCommands, gone = l.adopt(c.Workspace)
	}
	if !l.options.Watch {
		return
	}
	reasons, paths, suspects := l.triage(c)
	for _, s := range newCommands {
		reasons[s], s.rank = "its command is new", rankOf(s, slices.Concat(c.Settings, c.Reach[s.kernel.Name]))
	}
	commandsChanged := len(newCommands)+len(gone) > 0
	if commandsChanged {
		paths = append(paths, c.Settings...)
	}

	set := l.newChangeSet()
	for name, causes := range c.Reach { // A check of some kernels may have found this save first.
		if s := l.kernels.byName[name]; s != nil && s.inSave() && s.item.set.lacksEventFor(causes, reasons) {
			if earlier := s.item.set; !set.listed || earlier.number > set.number {
				set = earlier
			}
		}
	}
	set.paths = lists.Distinct(append(paths, set.paths...))
	set.suspected, set.incidental = c.Reach, c.Incidental && len(c.Reach) > 0 && !commandsChanged
	if c.HostEdited {
		set.hostEdited, l.exec.owed = true, true
	}
	for _, s := range gone {
		l.join(set, s)
		s.item.final = &outcome{Reached: model.Reached{Name: s.kernel.Name, State: model.Unavailable, Effect: model.Deleted, From: s.standing.Build}}
	}
	l.rankLikely(c.Likely, set.paths)
	l.outdate(set, slices.Collect(maps.Keys(reasons)), func(s *kernelState) string { return reasons[s] })
	if c.CheckAll {
		suspects = slices.Clone(l.kernels.sorted)
	}
	l.check(slices.DeleteFunc(suspects, func(s *kernelState) bool { return reasons[s] != "" }), set)
	// An edit that reaches nothing is the most puzzling kind, so it gets a line too.
	if !set.listed && len(c.Unreached) > 0 {
		set.paths = c.Unreached
		l.timeline.add(set)
	}
	l.publish()
}

// triage divides the kernels that a change reaches. It ranks those that have certainly changed, and returns
// the reason for each and the paths to blame. The rest are suspects.
func (l *Loop) triage(c Change) (reasons map[*kernelState]string, paths []string, suspects []*kernelState) {
	reasons = map[*kernelState]string{}
	for _, s := range l.kernels.existing(slices.Collect(maps.Keys(c.Reach))) {
		// A query may have seen the save before the watcher reported it.
		certain := func(path string) bool {
			return c.Times[path].After(s.checkedAt) || c.Times[path].IsZero() && !s.provable()
		}
		if causes := c.Reach[s.kernel.Name]; slices.ContainsFunc(causes, certain) {
			reasons[s], s.rank = l.explainEdits(causes), rankOf(s, causes)
			paths = append(paths, causes...)
		} else {
			suspects = append(suspects, s)
		}
	}
	return reasons, paths, suspects
}

// rankLikely moves up the kernels that a source has named, or else those whose code changed when the paths were last saved.
func (l *Loop) rankLikely(names, paths []string) {
	likely := l.kernels.existing(names)
	if len(likely) == 0 {
		likely = l.timeline.changedLastTime(paths)
	}
	for _, s := range likely {
		s.rank = min(s.rank, involved)
	}
}

func rankOf(s *kernelState, changedPaths []string) rank {
	if slices.Contains(changedPaths, s.kernel.Job.Source) {
		return edited
	}
	return reached
}

func (l *Loop) explainEdits(paths []string) string {
	changes := lists.Map(paths, func(path string) record.Change { return record.Change{Path: path, Verb: record.Edited} })
	return record.Explain(l.Workspace().Root, changes)
}

// adopt makes a workspace the current one. It returns the kernels that are new or have a new command, and those that are gone.
func (l *Loop) adopt(ws *workspace.Workspace) (changed, gone []*kernelState) {
	changed, gone = l.kernels.replace(l.workspace.Swap(ws), ws)
	for _, s := range gone {
		s.abandon(nil)
	}
	return changed, gone
}

// outdate marks kernels stale, ends the work on their old inputs, and checks them, the most urgent first.
func (l *Loop) outdate(set *changeSet, states []*kernelState, reason func(*kernelState) string) {
	slices.SortFunc(states, func(a, b *kernelState) int { return cmp.Compare(a.kernel.Name, b.kernel.Name) })
	for _, s := range states {
		if s.pinned {
			s.rank = min(s.rank, pinned)
		}
		l.join(set, s)
		s.outdate(reason(s))
	}
	slices.SortStableFunc(states, func(a, b *kernelState) int { return cmp.Compare(a.rank, b.rank) })
	l.check(states, set)
}
