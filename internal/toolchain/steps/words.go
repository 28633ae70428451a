package steps

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// WithoutSearch drops the flags whose whole effect shows in preprocessed text.
func WithoutSearch(args []string) []string {
	flags := []string{"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"}
	var kept []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(flags, args[i]) {
			i++
		} else if !toolchain.HasPrefix(args[i], "-D", "-U", "-I") {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// Numbered replaces each scratch path in words by its number, since compilers name those at random.
// numbers carries over from step to step.
func Numbered(words []string, scratch string, numbers map[string]int) (renamed []string, used []int) {
	for _, word := range words {
		before, after, found := strings.Cut(word, scratch)
		for found {
			var name string
			name, after, _ = strings.Cut(after, ",")
			if _, known := numbers[name]; !known {
				numbers[name] = len(numbers)
			}
			used = append(used, numbers[name])
			word = before + "#" + strconv.Itoa(numbers[name]) + "," + after
			before, after, found = strings.Cut(word, scratch)
		}
		renamed = append(renamed, word)
	}
	return renamed, used
}
