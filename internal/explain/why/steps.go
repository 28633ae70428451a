package why

import "github.com/kdev-tools/kdev/internal/model"

// stoppedAt is where an edit with this finding stopped; "" if it did not.
func stoppedAt(f model.Explanation) model.Checkpoint {
	switch f.Verdict {
	case model.WhyUnchanged, model.WhyGeneratedFile:
		return model.AtSaved
	case model.WhyUnreached, model.WhyShadowed, model.WhyNotBuilt, model.WhyGeneratorDrift:
		return model.AtReached
	case model.WhyCommentOnly, model.WhyInactiveBranch, model.WhyMacroOverridden:
		return model.AtPreprocessed
	case model.WhyCompileFailed:
		return model.AtCompiled
	case model.WhyHostOnly, model.WhyUnusedCode, model.WhySameCode:
		return model.AtChanged
	case model.WhyStaleConsumer:
		return model.AtDelivered
	case model.WhyStaleProcess, model.WhyNeverLaunched:
		return model.AtLoaded
	default:
		return f.StuckAt
	}
}

// stepsOf lays a finding out along the path.
func stepsOf(f model.Explanation) []model.Step {
	steps := []model.Step{
		{Stage: model.AtSaved, Title: "saved to disk"},
		{Stage: model.AtReached, Title: "read by a kernel"},
		{Stage: model.AtPreprocessed, Title: "kept by the preprocessor"},
		{Stage: model.AtCompiled, Title: "compiled"},
		{Stage: model.AtChanged, Title: "changed the machine code"},
		{Stage: model.AtDelivered, Title: "in the file that the program loads"},
		{Stage: model.AtLoaded, Title: "in the running program"},
	}
	stopped := false
	for i := range steps {
		switch step := &steps[i]; {
		case stopped:
			step.State = model.StepNotReached
		case step.Stage == stoppedAt(f):
			step.State, step.Detail, stopped = model.StepDied, f.Summary, true
			if f.Verdict == model.WhyUnknown {
				step.State = model.StepUnknown
			}
		case step.Stage == model.AtDelivered && !f.Delivered:
			step.State, step.Detail = model.StepUnknown, "kdev found no file with this code; `loads` in kdev.toml tells it what the program loads"
		case step.Stage == model.AtLoaded && !f.Loaded:
			step.State, step.Detail = model.StepUnknown, "kdev found no process that has the file mapped or open"
		default:
			step.State = model.StepPassed
		}
	}
	return steps
}
