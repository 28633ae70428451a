// Package definitions finds where a file defines its functions. It expands no macro and evaluates no condition,
// so it misses a function that a macro makes, and finds those in every branch of an #if.
package definitions

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// In returns the definitions of each name, from the line of the name to the end of the body. It is never nil.
func In(path string, text []byte) map[string][]model.LineRange {
	if lang.IsPython(path) {
		return inPython(model.SplitLines(text))
	}
	var code tokens
	lexer, inDirective := cpp.NewLexer(text), false
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		if inDirective = token.StartsDirective() || inDirective && !token.First; !inDirective {
			code = append(code, token)
		}
	}
	found := map[string][]model.LineRange{}
	for i, token := range code {
		// A definition follows its type, where a call follows a bracket, an operator or a statement.
		if token.Kind != cpp.Identifier || i == 0 || code[i-1].Kind != cpp.Identifier && !code.is(i-1, ")", "]", "*", "&", ">", "::") {
			continue
		}
		if body, ok := code.bodyAfter(i + 1); ok {
			found[token.Text()] = append(found[token.Text()], model.LineRange{Line: token.Line, EndLine: code[code.closer(body, "{", "}")].Line})
		}
	}
	return found
}

type tokens []cpp.Token

func (t tokens) is(i int, words ...string) bool {
	return i < len(t) && slices.ContainsFunc(words, t[i].Is)
}

// closer returns the index of the bracket that closes the one at i, or of the last token.
func (t tokens) closer(i int, open, shut string) int {
	for depth := 0; i < len(t); i++ {
		if t[i].Is(open) {
			depth++
		} else if t[i].Is(shut) {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(t) - 1
}

// bodyAfter finds the brace that follows a name's template arguments, parameters and attributes, which start at i.
func (t tokens) bodyAfter(i int) (body int, found bool) {
	if t.is(i, "<") {
		for i < len(t) && !t.is(i, "(", ";", "{") {
			i++
		}
	}
	if !t.is(i, "(") {
		return 0, false
	}
	for ; i < len(t) && !t.is(i, "{", ";", ")", ",", "}", "="); i++ {
		if t.is(i, "(") {
			i = t.closer(i, "(", ")")
		}
	}
	return i, t.is(i, "{")
}

func inPython(lines []string) map[string][]model.LineRange {
	found := map[string][]model.LineRange{}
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
