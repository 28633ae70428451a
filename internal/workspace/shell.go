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
		// The library quotes any word with "=", which matters only in a command's first place.
		if plain := strings.ReplaceAll(word, "=", ""); i > 0 && (isOrdinary(word) || quote(plain) == plain) {
			quoted[i] = word
		} else {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// isOrdinary tells most arguments of a compiler, faster than the library does.
func isOrdinary(word string) bool {
	return strings.ContainsAny(word, "-/") && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=") == ""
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
