package metal

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// Open implements toolchain.Family.
func (Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return session{job, build}
}

type session struct {
	job   *toolchain.Job
	build toolchain.BuildEnv
}

func (session) Preprocess(context.Context) (*toolchain.Preprocessed, error) {
	return nil, toolchain.ErrUnknownPlan
}

// Compile takes a library through Apple's two documented steps: metal -c, then metallib.
func (s session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	job := s.job
	runner := steps.For(job, s.build)
	compile := slices.Concat([]string{job.Program}, job.Args)
	tool := toolAt(job.Command.Args)
	// Only metal itself takes options for linking, and only xcrun can be relied on to find metallib.
	if tool == 0 || slices.ContainsFunc(job.Args[tool:], func(arg string) bool {
		return arg == "-c" || arg == "-S" || toolchain.HasPrefix(arg, "-l", "-dynamiclib", "-frecord-sources")
	}) {
		return runner.Run(ctx, append(compile, "-o", s.build.Output))
	}
	air := filepath.Join(s.build.Scratch, "kernel.air")
	step := func(after []int, args []string) steps.Step {
		return steps.Step{After: after, Run: func(ctx context.Context) (*toolchain.Outcome, error) { return runner.Run(ctx, args) }}
	}
	return steps.All(ctx, 1, []steps.Step{
		step(nil, slices.Concat(compile, []string{"-c", "-o", air})),
		step([]int{0}, slices.Concat(compile[:tool], []string{"metallib", air, "-o", s.build.Output})),
	})
}
