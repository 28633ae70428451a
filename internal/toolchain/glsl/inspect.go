package glsl

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

var _, _ toolchain.Inspector = GLSLC{}, Glslang{}

// Expand implements toolchain.Inspector.
func (GLSLC) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	return expandWith(ctx, job, build, job.Args)
}

// LineTables implements toolchain.Inspector.
func (GLSLC) LineTables(*toolchain.Job) []string { return []string{"-g"} }

// Expand implements toolchain.Inspector. glslangValidator refuses -E together with a target,
// so the macro that a target defines is given by hand.
func (Glslang) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	o := parseGlslang(job.Command)
	args := []string{"-DVULKAN=100"}
	if o.target == "opengl" {
		args = []string{"-DGL_SPIRV=100"}
	}
	if o.hlsl {
		args = []string{"-D"}
	}
	if o.stage != "" {
		args = append(args, "-S", o.stage)
	}
	for _, folder := range o.folders {
		args = append(args, "-I"+folder)
	}
	return expandWith(ctx, job, build, slices.Concat(args, o.macros, o.sources[:1]))
}

// LineTables implements toolchain.Inspector.
func (Glslang) LineTables(*toolchain.Job) []string { return []string{"-g"} }

func expandWith(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv, args []string) ([]toolchain.Pass, error) {
	out, err := steps.For(job, build).Capture(ctx, slices.Concat([]string{job.Program, "-E"}, args))
	if err != nil {
		return nil, err
	}
	return []toolchain.Pass{{Text: out.Stdout}}, nil
}
