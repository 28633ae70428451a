package clang

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// SliceSteps implements toolchain.Slicer.
func (Family) SliceSteps(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv, stub string) (*toolchain.SliceSteps, error) {
	if job.Language != lang.HIP && job.Language != lang.CUDA {
		return nil, toolchain.ErrUnknownPlan
	}
	s := &session{job: job, build: build}
	p, err := s.readPlan(ctx)
	if err != nil {
		return nil, err
	}
	isDevicePass := func(st step) bool { return st.readsSource(job) && !isHostPass(st) }
	first := slices.IndexFunc(p.steps, isDevicePass)
	if first < 0 {
		return nil, toolchain.ErrUnknownPlan
	}
	pass := p.steps[first].withoutDepfile()
	bare := pass.without("-include", "-imacros")
	// on gives a pass another language and source.
	on := func(st step, language, source string) step {
		return slices.Concat(st[:len(st)-2], step{language, source})
	}
	language := pass[len(pass)-2]
	result := &toolchain.SliceSteps{
		Env: s.runner().Env, Scratch: build.Scratch, Input: filepath.Join(build.Scratch, "slice"), Output: filepath.Join(build.Scratch, "slice.0"),
		Preprocess:     pass.frontEnd().with("-E", "-dD", "-dI"),
		PreprocessStub: on(bare.frontEnd().with("-E", "-dD", "-dI", "-w"), language, filepath.Join(build.Scratch, stub)),
		Targets:        len(lists.Keep(p.steps, isDevicePass)),
	}
	result.Compile = [][]string{on(bare.without("-o").with("-w", "-o", result.Output), language+"-cpp-output", result.Input)}
	// The linker or the assembler follows. A bundler only wraps its result.
	if first+1 < len(p.steps) {
		next := p.steps[first+1]
		if at := slices.Index(next, pass.after("-o")); at >= 0 {
			output, flag := next.output()
			next[at], result.Output = result.Output, filepath.Join(build.Scratch, "slice.1")
			next[output] = flag + result.Output
			result.Compile = append(result.Compile, next)
		}
	}
	return result, nil
}
