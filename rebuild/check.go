package rebuild

import (
	"runtime"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// pendingCheck is a Check that a worker has, with what the loop needs to take its answer. The worker leaves state alone.
type pendingCheck struct {
	Check
	state *kernelState
	epoch int
}

// check compares some kernels with the disk, off the loop's goroutine, and takes the results in their
// order. A kernel that turns out to have changed unannounced joins set, or else a new one.
func (l *Loop) check(states []*kernelState, set *changeSet) {
	var checks []pendingCheck
	for _, s := range states {
		if s.beginCheck() {
			c := Check{Kernel: s.kernel, Previous: s.result, Before: s.standing, Publish: l.options.Watch || s.wanted()}
			checks = append(checks, pendingCheck{c, s, s.epoch})
		}
	}
	l.scheduler.checks += len(checks)
	if set == nil {
		set = l.newChangeSet()
	}
	run := l.options.Builder.NewChecker(l.Workspace())
	// Handing over a result takes about as long as a check, so a long list goes in batches.
	const batchesForWorker, maxBatch = 8, 32
	workers := runtime.GOMAXPROCS(0)
	batches := slices.Collect(slices.Chunk(checks, min(len(checks)/(workers*batchesForWorker)+1, maxBatch)))
	l.inOrder(len(batches), workers, func(i int) (event func()) {
		answers := make([]Checked, len(batches[i]))
		for j := 0; j < len(answers) && l.ctx.Err() == nil; j++ {
			answers[j] = run(batches[i][j].Check)
		}
		return func() {
			for j, c := range batches[i] {
				l.onChecked(c, answers[j], set)
			}
		}
	})
}

func (l *Loop) onChecked(c pendingCheck, answer Checked, set *changeSet) {
	l.scheduler.checks--
	s, r := c.state, answer.Report
	if s.epoch != c.epoch {
		return
	}
	switch {
	case !l.options.Watch || answer.PreviousHolds:
	case s.inSave() && s.item.set.start && s.item.before.Build > 0: // It may have been edited while no server ran.
		s.item.set.addPaths(changedPaths(r))
	case !s.inSave() && s.result != nil && s.result.Inputs != r.Inputs:
		l.joinUnannounced(set, s, r)
	}
	effort := s.request.effort
	missing := r.Result.Status == engine.Missing && r.Kernel.State != model.Unavailable
	switch {
	case answer.PreviousHolds && effort == reuse:
		s.confirm()
		l.finish(s)
	case missing && s.result == nil && !s.inSave() && !s.wanted() && !s.pinned && l.options.Watch:
		s.leaveStale("") // The cap or a cancel left it so.
		l.finish(s)
	case missing || r.Retry && effort == prove || effort == force && r.Result.Status != engine.Missing:
		l.noteResult(s, r)
		s.needCompile(r)
		l.admit(s)
	default:
		l.accept(s, r, s.inSave() || !l.options.Watch && s.wanted())
	}
}

// joinUnannounced files a change that a check found, and that no event had made certain, under a save.
func (l *Loop) joinUnannounced(set *changeSet, s *kernelState, r *workspace.Report) {
	paths := changedPaths(r)
	// The watcher may have reported the save while this check was under way.
	if n := len(l.timeline); !set.listed && n > 0 && !l.timeline[n-1].time.Before(s.checkedAt) && l.timeline[n-1].suspected[s.kernel.Name] != nil {
		set = l.timeline[n-1]
	}
	if len(paths) == 0 { // Another process has already built it.
		paths = set.suspected[s.kernel.Name]
	}
	set.addPaths(paths)
	s.rank = rankOf(s, paths)
	l.join(set, s)
}

func changedPaths(r *workspace.Report) []string {
	return lists.Map(r.Result.Changes, func(c record.Change) string { return c.Path })
}

// accept takes in a result. userTriggered says that a save or a build asked for it, and not a mere query.
func (l *Loop) accept(s *kernelState, r *workspace.Report, userTriggered bool) {
	if !userTriggered && s.result != nil && s.result.Same(r) {
		s.confirm()
		l.finish(s)
		return
	}
	if r.Result.Status == engine.Good && !r.New { // Its functions are compared with the build before it, which may be old news.
		if s.goodInputs == r.Inputs || !l.options.Watch && s.wanted() {
			r.Kernel.Functions, r.Kernel.CodeChanged = model.Unchanged(r.Kernel.Functions), false
		} else if s.goodInputs.IsZero() {
			r.Kernel.CodeChanged = false // An earlier run made that change.
		}
	}
	if !l.options.Watch { // In a server, the next touch of a file would outdate it.
		r.Kernel.LastEdit = r.LastEdit
	}
	if userTriggered {
		l.upkeep.count(r.Result)
	}
	l.tidySoon(r.New || r.Result.Outcome == model.Compiled)
	l.noteResult(s, r)
	if l.options.Watch && (s.item == nil || s.item.final != nil) && (r.Since.Changed || r.Kernel.State == model.Failed) {
		l.joinUnannounced(l.newChangeSet(), s, r) // The compiler read something that kdev cannot see, or a publish has failed.
	}
	s.resultSave = l.timeline.lastNumber()
	s.accept(r)
	l.finish(s)
}

// noteResult keeps a report for the sources, and shows any fault of the cache that came with it.
func (l *Loop) noteResult(s *kernelState, r *workspace.Report) {
	l.kernels.results = append(l.kernels.results, Result{s.kernel, r, s.checkedAt})
	if r.Trouble != nil {
		l.cacheTrouble(r.Trouble)
	}
}

// finish ends the work on a kernel that is now idle, whatever came of it.
func (l *Loop) finish(s *kernelState) {
	again := s.endRequest()
	l.endItem(s)
	if again {
		l.check([]*kernelState{s}, nil)
	}
}
