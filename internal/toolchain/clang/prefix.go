package clang

import (
	"bytes"
	"strings"
)

// prefixOf lists the toolchain's headers that the user's files include before their first token.
// text is the output of -E -dI.
func prefixOf(text []byte) (names []string) {
	system, asked := false, ""
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if bytes.HasPrefix(line, []byte("# ")) {
			flags := line[bytes.LastIndexByte(line, '"')+1:]
			fromUser, enters := !system, bytes.ContainsRune(flags, '1')
			system = bytes.ContainsRune(flags, '3')
			if enters && fromUser && system && asked != "" {
				if !isToolchainHeader(asked) {
					return names
				}
				names = append(names, asked)
			}
			if enters {
				asked = ""
			}
			continue
		}
		switch word, rest, _ := bytes.Cut(line, []byte(" ")); {
		case system, len(line) == 0, string(word) == "#define", string(word) == "#undef":
		case string(word) == "#include" && len(rest) > 0:
			asked = string(rest[1 : 1+max(bytes.IndexAny(rest[1:], `">`), 0)])
			if strings.HasPrefix(asked, wrapperPrefix) { // It is forced in, and so precompiled anyway.
				asked = ""
			}
		default:
			return names
		}
	}
	return names
}

// wrapperPrefix starts the name of the header that Clang forces into every CUDA and HIP source.
const wrapperPrefix = "__clang_"

// isToolchainHeader picks out the runtimes and the standard library among system headers. Other
// libraries may use static device variables from host code, which a precompiled header forgets.
func isToolchainHeader(name string) bool {
	return strings.HasPrefix(name, "hip/") || !strings.Contains(name, "/") &&
		(!strings.Contains(name, ".") || strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "std") ||
			strings.Contains(" assert.h float.h inttypes.h limits.h math.h string.h ", " "+name+" "))
}
