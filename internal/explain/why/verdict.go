package why

import "slices"

// Verdict says where an edit ended.
type Verdict string

// The verdicts.
const (
	Unchanged       Verdict = "unchanged"
	GeneratedFile   Verdict = "generated-file"
	GeneratorDrift  Verdict = "generator-drift"
	Unreached       Verdict = "unreached"
	Shadowed        Verdict = "shadowed"
	NotBuilt        Verdict = "not-built"
	CompileFailed   Verdict = "compile-failed"
	CommentOnly     Verdict = "comment-only"
	InactiveBranch  Verdict = "inactive-branch"
	MacroOverridden Verdict = "macro-overridden"
	HostOnly        Verdict = "host-only"
	UnusedCode      Verdict = "unused-code"
	SameCode        Verdict = "same-code"
	StaleConsumer   Verdict = "stale-consumer"
	StaleProcess    Verdict = "stale-process"
	Effective       Verdict = "effective"
	Unknown         Verdict = "unknown"
)

// weight decides which verdict speaks for several regions or kernels: trouble first, then
// whichever got furthest, since "no effect" must hold for all of them.
func (v Verdict) weight() int {
	return slices.Index([]Verdict{
		Unchanged, Unreached, NotBuilt, Shadowed, CommentOnly, InactiveBranch, UnusedCode, HostOnly, MacroOverridden,
		SameCode, Unknown, Effective, StaleProcess, StaleConsumer, GeneratedFile, GeneratorDrift, CompileFailed,
	}, v)
}

// Stage is one step on the way from a save to the running program.
type Stage string

// The stages.
const (
	Saved        Stage = "saved"
	Reached      Stage = "reached"
	Preprocessed Stage = "preprocessed"
	Compiled     Stage = "compiled"
	Changed      Stage = "changed"
	Delivered    Stage = "delivered"
	Loaded       Stage = "loaded"
)

// Step is how an edit fared at one stage.
type Step struct {
	Stage Stage     `json:"stage"`
	Title string    `json:"title"` // what passing it means
	State StepState `json:"state"`
	// Detail is set for the step where the edit died, and for one that is unknown.
	Detail string `json:"detail,omitempty"`
}

// StepState says whether an edit passed a step.
type StepState string

// The states of a step.
const (
	Passed     StepState = "passed"
	Died       StepState = "died"
	Unjudged   StepState = "unknown"
	NotReached StepState = "not-reached"
)

// stage is where an edit with this finding stopped; "" if it did not.
func (f Finding) stage() Stage {
	switch f.Verdict {
	case Unchanged, GeneratedFile:
		return Saved
	case Unreached, Shadowed, NotBuilt, GeneratorDrift:
		return Reached
	case CommentOnly, InactiveBranch, MacroOverridden:
		return Preprocessed
	case CompileFailed:
		return Compiled
	case HostOnly, UnusedCode, SameCode:
		return Changed
	case StaleConsumer:
		return Delivered
	case StaleProcess:
		return Loaded
	default:
		return f.stuck
	}
}

// stepsOf lays a finding out along the path.
func stepsOf(f Finding) []Step {
	steps := []Step{
		{Stage: Saved, Title: "saved to disk"},
		{Stage: Reached, Title: "read by a kernel"},
		{Stage: Preprocessed, Title: "kept by the preprocessor"},
		{Stage: Compiled, Title: "compiled"},
		{Stage: Changed, Title: "changed the machine code"},
		{Stage: Delivered, Title: "in the file that the program loads"},
		{Stage: Loaded, Title: "in the running program"},
	}
	stopped := false
	for i := range steps {
		switch step := &steps[i]; {
		case stopped:
			step.State = NotReached
		case step.Stage == f.stage():
			if step.State, step.Detail, stopped = Died, f.Summary, true; f.Verdict == Unknown {
				step.State = Unjudged
			}
		case step.Stage == Delivered && !f.delivered:
			step.State, step.Detail = Unjudged, "kdev found no file with this code; `loads` in kdev.toml tells it what the program loads"
		case step.Stage == Loaded && !f.loaded:
			step.State, step.Detail = Unjudged, "kdev found no process that has the file mapped or open"
		default:
			step.State = Passed
		}
	}
	return steps
}
