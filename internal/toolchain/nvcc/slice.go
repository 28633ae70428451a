package nvcc

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// SliceSteps implements toolchain.Slicer.
func (Family) SliceSteps(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv, stub string) (*toolchain.SliceSteps, error) {
	p, err := (&session{job: job, build: build}).readPlan(ctx)
	if err != nil {
		return nil, err
	}
	result := &toolchain.SliceSteps{Env: p.env, Scratch: build.Scratch}
	for i, pass := range p.steps {
		cicc := p.consumer(i)
		if pass.role != preprocess || cicc < 0 || p.steps[cicc].role != toPTX {
			continue
		}
		result.Targets++
		if result.Input != "" {
			continue
		}
		last := p.steps[cicc]
		// No cudafe++ runs to make the module's id.
		result.Compile = [][]string{shell(strings.Replace(last.line, " "+generateID, "", 1) + " -w " + generateID)}
		if i := slices.IndexFunc(p.steps, func(st step) bool {
			return st.role == assemble && st.output() != "" && slices.Contains(st.words, last.output())
		}); i >= 0 {
			last = p.steps[i]
			result.Compile = append(result.Compile, shell(last.line+" -w"))
		}
		line := pass.withoutOutput() + " -dD -dI"
		options := regexp.MustCompile(` -include "[^"]*"`).ReplaceAllString(line[:max(strings.LastIndex(line, ` "`), 0)], "")
		result.Preprocess, result.PreprocessStub = shell(line), shell(options+` -dD -dI -w "`+filepath.Join(build.Scratch, stub)+`"`)
		result.Input, result.Output = pass.output(), last.output()
	}
	if result.Input == "" {
		return nil, toolchain.ErrUnknownPlan
	}
	return result, nil
}
