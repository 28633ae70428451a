package families

import (
	"cmp"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Hook is a variable with which some JIT lets its user choose its compiler.
type Hook struct {
	Variable string
	// Usual is the compiler that the JIT takes otherwise, or "".
	Usual string
	// InNinja says that the value goes into a build.ninja as it is, and from there to a shell.
	InNinja bool
}

// Hooks lists the hooks of the JITs that do not look for their compiler on PATH. find returns the
// real compiler that a name or path leads to, or "".
func Hooks(getenv func(string) string, find func(program string) string) []Hook {
	inToolkit := func(name string, homes ...string) string {
		for _, home := range homes {
			if path := filepath.Join(home, "bin", name); filepath.IsAbs(path) && find(path) == path {
				return path
			}
		}
		return ""
	}
	nvcc, hipcc := find("nvcc"), find("hipcc")
	// This is the order in which those JITs look.
	cuda := inToolkit("nvcc", cmp.Or(getenv("CUDA_HOME"), getenv("CUDA_PATH"), toolkitOf(nvcc), "/usr/local/cuda"))
	rocm := inToolkit("hipcc", cmp.Or(getenv("ROCM_HOME"), getenv("ROCM_PATH"), toolkitOf(filesys.Real(hipcc)), "/opt/rocm"))
	torch := cuda
	// PyTorch has one hook for both vendors.
	if cuda == "" || rocm != "" && filesys.Exists("/dev/kfd") && !filesys.Exists("/dev/nvidiactl") {
		torch = rocm
	}
	return []Hook{
		{Variable: "PYTORCH_NVCC", Usual: torch, InNinja: true},
		{Variable: "DG_JIT_NVCC_COMPILER", Usual: cuda},
		{Variable: "MORI_JIT_HIPCC", Usual: cmp.Or(inToolkit("hipcc", getenv("ROCM_PATH"), "/opt/rocm"), hipcc)},
	}
}

// LauncherVariables lists the variables with which CMake puts a launcher in front of a GPU compiler.
func LauncherVariables() []string {
	return []string{"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"}
}

// toolkitOf returns the folder above a compiler's own, or "".
func toolkitOf(compiler string) string {
	if !filepath.IsAbs(compiler) {
		return ""
	}
	return filepath.Dir(filepath.Dir(compiler))
}
