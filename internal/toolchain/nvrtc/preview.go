package nvrtc

import (
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// StandIn returns the job that comes closest to one of nvcc, with the NVRTC of the same toolkit,
// or nil. It is a guess: only comparing their results shows whether it is a good one.
func StandIn(job *toolchain.Job) *toolchain.Job {
	library := firstLibrary(libraryFolders(homeOf(job.Program)))
	if job.Family.Info().Name != "nvcc" || library == "" || len(job.Targets) != 1 || !strings.HasPrefix(job.Targets[0], "sm_") {
		return nil
	}
	args := []string{"nvrtc", "-arch=" + job.Targets[0]}
	for _, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
		args = append(args, "-I"+folder.Path)
	}
	for _, define := range job.Search.Defines {
		args = append(args, "-D"+define)
	}
	for _, name := range job.Search.Forced {
		args = append(args, "--pre-include="+name)
	}
	if job.Relocatable {
		args = append(args, "-rdc=true")
	}
	args = slices.Concat(args, sharedOptions(job.Args), toolkitFolders(library), []string{job.Source, "-o", job.Output})
	standIn, err := Family{}.Parse(toolchain.Command{Dir: job.Command.Dir, Args: args, Env: job.Command.Env})
	if err != nil {
		return nil
	}
	standIn.Program = library
	return standIn
}

// sharedOptions picks the options of nvcc that NVRTC has too, and that can change machine code.
func sharedOptions(args []string) (shared []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch strings.TrimLeft(name, "-") {
		case "std", "ftz", "prec-div", "prec-sqrt", "fmad", "maxrregcount", "Xptxas", "ptxas-options", "dopt", "diag-suppress":
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			for part := range strings.SplitSeq(value, ",") {
				shared = append(shared, name+"="+part)
			}
		case "use_fast_math", "G", "device-debug", "lineinfo", "generate-line-info", "restrict", "extra-device-vectorization", "w":
			shared = append(shared, name)
		}
	}
	return slices.DeleteFunc(shared, func(option string) bool { return option[0] != '-' })
}

// Prepare starts a warm worker for a job of this family, with its headers precompiled if they are heavy.
func (p *Pool) Prepare(ctx context.Context, job *toolchain.Job) error {
	return p.prepare(ctx, unitOf(job), nil)
}

// Draft is a result that nothing has proved, and that is never stored.
type Draft struct {
	Log    []byte
	Binary []byte // nil if the compile failed
}

// Draft compiles a job in the worker that Prepare started. It returns nil if that worker is gone or out of date.
func (p *Pool) Draft(ctx context.Context, job *toolchain.Job) *Draft {
	r, _ := p.compile(ctx, unitOf(job), false)
	if r == nil {
		return nil
	}
	return &Draft{Log: r.Log, Binary: r.Output}
}
