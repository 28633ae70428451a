package clang

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// On NVIDIA, hipcc hands its arguments to nvcc, --dryrun too, so HIPCC.NVCC does the work.

func (f HIPCC) defaultOnNVIDIA(hipcc string, cmd toolchain.Command, spec toolchain.Spec) toolchain.Command {
	cmd.Env = append(cmd.Env, "HIP_PLATFORM="+string(nvidia))
	// hipcc does not look for nvcc on PATH.
	if home := cmd.Toolkit("nvcc"); home != "" && cmd.Getenv("CUDA_PATH") == "" {
		cmd.Env = append(cmd.Env, "CUDA_PATH="+home)
	}
	cmd = f.NVCC.Default(cmd.Dir, cmd.Env, spec)
	cmd.Args[0] = hipcc
	return cmd
}

func (f HIPCC) parseOnNVIDIA(cmd toolchain.Command) (*toolchain.Job, error) {
	args := slices.Clone(cmd.Args)
	if len(args) > 1 && args[1] == "--genco" {
		args[1] = "-ptx"
	}
	// hipcc tells nvcc by itself that C++ sources are CUDA.
	if !slices.Contains(args, "-x") && slices.ContainsFunc(args[1:], isCXX) {
		args = slices.Insert(args, 1, "-x", "cu")
	}
	job, err := f.NVCC.Parse(toolchain.Command{Dir: cmd.Dir, Args: args, Env: cmd.Env, Programs: cmd.Programs})
	if err != nil {
		return nil, err
	}
	job.Family, job.Command.Args, job.Language = f, cmd.Args, lang.HIP
	job.KeyOn("CUDA_PATH")
	if job.Getenv("HIPCC_COMPILE_FLAGS_APPEND") != "" {
		job.Bypass = "HIPCC_COMPILE_FLAGS_APPEND may ask for more than the output"
	}
	return job, nil
}
