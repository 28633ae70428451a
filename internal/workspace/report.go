package workspace

import (
	"bytes"
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Report is where a kernel stands after a check or a build.
type Report struct {
	Kernel model.Kernel
	Result *engine.Result // never nil; its Status is Missing for a kernel that is stale or has no compiler
	// Inputs identifies the recipe and the record. It is zero without a result.
	Inputs  digest.Sum
	History history.Kernel
	// LastEdit is when a file of the project that a good result was made from last changed.
	LastEdit time.Time
	// New says that this report added a build to the history.
	New bool
	// Retry says that the result is only remembered for display, so a build would try again.
	Retry bool
	// Since is set by CompareWith, for a good result.
	Since CodeChange
	// Trouble is a fault beside the result, such as a history that could not be written.
	Trouble error
}

// Brief returns a copy without the record, the log and the history, which is small enough to keep for each kernel.
func (r *Report) Brief() *Report {
	full := r.Result
	result := &engine.Result{Status: full.Status, Outcome: full.Outcome, Artifact: full.Artifact, Host: full.Host, Unproven: full.Unproven, Incomplete: full.Incomplete}
	return &Report{Kernel: r.Kernel, Result: result, Inputs: r.Inputs, Retry: r.Retry, Since: r.Since}
}

// Same reports whether two reports are of the same inputs, and leave the kernel standing alike.
func (r *Report) Same(other *Report) bool {
	a, b := &r.Kernel, &other.Kernel
	unpublished := other.Result.Status == engine.Good && b.State == model.Failed // Only the reason tells the causes apart.
	return r.Inputs == other.Inputs && a.State == b.State && a.Artifact == b.Artifact && a.Published == b.Published && (!unpublished || a.Reason == b.Reason)
}

// reporter completes one report.
type reporter struct {
	*Workspace
	checker *engine.Checker
	k       *project.Kernel
	r       *Report
	blame   *history.Blame // of a guess that has just failed
}

// recallFailure shows a failure that the cache does not keep, for as long as its inputs stay the same.
func (p reporter) recallFailure() {
	k, r := p.k, p.r
	failure := r.History.Failure
	if failure == nil || k.IsGuess() && failure.Blame == nil {
		return
	}
	if rec, holds := p.Builder().Holds(p.checker, k, failure.Inputs); holds {
		r.Result = &engine.Result{Status: engine.Failed, Outcome: model.Hit, Stderr: failure.Log, Record: rec, Incomplete: true}
		r.Result.Reason, r.Inputs, r.Retry = failure.Reason, failure.Inputs, true
	}
}

// addToHistory files the result, unless it is the latest there.
func (p reporter) addToHistory() {
	k, r := p.k, p.r
	result, recipe := r.Result, p.Request(k).Recipe()
	r.Inputs, r.History = history.Identify(recipe, result.Record), p.History.Kernel(k.Name)
	last, failure := r.History.Last(), r.History.Failure
	switch {
	case result.Status == engine.Good && failure == nil && last != nil && last.Inputs == r.Inputs && last.Key == result.Key && last.Artifact == result.Artifact:
		return
	case result.Status == engine.Failed && failure != nil && failure.Inputs == r.Inputs && result.Outcome != model.Compiled && (failure.Blame != nil) == k.IsGuess():
		result.Reason = failure.Reason
		return
	case result.Status == engine.Failed && k.IsGuess() && p.blame == nil: // Only a build can tell whose fault it is.
		r.Result, r.Inputs = &engine.Result{Miss: engine.Miss{Reason: "it failed with these inputs before"}}, digest.Sum{}
		return
	}
	result.Reason = p.reason()
	kept := p.History.KeepInputs(recipe, result.Record)
	if result.Status == engine.Failed {
		r.History, r.Trouble = p.History.SetFailure(k.Name, history.Failure{Reason: result.Reason, Inputs: r.Inputs, Log: result.Log(), Blame: p.blame})
		r.Retry = result.Key == cache.Key{}
	} else {
		r.History, r.Trouble = p.History.AddBuild(k.Name, history.Build{
			Outcome: result.Outcome, Reason: result.Reason, Inputs: r.Inputs, Host: result.Host, Key: result.Key, Artifact: result.Artifact,
			Duration: result.Duration, PeakMemory: result.Exit.PeakMemory,
		})
		r.New = last == nil || last.Inputs != r.Inputs || last.Artifact != result.Artifact
	}
	if kept != nil {
		r.Trouble = kept
	}
}

// describe words the report for people.
func (p reporter) describe() *Report {
	k, r := p.k, p.r
	m, result := &r.Kernel, r.Result
	m.Outcome, m.Reason, m.Where = result.Outcome, result.Reason, result.Where
	m.Inputs, m.Diagnostics = r.Inputs, p.Results().Diagnostics(k, result.Log())
	if last := r.History.Last(); last != nil {
		m.Usual = last.Duration
	}
	if result.Status == engine.Failed && m.Reason == result.Unproven {
		m.Reason = "" // The error says more.
	} else if result.Unproven != "" && result.Status != engine.Failed {
		m.Notes = append(m.Notes, "checked by compiling: "+result.Unproven)
	}
	switch result.Status {
	case engine.Missing:
		m.Reason = p.reason()
	case engine.Good:
		m.State, m.Artifact, m.Reason = model.Fresh, p.Store.Path(result.Artifact), cmp.Or(m.Reason, "no input changed")
		p.compare()
		if !result.Incomplete {
			r.LastEdit = p.checker.LastChange(k.Job.Source, result.Record.Inside)
		}
	case engine.Failed:
		p.explainFailure()
	}
	return r
}

// compare fills in how the device code differs from that of the build before.
func (p reporter) compare() {
	k, r := p.k, p.r
	m, last, previous := &r.Kernel, r.History.Last(), r.History.Previous()
	m.HostChanged = previous != nil && HostChanged(previous.Host, last.Host)
	if mayNeedLink := k.Job.Relocatable || Producer(k) != gpubin.KnownCompiler; p.Terse && r.Result.Outcome == model.Hit && !r.New && !mayNeedLink {
		return
	}
	now, err := p.Results().Code(k, last)
	if err != nil {
		m.Notes = append(m.Notes, "functions unknown: "+err.Error())
		m.CodeChanged = previous == nil || previous.Artifact != last.Artifact
		return
	}
	before, _ := p.Results().Code(k, previous) // One that is lost equals nothing.
	m.CodeChanged, m.Functions = !gpubin.Equal(before, now), gpubin.Compare(before, now)
	if note := gpubin.UnreadNote(now); note != "" {
		m.Notes = append(m.Notes, note)
	}
	if now.Relocatable && !k.Job.CheckOnly() { // or else a driver links it
		m.Notes, m.Undefined, m.Defined = append(m.Notes, "not linked"), now.Undefined, now.Defined
	}
}

// explainFailure sees to it that a failure has an error to show. One that is a guess's fault makes the kernel unavailable.
func (p reporter) explainFailure() {
	k, r := p.k, p.r
	m := &r.Kernel
	first := model.FirstError(m.Diagnostics)
	if first == nil {
		line, _, _ := strings.Cut(strings.TrimSpace(model.PlainLog(r.Result.Log())), "\n")
		if r.Result.Exit.Killed() {
			line = "the compiler was killed, perhaps for want of memory"
		}
		m.Diagnostics = append(m.Diagnostics, model.Diagnostic{Severity: model.Error, Message: cmp.Or(line, "the compiler failed without a message")})
		first = &m.Diagnostics[len(m.Diagnostics)-1]
	}
	m.State = model.Failed
	if m.Reason == "" || m.Reason == engine.NeverBuilt {
		m.Reason = "it does not compile"
	}
	for _, path := range []string{k.Job.Source, p.Abs(first.File)} {
		if isUTF16(path) {
			m.Diagnostics = []model.Diagnostic{{File: p.Show(path), Line: 1, Severity: model.Error, Message: "the file is UTF-16, which the compiler does not read; save it as UTF-8"}}
			first = &m.Diagnostics[0]
			break
		}
	}
	if failure := r.History.Failure; k.IsGuess() && failure != nil && failure.Blame != nil && failure.Blame.Guess {
		m.State = model.Unavailable
		m.Lacks, m.Reason = excuse(failure.Blame, *first)
	}
}

// isUTF16 goes by the byte-order mark.
func isUTF16(path string) bool {
	if !filesys.IsFile(path) {
		return false
	}
	text, _ := os.ReadFile(path) // The compiler has reported a file that cannot be read.
	return bytes.HasPrefix(text, []byte{0xff, 0xfe}) || bytes.HasPrefix(text, []byte{0xfe, 0xff})
}
