package preview

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/slice"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// stepError is a step that ran and failed.
type stepError struct{ log []byte }

func (e *stepError) Error() string { return fmt.Sprintf("the compiler said: %.300s", e.log) }

// withSteps calls use with the kernel's steps, in a scratch folder of their own. The first call must not overlap another.
func (r *run) withSteps(ctx context.Context, use func(*toolchain.SliceSteps, steps.Runner) error) error {
	job := r.Kernel.Job
	return r.Workspace.Engine.Lend(r.Workspace.Request(r.Kernel), func(env toolchain.BuildEnv) (err error) {
		if r.steps == nil {
			if r.steps, err = job.Family.(toolchain.Slicer).SliceSteps(ctx, job, env, slice.StubName); err != nil {
				return err
			}
		}
		here := r.steps.In(env.Scratch)
		return use(here, steps.Runner{BuildEnv: env, Dir: job.Command.Dir, Env: here.Env})
	})
}

// preprocess runs the preprocessor over some stubs, or over the source if there are none.
func (r *run) preprocess(ctx context.Context, stubs map[string]string) (text string, err error) {
	err = r.withSteps(ctx, func(here *toolchain.SliceSteps, runner steps.Runner) error {
		args := here.Preprocess
		for name, text := range stubs {
			args = here.PreprocessStub
			if err := os.WriteFile(filepath.Join(here.Scratch, name), []byte(text), 0o600); err != nil {
				return err
			}
		}
		out, err := runner.Follow(ctx, args, func([]byte) {})
		if err != nil {
			return err
		} else if !out.Exit.OK() {
			return &stepError{out.Stderr}
		}
		text = string(out.Stdout)
		return nil
	})
	return text, err
}

// compiled is the binary of a slice.
type compiled struct {
	*gpubin.Binary
	data []byte
}

// maxCompiled bounds the results that are kept of a kernel that is edited for days.
const maxCompiled = 64

// compile returns the code of a slice. Each slice of one save is the trial of the next, so results are kept.
func (r *run) compile(ctx context.Context, text string) (code *compiled, err error) {
	key := digest.OfFields(text)
	if code = r.recall(key); code != nil {
		return code, nil
	}
	err = r.withSteps(ctx, func(here *toolchain.SliceSteps, runner steps.Runner) error {
		if err := os.WriteFile(here.Input, []byte(text), 0o600); err != nil {
			return err
		}
		for _, args := range here.Compile {
			if out, err := runner.Follow(ctx, args, func([]byte) {}); err != nil {
				return err
			} else if !out.Exit.OK() {
				return &stepError{out.Stderr}
			}
		}
		code = &compiled{}
		if code.data, err = os.ReadFile(here.Output); err == nil {
			code.Binary, err = gpubin.Read(code.data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.resultsMu.Lock()
	defer r.resultsMu.Unlock()
	if len(r.results) == 0 || len(r.results) >= maxCompiled {
		r.results = map[digest.Sum]*compiled{}
	}
	r.results[key] = code
	return code, nil
}

func (s *source) recall(key digest.Sum) *compiled {
	s.resultsMu.Lock()
	defer s.resultsMu.Unlock()
	return s.results[key]
}
