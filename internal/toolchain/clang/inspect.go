package clang

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
)

// Expand implements toolchain.Inspector.
func (Family) Expand(ctx context.Context, job *toolchain.Job, ws toolchain.Workspace) ([]toolchain.Pass, error) {
	return (&session{job: withHostPass(job), ws: ws}).expand(ctx)
}

// LineTables implements toolchain.Inspector.
func (Family) LineTables(*toolchain.Job) []string { return []string{"-gline-tables-only"} }

// Expand implements toolchain.Inspector.
func (HIPCC) Expand(ctx context.Context, job *toolchain.Job, ws toolchain.Workspace) ([]toolchain.Pass, error) {
	if runsNVCC(job) {
		return nvcc.Family{}.Expand(ctx, job, ws)
	}
	return (&session{job: withHostPass(job), ws: ws, wrapped: true}).expand(ctx)
}

// LineTables implements toolchain.Inspector.
func (HIPCC) LineTables(job *toolchain.Job) []string {
	if runsNVCC(job) {
		return nvcc.Family{}.LineTables(job)
	}
	return Family{}.LineTables(job)
}

func runsNVCC(job *toolchain.Job) bool {
	platform, _ := platformOf(toolchain.Command{Env: job.Env})
	return platform == nvidia
}

// withHostPass turns a job for the device alone into one that makes an object.
func withHostPass(job *toolchain.Job) *toolchain.Job {
	cmd := job.Command
	cmd.Args = slices.Clone(cmd.Args)
	for i, arg := range cmd.Args {
		if arg == "--genco" || arg == "--cuda-device-only" || arg == "--offload-device-only" {
			cmd.Args[i] = "-c"
		}
	}
	if whole, err := job.Family.Parse(cmd); err == nil {
		return whole
	}
	return job
}

func (s *session) expand(ctx context.Context) ([]toolchain.Pass, error) {
	plan, err := s.readPlan(ctx)
	if err != nil {
		return nil, err
	}
	var passes []toolchain.Pass
	for _, st := range plan.steps {
		if !st.readsSource(s.job) {
			continue
		}
		out, err := s.runner().Capture(ctx, st.withoutDepfile().frontEnd().with("-E"))
		if err != nil {
			return nil, err
		}
		pass := toolchain.Pass{Host: s.job.Language != toolchain.OpenCL && !slices.Contains(st, "-fcuda-is-device"), Text: out.Stdout}
		if !pass.Host {
			pass.Target = st.after("-target-cpu")
		}
		passes = append(passes, pass)
	}
	return passes, nil
}
