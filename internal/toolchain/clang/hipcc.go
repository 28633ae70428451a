package clang

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
)

// HIPCC is AMD's hipcc, which runs Clang or nvcc.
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

// Recognises implements toolchain.Family.
func (HIPCC) Recognises(name string) bool {
	return name == "hipcc" || name == "hipcc.pl" || name == "hipcc.bin"
}

// Extension implements toolchain.Family.
func (HIPCC) Extension(toolchain.Language) string { return ".hsaco" }

// Default implements toolchain.Family. The target decides the platform.
func (HIPCC) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: slices.Clip(env), Programs: spec.Programs}
	hipcc := installedHIPCC(cmd)
	if toolchain.HasPrefix(spec.Arch, "sm_", "compute_") {
		return defaultOnNVIDIA(hipcc, cmd, spec)
	}
	cmd.Args, cmd.Env = []string{hipcc}, append(cmd.Env, "HIP_PLATFORM="+string(amd))
	given := scan(cmd, spec.Flags)
	if !given.compileOnly {
		cmd.Args = append(cmd.Args, "--genco")
	}
	if len(given.job.Targets) == 0 && spec.Arch != "" {
		cmd.Args = append(cmd.Args, "--offload-arch="+spec.Arch)
	}
	// Old versions of hipcc default to C++11, which today's kernels have outgrown.
	if spec.Guessed {
		cmd.Args = append(cmd.Args, "-std=c++17")
	}
	if given.hipcc = true; given.languageOf(spec.Source) == "" {
		cmd.Args = append(cmd.Args, "-x", "hip")
	}
	cmd.Args = slices.Concat(cmd.Args, spec.Flags, []string{spec.Source, "-o", spec.Output})
	return cmd
}

func installedHIPCC(cmd toolchain.Command) string {
	if lookPath(cmd, "hipcc") != "" {
		return "hipcc"
	}
	for _, home := range []string{cmd.Getenv("ROCM_PATH"), "/opt/rocm"} {
		if path := filepath.Join(home, "bin", "hipcc"); filepath.IsAbs(path) && exists(path) {
			return path
		}
	}
	return "hipcc"
}

// Parse implements toolchain.Family.
func (f HIPCC) Parse(cmd toolchain.Command) (job *toolchain.Job, err error) {
	platform, _ := platformOf(cmd)
	if platform == nvidia {
		job, err = parseOnNVIDIA(f, cmd)
	} else {
		job, err = parse(f, cmd, true)
	}
	if err != nil {
		return nil, err
	}
	if cmd.Getenv("HIP_PLATFORM") == "" {
		job.Env = append(job.Env, "HIP_PLATFORM="+string(platform))
		slices.Sort(job.Env)
	}
	if cmd.Getenv("HIPCC_VERBOSE") != "" {
		job.Bypass = "HIPCC_VERBOSE asks for more than the output"
	}
	return job, nil
}

// Open implements toolchain.Family.
func (HIPCC) Open(job *toolchain.Job, ws toolchain.Workspace) toolchain.Session {
	if platform, _ := platformOf(toolchain.Command{Env: job.Env}); platform == nvidia {
		return nvidiaSession{nvcc.Family{}.Open(job, ws), job}
	}
	return &session{job: job, ws: ws, wrapped: true}
}

// platform is a value of HIP_PLATFORM.
type platform string

const (
	amd    platform = "amd"
	nvidia platform = "nvidia"
)

// platformOf chooses as hipcc does, and says what the choice depended on. A wrong choice costs
// only the cache: neither compiler takes the other's option for listing its steps.
func platformOf(cmd toolchain.Command) (chosen platform, depends toolchain.Footprint) {
	switch cmd.Getenv("HIP_PLATFORM") {
	case "":
	case string(nvidia), "nvcc":
		return nvidia, depends
	default:
		return amd, depends
	}
	installed := func(name string, folders ...string) bool {
		for _, folder := range folders {
			if depends.Probed = append(depends.Probed, cmd.Abs(folder+"/"+name)); exists(cmd.Abs(folder + "/" + name)) {
				return true
			}
		}
		found := lookPath(cmd, name)
		depends.Programs = append(depends.Programs, toolchain.Program{Name: name, Path: found})
		return found != ""
	}
	if !installed("clang++", clangFolders(cmd)...) && installed("nvcc", cudaHome(cmd)+"/bin") {
		return nvidia, depends
	}
	return amd, depends
}

func cudaHome(cmd toolchain.Command) string {
	return cmp.Or(cmd.Getenv("CUDA_PATH"), "/usr/local/cuda")
}

// scriptFolder is where hipcc really is.
func scriptFolder(cmd toolchain.Command) string {
	real, _ := filepath.EvalSymlinks(lookPath(cmd, cmd.Args[0]))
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

// noteHIPCC adds the wrapper's own parts, and what made it choose its platform.
func noteHIPCC(into *toolchain.Footprint, job *toolchain.Job) {
	_, choice := platformOf(job.Command)
	into.Probed, into.Programs = append(into.Probed, choice.Probed...), append(into.Programs, choice.Programs...)
	into.Tools = append(into.Tools, job.Program)
	folder := scriptFolder(job.Command)
	for name := range strings.FieldsSeq("hipcc.pl hipcc.bin hipvars.pm .hipVersion ../lib/.hipInfo ../share/hip/version") {
		into.Tools = append(into.Tools, job.Command.Abs(filepath.Join(folder, name)))
	}
}

func lookPath(cmd toolchain.Command, name string) string { return cmd.Programs.Find(cmd, name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
