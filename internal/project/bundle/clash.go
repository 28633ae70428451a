package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// saysClash knows how the compilers word a name that is defined twice.
func saysClash(message string) bool {
	message = strings.ToLower(message)
	return !strings.Contains(message, "note:") && slices.ContainsFunc([]string{
		"redefin", "redeclar", "already been de", "already has a body", "conflicting types", "is incompatible with",
		"cannot overload", "cannot be overloaded", "more than one instance", "same return type", "same mangled name",
	}, func(sign string) bool { return strings.Contains(message, sign) })
}

// clash returns what to add to the first line of a log, if it reports that two parts define one name.
func (j *joined) clash(log []string) string {
	_, message, positioned := strings.Cut(log[0], marker)
	if !positioned || strings.HasPrefix(log[0], " ") || !saysClash(message) {
		return ""
	}
	numbers := lineNumbers(log[0])
	for _, text := range log[1:] {
		if anyPosition().MatchString(text) {
			if strings.Contains(text, "note:") {
				numbers = append(numbers, lineNumbers(text)...)
			}
			break
		}
	}
	if len(numbers) == 1 { // The compiler does not say where the other is.
		numbers = append(numbers, j.firstNamed(message, numbers[0])...)
	}
	if len(numbers) < 2 {
		return ""
	}
	second, first := j.at(numbers[0]), j.at(numbers[1])
	if first.part == second.part {
		return ""
	}
	name := func(l line) string {
		return fmt.Sprintf("part %d (%s)", l.part+1, strings.ReplaceAll(describe(j.Parts[l.part]), "\n", " "))
	}
	return fmt.Sprintf("; in %s, %s clashes with %s at %s:%d", j.Name, name(second), name(first), marker, numbers[1])
}

// lineNumbers returns the lines of the joined source that one line of a log names.
func lineNumbers(text string) (numbers []int) {
	for _, m := range positions().FindAllStringSubmatch(text, -1) {
		if m[4] != " of " && m[5] == "" {
			numbers = append(numbers, lineNumber(m))
		}
	}
	return numbers
}

// firstNamed returns the first line, before one that a message is about, which has the message's subject outside all brackets.
func (j *joined) firstNamed(message string, before int) []int {
	name := subject(message)
	depth := 0
	var open []bool // for each bracket, whether it hides names
	scope := false  // the next brace opens a namespace or a linkage block
	lexer := cpp.NewLexer(j.text())
	for token := lexer.Next(); token.Kind != cpp.EOF && token.Line < before; token = lexer.Next() {
		switch {
		case token.Is("namespace") || token.Is("extern"):
			scope = true
		case token.Is("{") || token.Is("("):
			hides := !scope || token.Is("(")
			open, scope = append(open, hides), false
			if hides {
				depth++
			}
		case (token.Is("}") || token.Is(")")) && len(open) > 0:
			if open[len(open)-1] {
				depth--
			}
			open = open[:len(open)-1]
		case depth == 0 && token.Kind == cpp.Identifier && token.Text() == name:
			return []int{token.Line}
		}
	}
	return nil
}

// subject returns the name that a message quotes, without its scope or parameters.
func subject(message string) string {
	quoted := strings.FieldsFunc(message, func(c rune) bool { return c == '"' || c == '\'' })
	if len(quoted) < 2 {
		return ""
	}
	name, _, _ := strings.Cut(quoted[1], "(")
	if name == "#define" { // glslang puts the macro last.
		words := strings.Fields(message)
		return words[len(words)-1]
	}
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndexAny(name, ": *&")+1:]
}
