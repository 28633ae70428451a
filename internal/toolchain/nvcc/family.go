// Package nvcc drives NVIDIA's nvcc. It runs the steps that nvcc --dryrun lists, so that the
// source is preprocessed once and the result is a function of exactly the text that was hashed.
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
func (f Family) Open(job *toolchain.Job, ws toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, ws: ws, checkpoints: f.checkpoints, began: time.Now()}
}
