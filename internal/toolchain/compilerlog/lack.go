package compilerlog

import (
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

// Lack names what an error says that the command lacks, as in "the macro TILE".
// It is "" for what looks like a plain mistake in the source. line is the source line that the error is on.
func Lack(d model.Diagnostic, line string) string {
	find := func(pattern, text string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return strings.Join(match[1:], "")
		}
		return ""
	}
	const macro = `[A-Z_][A-Z0-9_]*`
	header := find(`(\S+): No such file|'([^']+)' file not found|cannot open source file "([^"]+)"|for header name: (\S+)`, d.Message)
	extension := find(`\b((?:cl|GL|__opencl_c)_\w+)`, d.Message)
	undefined := find(`['"](`+macro+`)['"]`, d.Message)
	switch {
	case header != "" && mentions(d, "no such file", "not found", "cannot open", "include"):
		return describeHeader(header)
	case mentions(d, "#include expects", `expected "filename"`):
		return "the macros of a computed #include"
	case extension != "" && mentions(d, "extension", "requires"):
		return "the extension " + extension
	case undefined != "" && mentions(d, "undefined", "undeclared", "unknown type name"):
		return "the macro " + undefined
	case mentions(d, "unexpected identifier"): // A shader compiler does not say which.
		if name := find(`\b([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{4,})\b`, line); name != "" {
			return "the macro " + name
		}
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
	} {
		if toolchain.HasPrefix(header, known[1:]...) {
			return "the header " + header + ", from " + known[0]
		}
	}
	return "the header " + header
}
