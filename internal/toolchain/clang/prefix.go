package clang

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// prefix is the toolchain's headers that the user's files include before their first token.
type prefix struct {
	names []string
	// direct is how many of them come before any other file of the user's.
	direct int
}

// wrapperPrefix starts the name of the header that Clang forces into every CUDA and HIP source. It is precompiled anyway.
const wrapperPrefix = "__clang_"

// prefixOf reads the output of -E -dI.
func prefixOf(text []byte) (p prefix) {
	system, nested, asked := false, false, ""
	for line := range bytes.Lines(text) {
		switch word, rest, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" ")); {
		case string(word) == "#":
			marker, _ := cpp.ParseMarker(string(line))
			system = marker.System()
			if !marker.Enters() || asked == "" {
				continue
			}
			nested = nested || !system
			if system && !isToolchainHeader(asked) {
				return p
			} else if system {
				p.names = append(p.names, asked)
			}
			asked = ""
			if !nested {
				p.direct = len(p.names)
			}
		case system, len(word) == 0, string(word) == "#define", string(word) == "#undef":
			asked = ""
		case string(word) == "#include":
			if asked = headerName(rest); strings.HasPrefix(asked, wrapperPrefix) {
				asked = ""
			}
		default:
			return p
		}
	}
	return p
}

// headerName takes the name out of `<name> ...` or `"name" ...`.
func headerName(operand []byte) string {
	if len(operand) == 0 || operand[0] != '<' && operand[0] != '"' {
		return ""
	}
	return string(operand[1 : 1+max(bytes.IndexAny(operand[1:], `">`), 0)])
}

// isToolchainHeader picks out the runtimes and the standard library among system headers. Other
// libraries may use static device variables from host code, which a precompiled header forgets.
func isToolchainHeader(name string) bool {
	if strings.Contains(name, "/") {
		return strings.HasPrefix(name, "hip/")
	}
	return !strings.Contains(name, ".") || strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "std") ||
		slices.Contains([]string{"assert.h", "float.h", "inttypes.h", "limits.h", "math.h", "string.h"}, name)
}

// opensWith reports whether source has nothing but comments and plain includes, up to the last of names.
func opensWith(source []byte, names []string) bool {
	lexer := cpp.NewLexer(source)
	for token := lexer.Next(); len(names) > 0; {
		if !token.StartsDirective() || !lexer.Next().Is("include") {
			return false
		}
		token = lexer.Next()
		switch headerName(source[token.Offset:]) {
		case "":
			return false
		case names[0]:
			names = names[1:]
		}
		for !token.First && token.Kind != cpp.EOF {
			token = lexer.Next()
		}
	}
	return true
}
