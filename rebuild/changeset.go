package rebuild

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// maxChangeSets bounds the timeline.
const maxChangeSets = 100

// timeline holds the latest saves, oldest first.
type timeline []*changeSet

// changeSet is the work that one save causes.
type changeSet struct {
	number int
	listed bool
	time   time.Time
	paths  []string
	items  []*item
	// compileBudget is how many more compiles the cap allows, and held are the kernels that wait for one.
	compileBudget int
	held          []*item

	superseded bool
	diff       string
	exec       *model.Exec

	shown   *model.Save
	touched bool // shown may be out of date
}

// item is a kernel in a changeSet.
type item struct {
	set     *changeSet
	state   *kernelState
	charged bool          // it holds one compile of the budget
	final   *model.Kernel // nil while the work on it goes on
}

// charge takes a compile from the budget, and reports whether the kernel has one.
func (it *item) charge() bool {
	if !it.charged && it.set.compileBudget > 0 {
		it.charged = true
		it.set.compileBudget--
	}
	return it.charged
}

func (t *timeline) add(set *changeSet) {
	if n := len(*t); n > 0 {
		set.number = (*t)[n-1].number + 1
	}
	set.listed, set.touched = true, true
	*t = append(slices.Delete(*t, 0, max(len(*t)+1-maxChangeSets, 0)), set)
}

// changedLastTime returns the kernels whose machine code changed when one of these files was last saved.
func (t timeline) changedLastTime(paths []string) (states []*kernelState) {
	for _, earlier := range slices.Backward(t) {
		if !slices.ContainsFunc(earlier.paths, func(path string) bool { return slices.Contains(paths, path) }) {
			continue
		}
		for _, it := range earlier.items {
			if it.final != nil && it.final.CodeChanged {
				states = append(states, it.state)
			}
		}
		break
	}
	return states
}

// newChangeSet returns one that is not yet on the timeline.
func (l *Loop) newChangeSet() *changeSet {
	return &changeSet{time: time.Now(), compileBudget: l.Workspace().Config.MaxBackground}
}

// list puts a changeSet on the timeline, and has a worker add the diff of its files.
func (l *Loop) list(set *changeSet) {
	if set.listed {
		return
	}
	l.timeline.add(set)
	ws, paths, saved := l.Workspace(), slices.Clone(set.paths), set.time
	l.workers.Go(func() {
		if diff := ws.SourceDiff(l.ctx, paths, saved); diff != "" {
			l.post(func() { set.diff, set.touched = diff, true })
		}
	})
}

func (l *Loop) join(set *changeSet, s *kernelState) {
	if s.item != nil {
		s.item.set.superseded = true
		l.leave(s)
	}
	l.list(set)
	s.item, s.lastSave = &item{set: set, state: s}, set.number
	set.items = append(set.items, s.item)
	s.touch()
}

// leave ends a kernel's part in its changeSet. One that needed no compile returns its slot to the save's budget.
func (l *Loop) leave(s *kernelState) {
	it := s.item
	if it == nil {
		return
	}
	set := it.set
	s.item, it.final, set.touched = nil, s.view(l.ports), true
	if !it.charged || !s.phase.hasResult() || s.result.Kernel.Outcome != model.Hit && s.result.Kernel.Outcome != model.Cutoff {
		return
	}
	set.compileBudget++
	for set.compileBudget > 0 && len(set.held) > 0 {
		next := set.held[0]
		set.held = set.held[1:]
		if s := next.state; s.lastSave == set.number && (s.phase.pastCap() || s.phase == stale) && l.kernels.has(s) {
			s.abandon(nil)
			s.item, next.final = next, nil
			next.charge()
			l.scheduler.enqueue(s)
		}
	}
}
