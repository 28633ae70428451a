// Package clang drives Clang and hipcc, which is a wrapper around it. It runs the steps that
// -### lists, and learns what each pass reads by running that pass with -E first.
package clang

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// HIPCC is AMD's hipcc.
type HIPCC struct{}

// Info implements toolchain.Family.
func (HIPCC) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "hipcc",
		Languages: []toolchain.Language{toolchain.HIP},
		Install:   "install ROCm (on Debian: hipcc libamdhip64-dev rocm-device-libs) and put hipcc on PATH",
		Obeys: append(obeyed(), "HIP_PLATFORM", "HIP_COMPILER", "HIP_RUNTIME", "HIP_CLANG_PATH", "HIP_ROCCLR_HOME",
			"HIP_LIB_PATH", "HSA_PATH", "DEVICE_LIB_PATH", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
			"HIPCC_VERBOSE", "HIP_CLANG_HCC_COMPAT_MODE", "HIP_COMPILE_CXX_AS_HIP", "HCC_AMDGPU_TARGET",
			"HIP_USE_PERL_SCRIPTS", "HIP_CLANG_LAUNCHER"),
	}
}

func obeyed() []string {
	return append(toolchain.PreprocessorEnv(), "ROCM_PATH", "HIP_PATH", "HIP_DEVICE_LIB_PATH", "CUDA_PATH",
		"CLANG_NO_DEFAULT_CONFIG")
}

// Recognises implements toolchain.Family.
func (HIPCC) Recognises(name string) bool {
	return name == "hipcc" || name == "hipcc.pl" || name == "hipcc.bin"
}

// Extension implements toolchain.Family.
func (HIPCC) Extension(toolchain.Language) string { return ".hsaco" }

// Default implements toolchain.Family.
func (HIPCC) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	// With nvcc on PATH, hipcc would choose NVIDIA.
	cmd := toolchain.Command{Dir: dir, Env: append(slices.Clip(env), "HIP_PLATFORM=amd"), Args: []string{"hipcc"}}
	if found, _ := proc.LookPath("hipcc", dir, cmd.Getenv("PATH")); found == "" {
		for _, home := range []string{cmd.Getenv("ROCM_PATH"), "/opt/rocm"} {
			path := filepath.Join(home, "bin", "hipcc")
			if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
				cmd.Args[0] = path
				break
			}
		}
	}
	probe := parser{job: &toolchain.Job{Command: cmd}}
	_ = probe.read(spec.Flags, 0) // Parse reports a bad option file.
	if !probe.compileOnly {
		cmd.Args = append(cmd.Args, "--genco")
	}
	if len(probe.job.Targets) == 0 && spec.Arch != "" {
		cmd.Args = append(cmd.Args, "--offload-arch="+spec.Arch)
	}
	// Old versions of hipcc default to C++11, which today's kernels have outgrown.
	if spec.Guessed {
		cmd.Args = append(cmd.Args, "-std=c++17")
	}
	cmd.Args = slices.Concat(cmd.Args, spec.Flags, []string{spec.Source, "-o", spec.Output})
	return cmd
}

// Parse implements toolchain.Family.
func (f HIPCC) Parse(cmd toolchain.Command) (*toolchain.Job, error) { return parse(f, cmd, true) }

// Open implements toolchain.Family.
func (HIPCC) Open(job *toolchain.Job, ws toolchain.Workspace) toolchain.Session {
	return &session{job: job, ws: ws}
}

// Family is Clang itself.
type Family struct{}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "clang",
		Languages: []toolchain.Language{toolchain.HIP},
		Install:   "install Clang and put clang++ on PATH",
		Obeys:     obeyed(),
	}
}

// Recognises implements toolchain.Family.
func (Family) Recognises(name string) bool {
	name = strings.TrimSuffix(strings.TrimRight(name, "0123456789."), "-")
	name = strings.TrimSuffix(name, "++")
	return name == "clang" || name == "amdclang" || strings.HasSuffix(name, "-clang")
}

// Extension implements toolchain.Family.
func (Family) Extension(toolchain.Language) string { return ".hsaco" }

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	args := []string{"clang++", "-x", "hip", "--cuda-device-only", "-c", "-O3"}
	if !slices.ContainsFunc(spec.Flags, func(flag string) bool { return len(targetsOf(flag)) > 0 }) {
		args = append(args, "--offload-arch="+spec.Arch)
	}
	return toolchain.Command{Dir: dir, Env: env, Args: slices.Concat(args, spec.Flags, []string{spec.Source, "-o", spec.Output})}
}

// Parse implements toolchain.Family.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) { return parse(f, cmd, false) }

// Open implements toolchain.Family.
func (Family) Open(job *toolchain.Job, ws toolchain.Workspace) toolchain.Session {
	return &session{job: job, ws: ws}
}
