// Package nvcc drives NVIDIA's nvcc. It runs the steps that nvcc --dryrun lists, so that the
// source is preprocessed once and the result is a function of exactly the text that was hashed.
package nvcc

import (
	"os"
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
		Languages: []lang.Language{lang.CUDA},
		Install:   "install the CUDA toolkit (or conda-forge's cuda-nvcc) and put nvcc on PATH",
	}
}

// Recognises implements toolchain.Family.
func (Family) Recognises(name string) bool { return name == "nvcc" }

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".cubin" }

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs}
	cmd.Args = []string{installed(cmd)}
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
	if filepath.Ext(spec.Source) != ".cu" && !probe.forcedCUDA {
		cmd.Args = append(cmd.Args, "-x", "cu")
	}
	cmd.Args = slices.Concat(cmd.Args, spec.Flags, []string{spec.Source, "-o", spec.Output})
	return cmd
}

// installed prefers PATH, then the toolkit that the environment names, then the usual place.
func installed(cmd toolchain.Command) string {
	if cmd.Programs.Find(cmd, "nvcc") != "" {
		return "nvcc"
	}
	for _, home := range []string{cmd.Getenv("CUDA_HOME"), cmd.Getenv("CUDA_PATH"), "/usr/local/cuda"} {
		path := filepath.Join(home, "bin", "nvcc")
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return "nvcc"
}

// Open implements toolchain.Family.
func (f Family) Open(job *toolchain.Job, ws toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, ws: ws, checkpoints: f.checkpoints, began: time.Now()}
}
