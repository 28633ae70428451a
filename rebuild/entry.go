package rebuild

import (
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// phase is the work that a kernel is waiting for.
type phase uint8

const (
	resting  phase = iota
	checking       // against the cache
	queued
	running
)

// entry is a kernel and all that the loop knows of it.
type entry struct {
	kernel *project.Kernel
	shown  *model.Kernel
	phase  phase
	// epoch grows when the work under way becomes pointless, so that its answer is dropped.
	epoch int
	task  *task
	place *member // in the save that it is being built for
	rank  rank

	// settled is the last result. It is nil once the kernel is known to need a build.
	settled *settled
	good    digest.Sum // the inputs of the last good result
	looked  time.Time  // when the latest look at its inputs began
	built   bool       // some result is in its history
	peak    int64      // memory that its last compile took

	pinned bool
	asked  int  // by how many callers; it then ignores the cap and the pause
	once   bool // the same, until it has been built
	force  bool
	// redo says that a result which no record proves is not good enough.
	redo bool
	// again says that a query came after the work under way had begun.
	again     bool
	probe     bool // past the cap: it may be preprocessed, but not compiled
	localOnly bool // the cluster has failed it
}

// settled is a result, as far as the loop keeps it. Records stay on disk, as they would fill memory.
type settled struct {
	shown    model.Kernel
	inputs   digest.Sum
	unproven string
	blind    bool // its record lists only what the scanner found
}

func (e *entry) wanted() bool { return e.asked > 0 || e.once }

// show changes what is shown of a kernel.
func (l *Loop) show(e *entry, change func(*model.Kernel)) {
	next := *e.shown
	change(&next)
	next.Pinned = e.pinned
	if e.place != nil {
		next.Save, e.place.wave.dirty = e.place.wave.number, true
	}
	e.shown, l.dirty = &next, true
}

// showState shows a kernel that has no result now.
func (l *Loop) showState(e *entry, state model.State, reason string) {
	l.show(e, func(k *model.Kernel) {
		if k.Early != "" {
			k.Functions, k.Diagnostics = nil, nil
		}
		k.State, k.Outcome, k.Artifact, k.Published, k.Early, k.Where, k.Started = state, "", "", "", "", "", time.Time{}
		if reason != "" {
			k.Reason = reason
		}
	})
}

// abandon ends the work under way on a kernel.
func (l *Loop) abandon(e *entry) {
	if e.task != nil {
		e.task.cancel()
	}
	e.epoch, e.task, e.phase, e.again, e.probe = e.epoch+1, nil, resting, false, false
}

// settle takes in a result. loud says that a save or a build asked for it, and not a mere query.
func (l *Loop) settle(e *entry, r *workspace.Report, loud bool) {
	same := e.settled != nil && e.settled.inputs == r.Inputs && sameStanding(&e.settled.shown, &r.Kernel)
	if same && r.Result.Status == engine.Good && r.Kernel.State == model.Failed { // It may now be unpublished for another cause.
		same = e.settled.shown.Reason == r.Kernel.Reason
	}
	if same && !loud {
		l.restore(e)
		return
	}
	if r.Result.Status == engine.Good {
		if !r.New && (e.good == r.Inputs || !l.options.Watch && e.wanted()) {
			r.Kernel.Functions, r.Kernel.CodeChanged = model.Unchanged(r.Kernel.Functions), false
		} else if e.good.IsZero() && !r.New {
			r.Kernel.CodeChanged = false // by an earlier run
		}
		e.good = r.Inputs
	}
	if loud {
		l.tally.Add(r.Result)
	}
	l.noteHistory(e, r)
	l.correct(e, r)
	l.needsTidying(r.New || r.Result.Outcome == model.Compiled)
	e.settled = &settled{shown: r.Kernel, inputs: r.Inputs, unproven: r.Result.Unproven, blind: r.Result.Incomplete}
	l.restore(e)
	l.loads.settled(l, e)
}

func sameStanding(a, b *model.Kernel) bool {
	return a.State == b.State && a.Artifact == b.Artifact && a.Published == b.Published
}

func (l *Loop) noteHistory(e *entry, r *workspace.Report) {
	if last := r.History.Last(); last != nil {
		e.built, e.peak = true, last.PeakMemory
	}
	if r.Trouble != nil {
		l.cacheTrouble(r.Trouble)
	}
}

// restore shows a kernel's settled result, and ends the work on it.
func (l *Loop) restore(e *entry) {
	want := e.settled.shown
	if e.place != nil || !sameStanding(e.shown, &want) || e.shown.Reason != want.Reason || e.shown.Outcome != want.Outcome {
		want.Save = e.shown.Save
		l.show(e, func(k *model.Kernel) { *k = want })
	}
	l.rest(e)
}

// rest ends the work on a kernel, whatever came of it.
func (l *Loop) rest(e *entry) {
	again := e.again
	e.phase, e.task, e.once, e.force, e.redo, e.again, e.probe, e.localOnly = resting, nil, false, false, false, false, false, false
	l.leave(e)
	if again {
		l.check([]*entry{e}, nil)
	}
}
