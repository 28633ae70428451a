package model

import "slices"

// Verdict says where an edit ended.
type Verdict string

// The verdicts.
const (
	WhyUnchanged       Verdict = "unchanged"
	WhyGeneratedFile   Verdict = "generated-file"
	WhyGeneratorDrift  Verdict = "generator-drift"
	WhyUnreached       Verdict = "unreached"
	WhyShadowed        Verdict = "shadowed"
	WhyNotBuilt        Verdict = "not-built"
	WhyCompileFailed   Verdict = "compile-failed"
	WhyCommentOnly     Verdict = "comment-only"
	WhyInactiveBranch  Verdict = "inactive-branch"
	WhyMacroOverridden Verdict = "macro-overridden"
	WhyHostOnly        Verdict = "host-only"
	WhyUnusedCode      Verdict = "unused-code"
	WhySameCode        Verdict = "same-code"
	WhyNeverLaunched   Verdict = "never-launched"
	WhyStaleConsumer   Verdict = "stale-consumer"
	WhyStaleProcess    Verdict = "stale-process"
	WhyEffective       Verdict = "effective"
	WhyUnknown         Verdict = "unknown"
)

// Checkpoint is one step on the way from a save to the running program.
type Checkpoint string

// The stages.
const (
	AtSaved        Checkpoint = "saved"
	AtReached      Checkpoint = "reached"
	AtPreprocessed Checkpoint = "preprocessed"
	AtCompiled     Checkpoint = "compiled"
	AtChanged      Checkpoint = "changed"
	AtDelivered    Checkpoint = "delivered"
	AtLoaded       Checkpoint = "loaded"
)

// Step is how an edit fared at one stage.
type Step struct {
	Stage Checkpoint `json:"stage"`
	Title string     `json:"title"` // what passing it means
	State StepState  `json:"state"`
	// Detail is set for the step where the edit died, and for one that is unknown.
	Detail string `json:"detail,omitempty"`
}

// StepState says whether an edit passed a step.
type StepState string

// The states of a step.
const (
	StepPassed     StepState = "passed"
	StepDied       StepState = "died"
	StepUnknown    StepState = "unknown"
	StepNotReached StepState = "not-reached"
)

// Rank orders verdicts; the highest is reported for several regions or kernels. Trouble ranks first,
// then the latest stage, since "no effect" must hold for all of them.
func (v Verdict) Rank() int {
	return slices.Index([]Verdict{
		WhyUnchanged, WhyUnreached, WhyNotBuilt, WhyShadowed, WhyCommentOnly, WhyInactiveBranch, WhyUnusedCode, WhyHostOnly, WhyMacroOverridden,
		WhySameCode, WhyNeverLaunched, WhyUnknown, WhyEffective, WhyStaleProcess, WhyStaleConsumer, WhyGeneratedFile, WhyGeneratorDrift, WhyCompileFailed,
	}, v)
}

// HadNoEffect reports whether a verdict says for certain that the edit changed nothing which the program runs on a GPU.
func (v Verdict) HadNoEffect() bool { return v.Rank() < WhyUnknown.Rank() }
