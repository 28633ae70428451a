package toolchain

import (
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// ReadOptionFile returns the words of a response file.
func ReadOptionFile(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	return SplitOptions(strings.TrimPrefix(string(text), "\ufeff")), err
}

// SplitOptions splits text as GCC splits a response file, which is also how compilers print
// their plans: at white space, with quotes and backslashes but no expansion.
func SplitOptions(text string) []string {
	var words []string
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r'):
			if started {
				words, word, started = append(words, string(word)), word[:0], false
			}
		default:
			word, started = append(word, c), true
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words
}

// HasPrefix reports whether arg starts with one of the prefixes.
func HasPrefix(arg string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(arg, p) })
}

// ValueAfter returns the word that follows the first flag among words, or "".
func ValueAfter(words []string, flag string) string {
	if i := slices.Index(words, flag); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// AsksForReport reports whether a GCC or Clang option makes the driver itself print or keep more than the
// output, or makes the compiler time itself. Replaying the steps, or a stored log, would not give that.
func AsksForReport(arg string) bool {
	return arg == "-v" || arg == "-H" || HasPrefix(arg, "-save-temps", "--save-temps", "-ftime-report", "-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report")
}

// HidesIncludes reports whether a GCC or Clang option keeps -E from showing which headers it uses, and how it found them.
func HidesIncludes(arg string) bool {
	return arg == "-I-" || arg == "-P" || HasPrefix(arg, "-include-pch", "-fmodules", "-fmodule-", "-fprebuilt-module",
		"-ivfsoverlay", "-fpch-preprocess", "-traditional", "-fpreprocessed", "-fdirectives-only", "-remap", "-fms-compatibility")
}

// Retarget rewrites the arguments of a command for one target so that they name another. It leaves the names of files
// as they are: with another source or header, the command would build another kernel.
func Retarget(args []string, from, to string) {
	kind, capability, nvidia := strings.Cut(to, "_")
	for i, arg := range args {
		switch {
		case strings.Contains(arg, "/") || !strings.HasPrefix(arg, "-") && strings.Contains(arg, "."):
		case !nvidia:
			args[i] = strings.ReplaceAll(arg, from, to)
		case arg == "-cubin" && kind == "compute":
			args[i] = "-ptx"
		default:
			args[i] = nvidiaTarget.Get().ReplaceAllString(arg, "${1}_"+capability)
		}
	}
}

var nvidiaTarget = lazyregexp.New(`\b(sm|compute)_\w+`)
