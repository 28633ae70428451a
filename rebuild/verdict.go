package rebuild

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	// maxListedFiles keeps a branch switch from filling every snapshot.
	maxListedFiles    = 200
	maxListedWarnings = 20
)

// outcome is what a save did to one kernel: a comparison of its standing before with its result after.
type outcome struct {
	model.Reached
	pending  bool
	early    model.Early // where news of a pending one comes from, if there is any
	unseen   int         // see model.EarlyNews
	mended   bool
	failure  *model.Diagnostic
	warnings []model.Diagnostic // that are new
}

// outcome is what the save has done to the kernel so far.
func (it *item) outcome() outcome {
	if it.final != nil {
		return *it.final
	}
	s := it.state
	o := outcome{Reached: model.Reached{Name: s.kernel.Name, State: s.shownState(), Effect: model.Undecided, From: it.before.Build}}
	switch {
	case s.is(model.Fresh):
		since := s.result.Since
		o.Outcome, o.To, o.Effect, o.mended = s.result.Kernel.Outcome, since.Build, model.NoEffect, it.before.Failed
		if it.set.start && it.before.Build == 0 {
			break // Nothing came before it.
		}
		o.warnings = since.Warnings
		if since.Changed {
			o.Effect, o.Changes = model.ChangedCode, since.Functions
		} else if since.HostChanged {
			o.Effect = model.ChangedHost
		} else if o.mended {
			o.Effect = model.Mended
		}
	case s.is(model.Failed):
		o.Outcome, o.Effect, o.failure = s.result.Kernel.Outcome, model.Broke, s.result.Kernel.Failure()
	case s.phase == compiling && s.task.early != nil:
		early := s.task.early
		o.pending, o.early, o.failure, o.Changes = true, early.From, model.FirstError(early.Diagnostics), model.Differing(early.Functions)
		o.unseen = early.Unseen
		if len(o.Changes) > 0 {
			o.Effect = model.ChangedCode
		} else if early.From == model.HostOnly {
			o.Effect = model.ChangedHost
		}
	case !s.phase.hasResult() && s.phase != stale:
		o.pending = it.working || !s.phase.inCheck() || s.wanted() // A query's look at a stale kernel is no work on it.
	}
	return o
}

// closed returns the outcome of a kernel that the save follows no further.
func (o outcome) closed() outcome {
	if o.pending || o.State == model.Stale {
		return outcome{Reached: model.Reached{Name: o.Name, State: model.Stale, Effect: model.Overtaken, From: o.From}}
	}
	return o
}

// view sums up a changeSet as it stands, or is nil if that is not worth showing. It returns the same pointer for as long as that is the same.
func (set *changeSet) view(ws *workspace.Workspace) *model.Save {
	if set.touched {
		if s := set.summarize(ws, (*item).outcome); !reflect.DeepEqual(s, set.shown) {
			set.shown = s
		}
		set.touched = false
	}
	if s := set.shown; set.incidental && s.Exec == nil && s.Compiles+s.Left == 0 && (s.Effect == model.NoEffect || s.Effect == model.Undecided) {
		return nil
	}
	return set.shown
}

// summarize adds up the outcomes of a changeSet's kernels, and words the verdict.
func (set *changeSet) summarize(ws *workspace.Workspace, outcomeOf func(*item) outcome) *model.Save {
	s := &model.Save{Number: set.number, Start: set.start, Time: set.time, Reached: len(set.items), Diff: set.diff, Exec: set.exec}
	for _, path := range lists.First(set.paths, maxListedFiles) {
		s.Files = append(s.Files, ws.Show(path))
	}
	t := totals{effects: map[model.Effect]int{}}
	for _, it := range set.items {
		t.add(s, outcomeOf(it))
	}
	s.Stage = t.stage(s)
	s.Effect = t.effect(s)
	if s.Pending == 0 {
		set.took = cmp.Or(set.took, time.Since(set.time))
		s.Duration = set.took
	}
	s.Warnings = lists.First(t.warnings, maxListedWarnings)
	s.Verdict = set.subject(s) + t.predicate(set, s)
	return s
}

// totals is what a changeSet's kernels add up to, beyond what a Save holds.
type totals struct {
	effects  map[model.Effect]int
	changes  []model.Delta
	warnings []model.Diagnostic
	// These count kernels: those that still compile and have early news, and so on. unseen counts functions.
	early, unavailable, mended, unseen int
	preview                            bool // some of the early news may be wrong
}

func (t *totals) add(s *model.Save, o outcome) {
	t.effects[o.Effect]++
	switch {
	case o.Effect == model.Deleted:
	case o.pending:
		s.Pending++
	case o.State == model.Failed:
		s.Failures++
	case o.State == model.Unavailable:
		s.Left++
		t.unavailable++
	case o.State != model.Fresh:
		s.Left++
	case o.Outcome == model.Compiled:
		s.Compiles++
	case o.Outcome == model.Cutoff:
		s.Cutoffs++
	default:
		s.Hits++
	}
	if o.early != "" {
		t.early, t.unseen, t.preview = t.early+1, t.unseen+o.unseen, t.preview || o.early != model.DevicePass
	}
	if o.mended {
		t.mended++
	}
	for _, d := range o.Changes {
		d.Symbol = o.Name + " " + d.Symbol // Two kernels' functions are two, whatever they are called.
		t.changes = append(t.changes, d)
	}
	for _, d := range o.warnings {
		// A header's warning comes from every kernel that includes it, in each compiler's own words.
		if !slices.ContainsFunc(t.warnings, func(e model.Diagnostic) bool {
			return e.File == d.File && e.Line == d.Line && (d.Line > 0 || e.Message == d.Message)
		}) {
			t.warnings = append(t.warnings, d)
		}
	}
	s.Error, s.Kernels = cmp.Or(s.Error, o.failure), append(s.Kernels, o.Reached)
}

func (t *totals) stage(s *model.Save) model.Stage {
	switch {
	case s.Pending > t.early:
		return model.Working
	case s.Pending > 0:
		return model.Judged
	case t.effects[model.Overtaken] > 0:
		return model.Superseded
	}
	return model.Done
}

// effect is NoEffect only if that is known of every kernel.
func (t *totals) effect(s *model.Save) model.Effect {
	switch {
	case s.Error != nil:
		return model.Broke
	case t.effects[model.ChangedCode]+t.effects[model.Deleted] > 0:
		return model.ChangedCode
	case s.Stage == model.Working || s.Left > 0:
		return model.Undecided
	case t.effects[model.ChangedHost] > 0:
		return model.ChangedHost
	case t.mended > 0:
		return model.Mended
	}
	return model.NoEffect
}
