package nvcc

import (
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

var _ toolchain.Inspector = Family{}

// Expand implements toolchain.Inspector.
func (Family) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	withHost := *job
	withHost.Depfile = "unused.d" // See readPlan.
	s := &session{job: &withHost, build: build}
	var err error
	if s.plan, err = s.readPlan(ctx); err != nil {
		return nil, err
	}
	var passes []toolchain.Pass
	for i, st := range s.plan.steps {
		if st.role != preprocess {
			continue
		}
		out, err := s.runner().Capture(ctx, shell(st.withoutOutput()))
		if err != nil {
			return nil, err
		}
		pass := toolchain.Pass{Host: st.isHostPass(), Text: out.Stdout}
		if cicc := s.plan.consumer(i); !pass.Host && cicc >= 0 {
			pass.Target = strings.Replace(s.plan.steps[cicc].after("-arch"), "compute_", "sm_", 1)
		}
		passes = append(passes, pass)
	}
	return passes, nil
}

// LineTables implements toolchain.Inspector.
func (Family) LineTables(*toolchain.Job) []string { return []string{"-lineinfo"} }

// WithHost implements toolchain.HostCompiler.
func (Family) WithHost(job *toolchain.Job) toolchain.Command {
	cmd := job.Command
	cmd.Args = slices.Clone(cmd.Args)
	for i, arg := range cmd.Args {
		if name := shortName(arg); name == "-cubin" || name == "-fatbin" || name == "-ptx" || arg == "--genco" {
			cmd.Args[i] = "-c"
		}
	}
	return cmd
}
