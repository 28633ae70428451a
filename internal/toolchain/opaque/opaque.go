// Package opaque runs a configured command whose program kdev does not know. Nothing tells
// what such a program reads, so its result is never reused.
package opaque

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// Family stands for every unknown program.
type Family struct{}

// Job describes cmd, which compiles source to output.
func Job(cmd toolchain.Command, source, output string) *toolchain.Job {
	job := toolchain.NewJob(Family{}, cmd)
	job.Source, job.Args = cmd.Abs(source), cmd.Args[1:]
	job.SetOutput(output)
	job.Uncacheable = "kdev cannot see what " + filepath.Base(cmd.Args[0]) + " reads"
	// Flags that look like a compiler's, even inside a shell line, still help the include scanner.
	job.Search = toolchain.SearchOf(cmd, toolchain.SplitOptions(strings.Join(job.Args, " ")))
	return job
}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{Name: "command", Install: "install it, or correct cmd in kdev.toml"}
}

// Default implements toolchain.Family. An unknown program has no default command.
func (Family) Default(dir string, env []string, _ toolchain.Spec) toolchain.Command {
	return toolchain.Command{Dir: dir, Env: env}
}

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".bin" }

// Parse implements toolchain.Family. Only the configuration can say what the source is.
func (Family) Parse(toolchain.Command) (*toolchain.Job, error) { return nil, toolchain.ErrNotKernel }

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

func (s session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	args := []string{s.job.Program}
	for _, arg := range s.job.Args {
		args = append(args, strings.ReplaceAll(arg, s.job.OutputArg, s.build.Output))
	}
	return steps.For(s.job, s.build).Run(ctx, args)
}
