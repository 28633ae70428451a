package workspace

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kdev-tools/kdev/internal/project"
)

// Quote joins words into a line that a shell reads back as those words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if i > 0 && isOrdinary(word) {
			quoted[i] = word
		} else {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// isOrdinary tells an argument that needs no quotes. The library is slow for the usual ones, and quotes
// any word with "=", which matters only in a command's first place.
func isOrdinary(word string) bool {
	unusual := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '-' || c > '9') && c != '_' && c != '='
	}
	if word != "" && !strings.ContainsFunc(word, unusual) {
		return true
	}
	plain := strings.ReplaceAll(word, "=", "")
	return quote(plain) == plain
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil { // It holds a NUL, which no argument can.
		return strconv.Quote(word)
	}
	return quoted
}

// commandLine is a kernel's command, to be pasted into a shell with kdev's environment.
func commandLine(k *project.Kernel, env []string) string {
	line := Quote("cd", k.Job.Command.Dir) + " && "
	for _, variable := range k.Job.Env {
		if name, value, _ := strings.Cut(variable, "="); !slices.Contains(env, variable) {
			line += name + "=" + quote(value) + " "
		}
	}
	return line + Quote(k.Job.Command.Args...)
}
