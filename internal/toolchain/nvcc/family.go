// Package nvcc drives NVIDIA's nvcc. It runs the steps that nvcc --dryrun lists, so that the
// source is preprocessed once and the result is a function of exactly the text that was hashed.
//
// The steps of one compile, and what spares each:
//
//	gcc -E      once for the host and once for each target; always runs (preprocess.go)
//	cudafe++    splits off the host's code; forked from a checkpoint (resume.go), beside cicc (moduleid.go)
//	cicc        makes PTX; forked likewise, or recalled if its tokens are the same (stage.go)
//	ptxas       makes a cubin; recalled if the PTX is the same (stage.go)
//	fatbinary   bundles the cubins
//	gcc -c      compiles the host's code; if that is the same, the last object gets the new bundle (host.go)
package nvcc

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/checkpoint"
)

// Family is nvcc.
type Family struct {
	checkpoints *checkpoint.Pool // nil outside a server
}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "nvcc",
		Programs:  []string{"nvcc"},
		Languages: []lang.Language{lang.CUDA},
		Install:   "install the CUDA toolkit (or conda-forge's cuda-nvcc) and put nvcc on PATH",
	}
}

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".cubin" }

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs}
	cmd.Args = []string{cmp.Or(cmd.Installed("nvcc", cmd.CUDAHomes()...), "nvcc")}
	probe := parser{job: &toolchain.Job{Command: cmd}}
	_ = probe.read(spec.Flags, 0) // Parse reports a bad option file.
	_ = probe.readEnv()
	if probe.mode == "" {
		mode := "-cubin"
		if len(probe.targets()) > 1 {
			mode = "-fatbin"
		}
		cmd.Args = append(cmd.Args, mode)
	}
	if len(probe.targets()) == 0 && spec.Arch != "" {
		cmd.Args = append(cmd.Args, "-arch="+spec.Target())
	}
	if spec.Guessed {
		cmd.Args = append(cmd.Args, "--extended-lambda", "--expt-relaxed-constexpr")
	}
	cmd.Args = append(cmd.Args, spec.Standard("-std", "", "c++20")...)
	if slices.Contains(spec.Remedies, toolchain.Relocatable) {
		cmd.Args = append(cmd.Args, "-rdc=true")
	}
	if filepath.Ext(spec.Source) != ".cu" && probe.forced != "cu" {
		cmd.Args = append(cmd.Args, "-x", "cu")
	}
	cmd.Args = append(cmd.Args, spec.LastArgs()...)
	return cmd
}

// Open implements toolchain.Family.
func (f Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, build: build, checkpoints: f.checkpoints, began: time.Now()}
}
