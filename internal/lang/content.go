package lang

import (
	"bytes"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

const kernelKeyword = "__global__"

// MentionsKernel reports whether a C++ text may hold a kernel at all, without a macro from elsewhere.
func MentionsKernel(text []byte) bool { return bytes.Contains(text, []byte(kernelKeyword)) }

// KernelMacros holds the macros that have __global__ in their text, directly or through another.
type KernelMacros map[string]MacroRole

// MacroRole is how much of a kernel a macro stands for.
type MacroRole uint8

// The roles.
const (
	Keyword     MacroRole = iota + 1 // as in: #define KERNEL extern "C" __global__
	WholeKernel                      // it has the body too
)

// MentionedIn is MentionsKernel for a text that may use the macros.
func (known KernelMacros) MentionedIn(text []byte) bool {
	for name := range known {
		if cpp.HasWord(text, name) {
			return true
		}
	}
	return MentionsKernel(text)
}

// DefineLines returns the lines of a text that may be a #define, each with those that continue it. It is much faster than the lexer.
func DefineLines(text []byte) (defines [][]byte) {
	for {
		at := bytes.Index(text, []byte("define"))
		if at < 0 {
			return defines
		}
		start := bytes.LastIndexByte(text[:at], '\n') + 1
		end := start
		for line := range bytes.Lines(text[start:]) {
			if end += len(line); !bytes.HasSuffix(bytes.TrimSpace(line), []byte(`\`)) {
				break
			}
		}
		if string(bytes.TrimSpace(bytes.TrimPrefix(text[start:at], []byte("\ufeff")))) == "#" {
			defines = append(defines, bytes.Clone(text[start:end]))
		}
		text = text[end:]
	}
}

// DefinedIn returns the kernel macros among some DefineLines.
func (known KernelMacros) DefinedIn(defines [][]byte) KernelMacros {
	all := KernelMacros{}
	for _, define := range defines {
		if known.MentionedIn(define) {
			own, _ := known.scan(define)
			for name, role := range own {
				all[name] = max(all[name], role)
			}
		}
	}
	return all
}

// DefinesKernel reports whether a C++ text, or a macro in it, defines a __global__ function. known are the macros of its headers.
func (known KernelMacros) DefinesKernel(text []byte) bool {
	_, defines := known.scan(text)
	return defines
}

// scan reads up to the first kernel, and returns the kernel macros that the text has defined by then.
func (known KernelMacros) scan(text []byte) (own KernelMacros, definesKernel bool) {
	own = KernelMacros{}
	// A function's head runs from the keyword to its body. A directive does not interrupt that of the plain text.
	var inPlainHead, inDirectiveHead bool
	inHead, macro := &inPlainHead, ""
	lexer := cpp.NewLexer(text)
	for previous, token := (cpp.Token{}), lexer.Next(); ; previous, token = token, lexer.Next() {
		if token.First || token.Kind == cpp.EOF {
			if inDirectiveHead && macro != "" {
				own[macro] = max(own[macro], Keyword)
			}
			inHead, inDirectiveHead, macro = &inPlainHead, false, ""
			if token.StartsDirective() {
				inHead = &inDirectiveHead
			}
		} else if inHead == &inDirectiveHead && macro == "" && previous.Is("define") {
			macro = token.Text()
			continue
		}
		var role MacroRole
		if token.Is(kernelKeyword) {
			role = Keyword
		} else if token.Kind == cpp.Identifier {
			role = max(own[string(token.Raw)], known[string(token.Raw)])
		}
		switch {
		case token.Kind == cpp.EOF:
			return own, false
		case role == Keyword:
			*inHead = true
		case token.Is(";"):
			*inHead = false
		case role == WholeKernel && (inHead == &inPlainHead || macro != ""), token.Is("{") && *inHead:
			if macro != "" {
				own[macro] = WholeKernel
			}
			return own, true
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
