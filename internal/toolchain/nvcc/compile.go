package nvcc

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	if s.plan == nil {
		return steps.For(s.job, s.build).With("TMPDIR="+s.build.Scratch).Run(ctx, s.job.ArgsTo(s.build.Output))
	}
	ids := s.newModuleID()
	out, err := s.runSteps(ctx, ids)
	if err == nil && ids.wrong {
		// The steps ran under two module ids, so their results do not fit together.
		return s.runSteps(ctx, &moduleID{session: s})
	}
	return out, err
}

// runSteps runs the plan after preprocessing. Each step starts as soon as those that it needs have ended.
func (s *session) runSteps(ctx context.Context, ids *moduleID) (*toolchain.Outcome, error) {
	list := make([]steps.Step, len(s.plan.steps))
	for i, st := range s.plan.steps {
		after := s.waitsFor(i, ids.guess != nil)
		switch st.role {
		case preprocess:
			list[i] = steps.Done(s.passes[i].outcome)
			s.build.Show(s.passes[i].outcome.Stderr)
		case hostFront:
			list[i] = steps.Step{After: after, Run: func(ctx context.Context) (*toolchain.Outcome, error) { return ids.runHost(ctx, st) }}
		case toPTX, assemble:
			list[i] = steps.Step{After: after, Run: func(ctx context.Context) (*toolchain.Outcome, error) { return s.runStage(ctx, st) }}
		default:
			list[i] = steps.Step{After: after, Run: func(ctx context.Context) (*toolchain.Outcome, error) {
				if ids.wrong {
					return &toolchain.Outcome{}, nil
				} else if st.role == hostBack {
					return s.runHostCompiler(ctx, st)
				}
				return s.run(ctx, st)
			}}
		}
	}
	out, err := steps.All(ctx, s.build.Parallel, append(list, s.announce()))
	if err == nil {
		out.Stderr = slices.Concat(s.plan.printed, out.Stderr)
	}
	return out, err
}

// run runs a step, and repeats it if one of its files may be cut short.
func (s *session) run(ctx context.Context, st step) (*toolchain.Outcome, error) {
	if out := s.resume(ctx, st); out != nil {
		return out, nil
	}
	out, err := s.runner().Run(ctx, shell(st.line))
	mayBeCut := func(word string) bool {
		_, name, temporary := strings.Cut(word, s.build.Scratch+"/")
		info, err := os.Stat(s.build.Scratch + "/" + name)
		return temporary && err == nil && filesys.MayBeCut(info.Size())
	}
	if err == nil && out.Exit.OK() && st.role != hostBack && slices.ContainsFunc(toolchain.SplitOptions(st.line), mayBeCut) {
		return s.runner().Run(ctx, shell(st.line))
	}
	return out, err
}

// waitsFor lists the steps that step i needs. With the module id known, the front ends need not wait for each other.
func (s *session) waitsFor(i int, idKnown bool) []int {
	all := s.plan.steps
	if all[i].role == bundle || all[i].role == hostBack {
		return steps.Before(i)
	}
	return slices.DeleteFunc(steps.Before(i), func(j int) bool {
		makesID := !idKnown && all[i].role != assemble && slices.Contains(all[j].words, generateID)
		// No front end starts after a failed preprocess, as its work would be wasted.
		return all[j].role != preprocess && !makesID && (all[j].output() == "" || !slices.Contains(all[i].words, all[j].output()))
	})
}

// announce reports the device code while the host's steps still run.
func (s *session) announce() steps.Step {
	var step steps.Step
	var cubins []string
	for i, st := range s.plan.steps {
		if st.role == assemble && st.output() != "" { // Without one, ptxas only checks the PTX.
			step.After, cubins = append(step.After, i), append(cubins, st.output())
		}
	}
	step.Run = func(context.Context) (*toolchain.Outcome, error) {
		if s.plan.steps[len(s.plan.steps)-1].role == hostBack && len(cubins) > 0 {
			s.build.DeviceCode(cubins)
		}
		return &toolchain.Outcome{}, nil
	}
	return step
}
