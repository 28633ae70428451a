package config

import "strings"

var builtIn = []string{"root", "src", "dir", "file", "stem", "out", "arch"}

// Expand replaces each {name} in text for which lookup has a value, and turns {{name}} into {name}.
// Other braces, as in -DINIT={1,2} or *.{cu,hip}, stay. Values are not expanded again.
// shell tells lookup that a $ precedes the name, so that it may be a shell's variable.
func Expand(text string, lookup func(name string, shell bool) (string, bool)) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '{' {
			continue
		}
		end := i + 1 + nameLength(text[i+1:])
		if end == i+1 || !strings.HasPrefix(text[end:], "}") {
			continue
		}
		if i > done && text[i-1] == '{' && strings.HasPrefix(text[end:], "}}") {
			out.WriteString(text[done : i-1])
			out.WriteString(text[i : end+1])
			done = end + 2
		} else if value, ok := lookup(text[i+1:end], i > 0 && text[i-1] == '$'); ok {
			out.WriteString(text[done:i])
			out.WriteString(value)
			done = end + 1
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// Literal returns the text that Expand turns into text.
func Literal(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if end := i + 1 + nameLength(text[i+1:]); text[i] == '{' && end > i+1 && strings.HasPrefix(text[end:], "}") {
			out.WriteString("{" + text[i:end+1] + "}")
			i = end
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// Uses reports whether any of the texts has the placeholder.
func Uses(texts []string, placeholder string) (found bool) {
	for _, text := range texts {
		Expand(text, func(name string, _ bool) (string, bool) {
			found = found || name == placeholder
			return "", false
		})
	}
	return found
}

// nameLength is the length of the C identifier that text starts with.
func nameLength(text string) int {
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}
