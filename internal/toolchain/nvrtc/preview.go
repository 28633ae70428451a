package nvrtc

import (
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
)

// standIn returns the unit that comes closest to a job of nvcc, with the NVRTC of the same toolkit.
// It is a guess: only comparing their results shows whether it is a good one.
func standIn(job *toolchain.Job) (unit, bool) {
	if _, ok := job.Family.(nvcc.Family); !ok || len(job.Targets) != 1 || !strings.HasPrefix(job.Targets[0], "sm_") {
		return unit{}, false
	}
	library := firstLibrary(libraryFolders(homeOf(job.Program)))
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
	closest, err := Family{}.Parse(toolchain.Command{Dir: job.Command.Dir, Args: args, Env: job.Command.Env})
	if err != nil || library == "" {
		return unit{}, false
	}
	closest.Program = library
	return unitOf(closest), true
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

// Attach implements toolchain.CompilerPool.
func (p *Pool) Attach(job *toolchain.Job) *toolchain.Job {
	if _, ours := job.Family.(Family); !ours {
		return job
	}
	lent := *job
	lent.Family = Family{pool: p}
	return &lent
}

// Prepare implements toolchain.CompilerPool. Heavy headers are precompiled.
func (p *Pool) Prepare(ctx context.Context, job *toolchain.Job) {
	if u, ok := standIn(job); ok {
		p.prepare(ctx, u, nil)
	}
}

// Preview implements toolchain.CompilerPool.
func (p *Pool) Preview(ctx context.Context, job *toolchain.Job) *toolchain.Preview {
	if u, ok := standIn(job); ok {
		if r, _ := p.compile(ctx, u, false); r != nil {
			return &toolchain.Preview{Log: r.Log, Binary: r.Output}
		}
	}
	return nil
}

// Release implements toolchain.CompilerPool.
func (p *Pool) Release(job *toolchain.Job) {
	if u, ok := standIn(job); ok {
		source, _ := u.read() // Without it, the worker is left to expire.
		if w, _ := p.find(u, source); w != nil && w.source == u.Source {
			p.discard(w)
		}
	}
}
