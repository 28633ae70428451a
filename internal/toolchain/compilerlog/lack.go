package compilerlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func mentions(d model.Diagnostic, signs ...string) bool {
	message := strings.ToLower(d.Message)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
}

// Remedy returns the change to a command that an error asks for, or "".
func Remedy(d model.Diagnostic) toolchain.Remedy {
	switch {
	case mentions(d, "unresolved extern", "undefined hidden symbol", "undefined protected symbol", "undefined symbol", "separate compilation", "-rdc"):
		return toolchain.Relocatable
	case mentions(d, "not supported on .target", "requires .target", "sm_90a", "sm90a"):
		return toolchain.SpecificTarget
	case mentions(d, "-std=", "c++2", "c++ 20", "opencl c version", "opencl version", "template parameter is nonstandard", "non-type template parameter cannot have type",
		"nontype template parameter may not have", `"auto" is not allowed here`, "'auto' not allowed in function prototype", `"std" has no member`, "in namespace 'std'"),
		regexp.MustCompile(`['"](concept|requires|consteval|constinit|char8_t)['"]`).MatchString(d.Message):
		return toolchain.NewerStandard
	}
	return ""
}

const (
	macroName     = `[A-Z_][A-Z0-9_]*`
	extensionName = `\b((?:cl|GL|__opencl_c)_\w+)`
)

// find returns what the groups of a pattern match.
func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// Undefined returns the name that an error says is not declared, or "". line is the source line that the error is on.
func Undefined(d model.Diagnostic, line string) string {
	switch {
	case mentions(d, "unexpected identifier"): // A shader compiler does not say which.
		return find(`\b([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{4,})\b`, line)
	case mentions(d, "has no member"):
		return find(`has no member "(\w+)"`, d.Message)
	case mentions(d, "undefined", "undeclared", "unknown type name", "no member named", "no type named", "no template named"):
		return find(`['"](\w+)['"]`, d.Message)
	}
	return ""
}

// Macros words a list, as in "the macro A or B". Those that a compiler defines for an extension are named as that. It is "" for none.
func Macros(names []string, conjunction string) string {
	const most = 4
	if len(names) == 0 {
		return ""
	}
	noun := "the macro"
	if !slices.ContainsFunc(names, func(name string) bool { return find(extensionName, name) == "" }) {
		noun = "the extension"
	}
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), "others")
	}
	last := len(names) - 1
	if last == 0 {
		return noun + " " + names[0]
	}
	if conjunction == "and" {
		noun += "s"
	}
	return noun + " " + strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}

// LikelyLack names what may be behind a failure whose first error names no lack. Unlike Lack, it does not
// tell a lack from a mistake, so it is for sources that are known to be right.
func LikelyLack(all []model.Diagnostic, first model.Diagnostic, line string) string {
	if name := Undefined(first, line); strings.HasPrefix(name, "__builtin_") {
		return "a compiler that has " + name
	}
	if mentions(first, "for vulkan spir-v require version", "for spir-v require version") {
		if strings.HasPrefix(line, "\ufeff") {
			return "a first line without a byte-order mark, which hides its #version from the compiler"
		}
		return "a compiler for OpenGL's own shaders, as SPIR-V needs a newer #version"
	}
	var ignored []string
	for _, d := range all {
		if name := find(extensionName, d.Message); name != "" && mentions(d, "ignoring", "not supported") && !slices.Contains(ignored, name) {
			ignored = append(ignored, name)
		}
	}
	return Macros(ignored, "and")
}

// Lack names what an error says that the command lacks, as in "the macro TILE".
// It is "" for what looks like a plain mistake in the source. line is the source line that the error is on.
func Lack(d model.Diagnostic, line string) string {
	header := find(`(\S+): No such file|'([^']+)' file not found|cannot open source file "([^"]+)"|for header name: (\S+)`, d.Message)
	extension, undefined := find(extensionName, d.Message), Undefined(d, line)
	switch {
	case header != "" && mentions(d, "no such file", "not found", "cannot open", "include"):
		return describeHeader(header)
	case mentions(d, "#include expects", `expected "filename"`):
		return cmp.Or(Macros(regexp.MustCompile(`\b`+macroName+`\b`).FindAllString(line, -1), "and"), "the macros of a computed #include")
	case extension != "" && mentions(d, "extension", "requires"):
		return "the extension " + extension
	case regexp.MustCompile(`^`+macroName+`$`).MatchString(undefined) && !mentions(d, "member", " named"):
		return "the macro " + undefined
	case mentions(d, "#error"), strings.HasPrefix(strings.Join(strings.Fields(line), ""), "#error"):
		return "a macro or target that an #error asks for"
	case mentions(d, "not supported on .target", "requires .target", "needs target feature"):
		return "another target"
	case mentions(d, "--ext", "--expt", "requires extension", "requires support"):
		return "a compiler option"
	}
	return ""
}

// describeHeader names the package of a well-known header.
func describeHeader(header string) string {
	for _, known := range [][]string{
		{"PyTorch", "torch/", "ATen/", "c10/"}, {"CUTLASS", "cutlass/", "cute/"}, {"cuBLAS", "cublas"}, {"cuDNN", "cudnn"}, {"NCCL", "nccl"},
		{"cuRAND", "curand"}, {"cuFFT", "cufft"}, {"cuSPARSE", "cusparse"}, {"cuSOLVER", "cusolver"}, {"NVSHMEM", "nvshmem"}, {"NVTX", "nvtx"},
		{"MPI", "mpi.h"}, {"Python", "Python.h"}, {"pybind11", "pybind11/"}, {"GoogleTest", "gtest/"}, {"rdma-core", "infiniband/"},
		{"ROCm", "hip/", "hsa/", "rocprim/", "hipcub/", "rccl/"},
	} {
		if toolchain.HasPrefix(header, known[1:]...) {
			return "the header " + header + ", from " + known[0]
		}
	}
	return "the header " + header
}
