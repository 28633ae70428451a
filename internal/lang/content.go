package lang

import (
	"bytes"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// DefinesKernel reports whether a C++ text defines a __global__ function, outside comments, strings and directives.
func DefinesKernel(text []byte) bool {
	const keyword = "__global__"
	if !bytes.Contains(text, []byte(keyword)) {
		return false
	}
	inDirective, inHead := false, false
	for lexer := cpp.NewLexer(text); ; {
		token := lexer.Next()
		if token.First {
			inDirective = token.StartsDirective()
		}
		switch {
		case token.Kind == cpp.EOF:
			return false
		case inDirective:
		case token.Is(keyword):
			inHead = true
		case token.Is(";"):
			inHead = false
		case token.Is("{") && inHead:
			return true
		}
	}
}

// Dialect tells HIP from CUDA by the runtime that a C++ text names. It is "" if the text names both or neither.
func Dialect(text []byte) Language {
	names := func(signs ...string) bool {
		for _, sign := range signs {
			if bytes.Contains(text, []byte(sign)) {
				return true
			}
		}
		return false
	}
	hip := names("hip/hip_", "hipMalloc", "hipLaunch", "hipStream", "hipDevice")
	switch cuda := names("cuda_runtime", "cudaMalloc", "cudaLaunch", "cudaStream", "cudaDevice"); {
	case hip == cuda:
		return ""
	case hip:
		return HIP
	}
	return CUDA
}

// AsksForSpecificTarget reports whether a text has code that only a target such as sm_90a turns on.
func AsksForSpecificTarget(text []byte) bool {
	return bytes.Contains(text, []byte("__CUDA_ARCH_FEAT_SM")) || bytes.Contains(text, []byte("__CUDA_ARCH_SPECIFIC__"))
}
