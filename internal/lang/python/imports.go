// Package python finds the functions of a Python text, and the files that it may import, for the graph of a kernel that has
// not been built. It matches lines and does not parse, so it errs toward too many: the interpreter's own account replaces it.
package python

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

var importLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+(\.*)([^\s.]\S*)?[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\r?\n|[^\n#;])*)`)
})

// Imports returns each file that an import may lead to, as an include. That of a relative import is quoted.
func Imports(text []byte) (includes []cpp.Include) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	for _, at := range importLine().FindAllSubmatchIndex(text, -1) {
		group := func(n int) string { return string(text[max(at[2*n], 0):max(at[2*n+1], 0)]) }
		include, base := cpp.Include{Line: 1 + bytes.Count(text[:at[0]], []byte("\n")), Form: cpp.Angled}, ""
		if dots := len(group(1)); dots > 0 {
			include.Form, base = cpp.Quoted, strings.Repeat("../", dots-1)
		}
		seen := map[string]bool{}
		for _, name := range importedNames(group(3)) {
			path := base
			for _, part := range strings.FieldsFunc(group(2)+"."+name, func(r rune) bool { return r == '.' || r == '*' }) {
				for _, include.Name = range []string{path + part + "/__init__.py", path + part + ".py"} {
					if !seen[include.Name] {
						includes, seen[include.Name] = append(includes, include), true
					}
				}
				path += part + "/"
			}
		}
	}
	return includes
}

// importedNames reads "a, b.c as d", with or without brackets and comments.
func importedNames(list string) (names []string) {
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		for item := range strings.SplitSeq(line, ",") {
			if words := strings.Fields(strings.Trim(item, "()\\ \t\r\n")); len(words) > 0 {
				names = append(names, words[0])
			}
		}
	}
	return names
}
