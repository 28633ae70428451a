package rebuild

import (
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// phase is where a kernel stands. These are all the transitions:
//
//	beginCheck   settled → verifying;  stale → checking;  queued → rechecking
//	accept       verifying, checking, rechecking, preprocessing, compiling → settled
//	needCompile  verifying, checking, rechecking → stale
//	enqueue      stale → queued;  hold  stale → held
//	start        queued → compiling;  held → preprocessing
//	abandon      verifying → settled;  any other work → stale
//	outdate      any → stale
type phase string

const (
	settled       phase = "settled"       // its result is current, for all that is known
	stale         phase = "stale"         // it has no current result, and nothing is being done about that
	verifying     phase = "verifying"     // settled, while a query compares its result with the disk
	checking      phase = "checking"      // stale, while the cache is searched
	rechecking    phase = "rechecking"    // queued, while the cache is searched for another process's result
	held          phase = "held"          // past the cap, and waiting to be preprocessed only
	preprocessing phase = "preprocessing" // held, with a task that may not compile
	queued        phase = "queued"
	compiling     phase = "compiling"
)

func (p phase) idle() bool      { return p == settled || p == stale }
func (p phase) inCheck() bool   { return p == verifying || p == checking || p == rechecking }
func (p phase) waiting() bool   { return p == queued || p == held }
func (p phase) pastCap() bool   { return p == held || p == preprocessing }
func (p phase) hasResult() bool { return p == settled || p == verifying }

// effort is the least that the next result must rest on.
type effort uint8

const (
	reuse effort = iota // any result whose known inputs are unchanged
	prove               // a record that proves it; a failure that is only remembered is tried again
	force               // a run of the compiler
)

// kernelState is a kernel, and all that the loop knows of it.
type kernelState struct {
	kernel *project.Kernel
	phase  phase
	// epoch grows when the work under way becomes pointless, so that its result is dropped.
	epoch  int
	task   *task  // while preprocessing or compiling
	reason string // why it has no current result

	// result is the latest one. It is nil once the kernel is known to need the compiler.
	result *workspace.Report
	// known is the last description of the kernel, whose functions and messages stay in sight while it is stale.
	known      model.Kernel
	goodInputs digest.Sum // of the last good result
	checkedAt  time.Time  // when the latest look at its inputs began
	built      bool       // some result is in its history
	peakMemory int64      // of its last compile

	standing   workspace.Standing
	item       *item // its part in the last save that reached it; nil before the first
	resultSave int   // the number of the last save that there was when its result came
	rank       rank
	pinned     bool
	askers     int // queries that wait for its build

	request request

	shown   *model.Kernel
	touched bool // shown may be out of date
}

// request holds what lasts only until the work on a kernel ends.
type request struct {
	effort effort
	// byUser says that someone asked for a build, and does not wait for it.
	byUser bool
	// checkAgain says that a query came after the work under way had begun.
	checkAgain bool
	// localOnly says that the cluster has failed it.
	localOnly bool
}

// wanted reports whether someone asked for the kernel, which then ignores the cap and the pause.
func (s *kernelState) wanted() bool { return s.askers > 0 || s.request.byUser }

// inSave reports whether the work under way is what a save caused.
func (s *kernelState) inSave() bool { return s.item != nil && s.item.working }

// lastSave is the number of the last save that reached the kernel.
func (s *kernelState) lastSave() int {
	if s.item == nil {
		return 0
	}
	return s.item.set.number
}

// provable reports whether a check of the cache alone can tell if the kernel's inputs have changed.
func (s *kernelState) provable() bool {
	r := s.result
	return s.kernel.Job.Uncacheable == "" && (r == nil || !r.Retry && !r.Result.Incomplete && r.Result.Unproven == "")
}

// is reports whether the kernel has a current result in a state.
func (s *kernelState) is(state model.State) bool {
	return s.phase.hasResult() && s.result.Kernel.State == state
}

func (s *kernelState) touch() {
	s.touched = true
	if s.item != nil && s.item.final == nil {
		s.item.set.touched = true
	}
}

func (s *kernelState) enter(next phase) {
	if next != s.phase {
		slog.Debug("kernel", "name", s.kernel.Name, "from", s.phase, "to", next, "reason", s.reason)
	}
	s.phase = next
	s.touch()
}

// beginCheck reports whether the caller is to check the kernel. If other work is under way, a check follows it.
func (s *kernelState) beginCheck() bool {
	switch {
	case s.phase == settled:
		s.enter(verifying)
	case s.phase == stale:
		s.enter(checking)
	case s.phase == queued && s.inSave() && !s.wanted():
		s.enter(rechecking)
	default:
		s.request.checkAgain = s.request.checkAgain || !s.phase.waiting()
		return false
	}
	s.checkedAt = time.Now()
	return true
}

// accept makes a report the current result. It keeps no record or log, as those would fill memory.
func (s *kernelState) accept(r *workspace.Report) {
	if r.Result.Status == engine.Good {
		s.goodInputs = r.Inputs
	}
	s.noteHistory(r)
	s.result, s.standing = r.Brief(), s.standing.After(r)
	s.confirm()
}

// confirm makes the latest result current again.
func (s *kernelState) confirm() {
	s.task, s.reason, s.known = nil, "", s.result.Kernel
	s.enter(settled)
}

// needCompile takes in a check that found no result which will do.
func (s *kernelState) needCompile(r *workspace.Report) {
	s.noteHistory(r)
	s.result, s.request.checkAgain = nil, false
	s.known.Usual, s.known.Notes = r.Kernel.Usual, r.Kernel.Notes
	s.leaveStale(r.Kernel.Reason)
}

func (s *kernelState) noteHistory(r *workspace.Report) {
	if last := r.History.Last(); last != nil {
		s.built, s.peakMemory = true, last.PeakMemory
	}
}

// leaveStale ends a check or a task that gave no result. An empty reason keeps the one that it had.
func (s *kernelState) leaveStale(reason string) {
	if reason != "" {
		s.reason = reason
	}
	s.task = nil
	s.enter(stale)
}

func (s *kernelState) enqueue() { s.enter(queued) }

func (s *kernelState) hold() { s.enter(held) }

func (s *kernelState) start(t *task) {
	s.task, s.checkedAt = t, t.started
	if s.phase == held {
		s.enter(preprocessing)
		return
	}
	s.known.Diagnostics = nil
	s.enter(compiling)
}

// abandon ends the work under way, and makes sure that its result is dropped. cause may be nil.
func (s *kernelState) abandon(cause error) {
	if s.task != nil {
		s.task.cancel(cause)
	}
	s.epoch++
	s.request.checkAgain = false
	if s.phase.hasResult() {
		s.enter(settled)
	} else {
		s.leaveStale("")
	}
}

// leaveCluster abandons a job on the cluster, so that the kernel is compiled here. A query that came meanwhile is still owed its check.
func (s *kernelState) leaveCluster(cause error) {
	again := s.request.checkAgain
	s.abandon(cause)
	s.request.localOnly, s.request.checkAgain = true, again
}

// demand takes in that someone wants the kernel built.
func (s *kernelState) demand(forced bool) {
	if forced {
		s.abandon(nil)
		s.request.effort = force
	} else if s.task == nil {
		s.request.effort = max(s.request.effort, prove)
	}
}

// endRequest forgets what lasted only for the work that has ended. It reports whether a check is still owed.
func (s *kernelState) endRequest() (checkAgain bool) {
	checkAgain, s.request = s.request.checkAgain, request{}
	return checkAgain
}

// outdate takes in that an input or the command may have changed.
func (s *kernelState) outdate(reason string) {
	s.abandon(nil)
	s.request.effort = max(s.request.effort, prove)
	s.leaveStale(reason)
}

// shownState is the phase as users know it.
func (s *kernelState) shownState() model.State {
	switch {
	case s.phase.hasResult():
		return s.result.Kernel.State
	case s.phase == queued || s.phase == rechecking:
		return model.Queued
	case s.phase == compiling:
		return model.Compiling
	case s.kernel.Blocked != "" || s.kernel.Job.Program == "":
		return model.Unavailable
	}
	return model.Stale
}

// view derives what is shown of the kernel. It returns the same pointer for as long as that is the same.
func (s *kernelState) view(ports []*Port) *model.Kernel {
	if !s.touched {
		return s.shown
	}
	k := s.known
	k.Pinned, k.Save, k.ResultSave = s.pinned, s.lastSave(), s.resultSave
	k.State = s.shownState()
	if !s.phase.hasResult() && k.State != model.Unavailable {
		k.Reason, k.Outcome, k.Artifact, k.Published, k.Where = s.reason, "", "", "", ""
	}
	if s.phase == compiling {
		k.Started, k.Where = s.task.started, s.task.where
		if early := s.task.early; early != nil && early.From == model.HostOnly {
			k.Early, k.Functions, k.CodeChanged = early.From, model.Unchanged(k.Functions), false
		} else if early != nil {
			k.Early, k.Functions, k.Diagnostics, k.CodeChanged = early.From, early.Functions, early.Diagnostics, len(model.Differing(early.Functions)) > 0
		}
	}
	for _, port := range ports {
		if remark := port.news.Remarks[k.Name]; k.State == model.Fresh && remark.Artifact == k.Artifact {
			k.Notes, k.Diagnostics = append(slices.Clip(k.Notes), remark.Notes...), append(slices.Clip(k.Diagnostics), remark.Diagnostics...)
		}
	}
	if s.shown == nil || !reflect.DeepEqual(*s.shown, k) {
		s.shown = &k
	}
	s.touched = false
	return s.shown
}
