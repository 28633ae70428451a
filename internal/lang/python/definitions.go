package python

import (
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// Definitions returns where a text defines each function, from its def to the end of its body. It goes by indentation.
func Definitions(text []byte) map[string][]model.LineRange {
	found, lines := map[string][]model.LineRange{}, model.SplitLines(text)
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	for i, line := range lines {
		rest, isDef := strings.CutPrefix(strings.TrimSpace(line), "def ")
		name, _, hasParameters := strings.Cut(rest, "(")
		if !isDef || !hasParameters {
			continue
		}
		end := i
		for j := i + 1; j < len(lines); j++ {
			if next := strings.TrimSpace(lines[j]); next == "" || next[0] == '#' || next[0] == ')' {
				continue
			} else if indent(lines[j]) <= indent(line) {
				break
			}
			end = j
		}
		name = strings.TrimSpace(name)
		found[name] = append(found[name], model.LineRange{Line: i + 1, EndLine: end + 1})
	}
	return found
}
