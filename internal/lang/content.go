package lang

import (
	"bytes"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

const kernelKeyword = "__global__"

// MentionsKernel reports whether a C++ text may hold a kernel at all.
func MentionsKernel(text []byte) bool { return bytes.Contains(text, []byte(kernelKeyword)) }

// DefinesKernel reports whether a C++ text, or a macro in it, defines a __global__ function.
func DefinesKernel(text []byte) bool {
	var inHead [2]bool // in plain text, and in a directive
	// keywords also gets the macros that stand for the keyword, as in: #define KERNEL extern "C" __global__
	keywords := map[string]bool{kernelKeyword: true}
	place, macro := 0, ""
	var token, previous cpp.Token
	for lexer := cpp.NewLexer(text); ; previous = token {
		token = lexer.Next()
		if token.First {
			if inHead[1] && macro != "" {
				keywords[macro] = true
			}
			place, inHead[1], macro = 0, false, ""
			if token.StartsDirective() {
				place = 1
			}
		} else if place == 1 && macro == "" && previous.Is("define") {
			macro = token.Text()
		}
		switch {
		case token.Kind == cpp.EOF:
			return false
		case token.Kind == cpp.Identifier && keywords[token.Text()]:
			inHead[place] = true
		case token.Is(";"):
			inHead[place] = false
		case token.Is("{") && inHead[place]:
			return true
		}
	}
}

// QuotesKernel reports whether a C++ text has a kernel in a string, as a JIT's template does.
func QuotesKernel(text []byte) bool {
	lexer := cpp.NewLexer(text)
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		if token.Kind == cpp.String && MentionsKernel(token.Raw) && bytes.Contains(token.Raw, []byte("void")) {
			return true
		}
	}
	return false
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
