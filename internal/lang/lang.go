// Package lang is the one table of what kdev knows about each kernel language.
package lang

import (
	"path/filepath"
	"slices"
	"strings"
)

// Language is a kernel language.
type Language string

// The kernel languages.
const (
	CUDA   Language = "cuda"
	HIP    Language = "hip"
	OpenCL Language = "opencl"
	GLSL   Language = "glsl"
	HLSL   Language = "hlsl"
	Metal  Language = "metal"
	// Triton is not among All: a Python file's name does not tell that it holds kernels.
	Triton Language = "triton"
)

// Traits are what sets a language apart, outside its compilers.
type Traits struct {
	// Extension is that of its sources.
	Extension string
	// Staged says that a source is a kernel only if its name holds a shader stage, as blur.comp.hlsl does.
	Staged bool
	// HasHostCode says that one source holds code for the host too, and launches its own functions.
	HasHostCode bool
	// VersionFirst says that #version must come before all else.
	VersionFirst bool
	// Store is a statement that no compiler may drop from code that can run, or "" if there is none.
	Store string
}

// Traits returns the language's row of the table. It is zero for an unknown one.
func (l Language) Traits() Traits {
	switch l {
	case CUDA:
		return Traits{Extension: ".cu", HasHostCode: true, Store: "*(volatile int *)8 = 1;"}
	case HIP:
		return Traits{Extension: ".hip", HasHostCode: true, Store: "*(volatile int *)8 = 1;"}
	case OpenCL:
		return Traits{Extension: ".cl", Store: "*(volatile __global int *)8 = 1;"}
	case GLSL:
		return Traits{Extension: ".glsl", Staged: true, VersionFirst: true}
	case HLSL:
		return Traits{Extension: ".hlsl", Staged: true}
	case Metal:
		return Traits{Extension: ".metal"}
	case Triton:
		return Traits{Extension: ".py"}
	}
	return Traits{}
}

// All lists the languages.
func All() []Language { return []Language{CUDA, HIP, OpenCL, GLSL, HLSL, Metal} }

// Of tells a file's language by its name, and whether the name is that of a kernel. A shader
// without a stage in its name counts as a header, unless someone gives a command for it.
func Of(path string) (language Language, isKernel bool) {
	for _, language := range All() {
		if traits := language.Traits(); filepath.Ext(path) == traits.Extension {
			return language, !traits.Staged || ShaderStage(path) != ""
		}
	}
	if ShaderStage(path) != "" {
		return GLSL, true
	}
	return "", false
}

// ShaderStage returns the stage in a shader's name, such as "comp", or "".
func ShaderStage(path string) string {
	switch stage := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(path, ".glsl"), ".hlsl")), "."); stage {
	case "vert", "tesc", "tese", "geom", "frag", "comp", "mesh", "task", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall":
		return stage
	}
	return ""
}

// IsSource reports whether a file's name is that of a kernel, or of a header that one could include.
func IsSource(path string) bool {
	language, _ := Of(path)
	return language != "" || slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".hlsli"}, filepath.Ext(path))
}

// IsSourceOrTemplate also takes the name of a file from which a configure step makes a source, such as config.h.in.
func IsSourceOrTemplate(path string) bool { return IsSource(strings.TrimSuffix(path, ".in")) }

// IsDeviceSource reports whether a file's name is that of a kernel, or of a header that only kernels include.
func IsDeviceSource(path string) bool {
	language, _ := Of(path)
	return language != "" || slices.Contains([]string{".cuh", ".hlsli"}, filepath.Ext(path))
}

// IsHostSource reports whether a file's name is that of a C or C++ source, which a kernel may include or a GPU compiler be given.
func IsHostSource(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".C"}, filepath.Ext(path))
}

// IsPython reports whether a file's name is that of a Python module or notebook.
func IsPython(path string) bool {
	return slices.Contains([]string{".py", ".ipynb"}, filepath.Ext(path))
}

// IsPythonModule reports whether a file's name is that of a module that Python can import.
func IsPythonModule(path string) bool { return filepath.Ext(path) == ".py" }

// IsTargetMacro reports whether compilers define a macro to tell which GPU they compile for.
func IsTargetMacro(name string) bool {
	return strings.HasPrefix(name, "__CUDA_ARCH") || strings.HasPrefix(name, "__gfx") || strings.HasPrefix(name, "__GFX")
}

// IsScript reports whether a file is in another language whose programs load kernels and ask for their functions by name.
func IsScript(path string) bool {
	return slices.Contains([]string{".py", ".rs", ".go", ".jl", ".java", ".cs", ".swift", ".m", ".mm", ".js", ".ts"}, filepath.Ext(path))
}

// IsProgram reports whether a file's name is that of a source in which a program may launch a kernel, or spell one out.
func IsProgram(path string) bool {
	return IsSource(path) || IsHostSource(path) || slices.Contains([]string{".py", ".rs", ".jl"}, filepath.Ext(path))
}
