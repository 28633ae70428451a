package rebuild

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxChangeSets bounds the timeline.
const maxChangeSets = 100

// timeline holds the latest saves, oldest first.
type timeline []*changeSet

// changeSet is the work that one save causes. One from an earlier run has only its number and shown.
type changeSet struct {
	number     int
	listed     bool // it is on the timeline
	start      bool // it is the server's start
	incidental bool // see Change
	hostEdited bool // see Change
	time       time.Time
	took       time.Duration // until its work first ended
	paths      []string
	// suspected holds, by kernel, the paths of events that may mean no change.
	suspected map[string][]string
	items     []*item
	// compileBudget is how many more compiles the cap allows, and held are the kernels that wait for one.
	compileBudget int
	held          []*item
	// previews counts the kernels that got one. wrongPreview says that a full compile refuted one.
	previews     int
	wrongPreview bool

	diffed    int // how many of paths the diff covers, or will
	diffSince time.Time
	diff      string
	exec      *model.Exec

	shown   *model.Save
	touched bool // shown may be out of date
}

// item is a kernel in a changeSet. It follows the kernel, through any cancel or retry, until that is fresh or a later save reaches it.
type item struct {
	set     *changeSet
	state   *kernelState
	before  workspace.Standing
	working bool     // the work that the save itself caused has not ended
	charged bool     // it holds one compile of the budget
	final   *outcome // nil while it follows the kernel
}

// charge takes a compile from the budget, and reports whether the kernel has one.
func (it *item) charge() bool {
	if !it.charged && it.set.compileBudget > 0 {
		it.charged = true
		it.set.compileBudget--
	}
	return it.charged
}

// close stops an item from following its kernel.
func (it *item) close() {
	if it != nil && it.final == nil {
		it.final, it.working, it.set.touched = new(it.outcome().closed()), false, true
	}
}

// lacksEventFor reports whether only a check found the save, it is of one of some paths, and it has no result yet
// for the kernels that an event outdates.
func (set *changeSet) lacksEventFor(paths []string, outdated map[*kernelState]string) bool {
	return set.suspected == nil && !set.start &&
		slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(set.paths, path) }) &&
		!slices.ContainsFunc(set.items, func(it *item) bool { return outdated[it.state] != "" && !it.working })
}

func (set *changeSet) addPaths(paths []string) {
	set.paths, set.touched = lists.AppendNew(set.paths, paths...), true
}

func (t timeline) lastNumber() int {
	if len(t) == 0 {
		return -1
	}
	return t[len(t)-1].number
}

// add numbers a changeSet and puts it on the timeline, unless it is there.
func (t *timeline) add(set *changeSet) {
	if !set.listed {
		set.number, set.listed, set.touched = t.lastNumber()+1, true, true
		*t = append(slices.Delete(*t, 0, max(len(*t)+1-maxChangeSets, 0)), set)
	}
}

// changedLastTime returns the kernels whose machine code changed when one of these files was last saved.
func (t timeline) changedLastTime(paths []string) (states []*kernelState) {
	for _, earlier := range slices.Backward(t) {
		if !slices.ContainsFunc(earlier.paths, func(path string) bool { return slices.Contains(paths, path) }) {
			continue
		}
		for _, it := range earlier.items {
			if it.final != nil && it.final.Effect == model.ChangedCode {
				states = append(states, it.state)
			}
		}
		break
	}
	return states
}

// lastToChangeProgram returns the latest save that reached a kernel or edited a host source, or nil.
func (t timeline) lastToChangeProgram() *changeSet {
	for _, set := range slices.Backward(t) {
		if set.hostEdited || len(set.items) > 0 {
			return set
		}
	}
	return nil
}

// newChangeSet returns one that is not yet on the timeline.
func (l *Loop) newChangeSet() *changeSet {
	now := time.Now()
	return &changeSet{time: now, diffSince: now.Add(-time.Second), compileBudget: l.Workspace().Config.MaxBackground}
}

// diffSources has a worker add the diff of the files that have joined a changeSet since it was last called.
func (l *Loop) diffSources(set *changeSet) {
	if set.diffed == len(set.paths) {
		return
	}
	ws, paths := l.Workspace(), slices.Clone(set.paths)
	set.diffed = len(paths)
	l.workers.Go(func() {
		diff := ws.SourceDiff(l.ctx, paths, set.diffSince)
		l.post(func() {
			if set.diffed == len(paths) && diff != set.diff {
				set.diff, set.touched = diff, true
			}
		})
	})
}

// join makes a save the last that reached a kernel. If the one before got no result, this one accounts for both.
func (l *Loop) join(set *changeSet, s *kernelState) {
	if s.inSave() && s.item.set == set { // A check found the save, and now its event starts the work anew.
		set.previews, set.diffed = 0, 0
		return
	}
	s.item.close()
	l.timeline.add(set)
	s.item = &item{set: set, state: s, before: s.standing, working: true}
	set.items, set.took = append(set.items, s.item), 0
	s.touch()
}

// endItem is called when the work on a kernel has ended. One that needed no compile returns its slot to the save's budget.
func (l *Loop) endItem(s *kernelState) {
	it := s.item
	if it == nil {
		return
	}
	set := it.set
	refund := it.working && it.charged && s.phase.hasResult() && s.result.Kernel.Outcome != model.Compiled
	it.working = false
	if s.is(model.Fresh) {
		it.close()
	}
	if !refund {
		return
	}
	set.compileBudget++
	for set.compileBudget > 0 && len(set.held) > 0 {
		next := set.held[0]
		set.held = set.held[1:]
		if s := next.state; next.final == nil && (s.phase.pastCap() || s.phase == stale) {
			s.abandon(nil)
			next.working = true
			next.charge()
			l.scheduler.enqueue(s)
		}
	}
}
