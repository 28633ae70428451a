package clang

import (
	"context"
	"errors"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var _, _ toolchain.Backend = Family{}, HIPCC{}

// Expand implements toolchain.Inspector.
func (Family) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	return expandWithHost(ctx, &session{job: job, build: build})
}

// LineTables implements toolchain.Inspector.
func (Family) LineTables(*toolchain.Job) []string { return []string{"-gline-tables-only"} }

// WithHost implements toolchain.HostCompiler.
func (Family) WithHost(job *toolchain.Job) toolchain.Command {
	cmd := job.Command
	cmd.Args = slices.Clone(cmd.Args)
	for i, arg := range cmd.Args {
		if slices.Contains([]string{"--genco", "--cuda-device-only", "--offload-device-only", "-S"}, arg) {
			cmd.Args[i] = "-c"
		}
	}
	return cmd
}

// expandWithHost turns a job for the device alone into one that makes an object, where the driver allows that.
func expandWithHost(ctx context.Context, s *session) ([]toolchain.Pass, error) {
	if job, err := s.job.Family.Parse(Family{}.WithHost(s.job)); err == nil && job.Language != lang.OpenCL {
		whole := session{job: job, build: s.build}
		if passes, err := whole.expand(ctx); !errors.Is(err, toolchain.ErrUnknownPlan) {
			return passes, err
		}
	}
	return s.expand(ctx)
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
		pass := toolchain.Pass{Host: s.job.Language != lang.OpenCL && !slices.Contains(st, "-fcuda-is-device"), Text: out.Stdout}
		if !pass.Host {
			pass.Target = st.after("-target-cpu")
		}
		passes = append(passes, pass)
	}
	return passes, nil
}
