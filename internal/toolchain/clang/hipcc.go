package clang

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// HIPCC is AMD's hipcc, which runs Clang or nvcc.
type HIPCC struct {
	// NVCC does the work on the NVIDIA platform.
	NVCC toolchain.Backend
}

// Info implements toolchain.Family.
func (HIPCC) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "hipcc",
		Programs:  []string{"hipcc", "hipcc.pl", "hipcc.bin"},
		Languages: []lang.Language{lang.HIP},
		Install:   "install ROCm (on Debian: hipcc libamdhip64-dev rocm-device-libs) and put hipcc on PATH",
	}
}

// Extension implements toolchain.Family.
func (HIPCC) Extension(lang.Language) string { return ".hsaco" }

// Default implements toolchain.Family. The target decides the platform.
func (f HIPCC) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: slices.Clip(env), Programs: spec.Programs}
	hipcc := cmp.Or(cmd.Installed("hipcc", cmd.Getenv("ROCM_PATH"), "/opt/rocm"), "hipcc")
	if toolchain.HasPrefix(spec.Arch, "sm_", "compute_") {
		return f.defaultOnNVIDIA(hipcc, cmd, spec)
	}
	cmd.Args, cmd.Env = []string{hipcc}, append(cmd.Env, "HIP_PLATFORM="+string(amd))
	given := scan(cmd, spec.Flags)
	if slices.Contains(spec.Remedies, toolchain.Relocatable) {
		cmd.Args = append(cmd.Args, "-fgpu-rdc")
	}
	if !given.compileOnly {
		cmd.Args = append(cmd.Args, "--genco")
	}
	if len(given.job.Targets) == 0 && spec.Arch != "" {
		cmd.Args = append(cmd.Args, "--offload-arch="+spec.Arch)
	}
	// Old versions of hipcc default to C++11, which today's kernels have outgrown.
	if spec.Guessed {
		cmd.Args = append(cmd.Args, spec.Standard("-std", "c++17", "c++20")...)
	}
	given.hipcc = true
	if given.languageOf(spec.Source) == "" {
		cmd.Args = append(cmd.Args, "-x", "hip")
	}
	cmd.Args = append(cmd.Args, spec.LastArgs()...)
	return cmd
}

// Parse implements toolchain.Family.
func (f HIPCC) Parse(cmd toolchain.Command) (job *toolchain.Job, err error) {
	platform := platformOf(cmd)
	if platform == nvidia {
		job, err = f.parseOnNVIDIA(cmd)
	} else {
		job, err = parse(f, cmd, true)
	}
	if err != nil {
		return nil, err
	}
	if job.Getenv("HIP_PLATFORM") == "" {
		job.Env = append(job.Env, "HIP_PLATFORM="+string(platform))
		slices.Sort(job.Env)
	}
	if job.Getenv("HIPCC_VERBOSE") != "" {
		job.Bypass = "HIPCC_VERBOSE asks for more than the output"
	}
	return job, nil
}

// backend returns the compiler that hipcc runs for a job. Parse has put the platform into Job.Env.
func (f HIPCC) backend(job *toolchain.Job) toolchain.Backend {
	if platformOf(toolchain.Command{Env: job.Env}) == nvidia {
		return f.NVCC
	}
	return Family{}
}

// Open implements toolchain.Family.
func (f HIPCC) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return f.backend(job).Open(job, build)
}

// Expand implements toolchain.Inspector.
func (f HIPCC) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	return f.backend(job).Expand(ctx, job, build)
}

// LineTables implements toolchain.Inspector.
func (f HIPCC) LineTables(job *toolchain.Job) []string { return f.backend(job).LineTables(job) }

// WithHost implements toolchain.HostCompiler.
func (f HIPCC) WithHost(job *toolchain.Job) toolchain.Command { return f.backend(job).WithHost(job) }

// SliceSteps implements toolchain.Slicer.
func (f HIPCC) SliceSteps(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv, stub string) (*toolchain.SliceSteps, error) {
	return f.backend(job).SliceSteps(ctx, job, build, stub)
}

// platform is a value of HIP_PLATFORM.
type platform string

const (
	amd    platform = "amd"
	nvidia platform = "nvidia"
)

// platformOf chooses as hipcc does. A wrong choice costs only the cache: neither compiler takes the
// other's option for listing its steps.
func platformOf(cmd toolchain.Command) platform {
	switch cmd.Getenv("HIP_PLATFORM") {
	case "":
	case string(nvidia), "nvcc":
		return nvidia
	default:
		return amd
	}
	installed := func(name string, folders ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return filesys.Exists(cmd.Abs(folder + "/" + name)) }) || cmd.Find(name) != ""
	}
	if !installed("clang++", clangFolders(cmd)...) && installed("nvcc", cmp.Or(cmd.Getenv("CUDA_PATH"), "/usr/local/cuda")+"/bin") {
		return nvidia
	}
	return amd
}

// scriptFolder is where hipcc really is.
func scriptFolder(cmd toolchain.Command) string {
	real, _ := filepath.EvalSymlinks(cmd.Find(cmd.Args[0]))
	return filepath.Dir(real)
}

// clangFolders lists where hipcc looks for Clang.
func clangFolders(cmd toolchain.Command) []string {
	if folder := cmd.Getenv("HIP_CLANG_PATH"); folder != "" {
		return []string{cmd.Abs(folder)}
	}
	rocm := cmd.Abs(cmp.Or(cmd.Getenv("ROCM_PATH"), filepath.Dir(scriptFolder(cmd))))
	return []string{rocm + "/llvm/bin", rocm + "/lib/llvm/bin", rocm + "/bin"}
}
