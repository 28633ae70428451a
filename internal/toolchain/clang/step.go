package clang

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// step is one command that the driver would run.
type step []string

func (s step) after(flag string) string { return toolchain.ValueAfter(s, flag) }

// without drops each of flags, and the word after it.
func (s step) without(flags ...string) step {
	var kept step
	for i := 0; i < len(s); i++ {
		if slices.Contains(flags, s[i]) {
			i++
		} else {
			kept = append(kept, s[i])
		}
	}
	return kept
}

// readsSource reports whether the step is a pass over the kernel's source.
func (s step) readsSource(job *toolchain.Job) bool {
	return len(s) > 4 && s[1] == "-cc1" && s[len(s)-3] == "-x" && job.Command.Abs(s[len(s)-1]) == job.Source
}

// with adds options to a pass, after its own and before "-x LANGUAGE SOURCE".
func (s step) with(options ...string) step {
	return slices.Concat(s[:len(s)-3], options, s[len(s)-3:])
}

// withoutDepfile is a pass that lists nothing of what it reads.
func (s step) withoutDepfile() step {
	return slices.DeleteFunc(s.without("-dependency-file", "-MT"), func(w string) bool { return w == "-sys-header-deps" || w == "-MP" })
}

// frontEnd is a pass without its action and output, and without what earlier steps make for it.
func (s step) frontEnd() step {
	return slices.DeleteFunc(s.without("-o", "-fcuda-include-gpubinary"), func(w string) bool {
		return w == "-S" || w == "-emit-obj" || w == "-emit-llvm" || w == "-emit-llvm-bc" || strings.HasPrefix(w, "-fembed-offload-object=")
	})
}

// output returns the index of the word that names what the step writes, and what precedes the name in it.
func (s step) output() (index int, flag string) {
	for i := 1; i < len(s); i++ {
		if s[i-1] == "-o" || s[i-1] == "--output-file" || s[i-1] == "--create" {
			return i, ""
		}
		if flag, _, _ := strings.Cut(s[i], "="); slices.Contains([]string{"-output", "--output", "-outputs", "--outputs"}, flag) {
			return i, flag + "="
		}
	}
	return -1, ""
}
