package project

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// Switch is what a command must define for a kernel's sources to declare some name.
type Switch struct {
	AnyOf []string // the macros of which one turns the declaration on
	Also  []string // the macros that a computed #include on the way to it needs too
}

// SwitchFor traces a name that a compile found undefined to the #if that keeps its declaration out. It goes by the text
// of all branches, so it serves to word a failure, and never to judge one. AnyOf is empty if it finds no such #if.
func (k *Kernel) SwitchFor(name string) Switch {
	s := &switchSearch{kernel: k, graph: depgraph.New(), texts: map[string][]byte{}, defined: map[string]*definition{}}
	s.graph.Set(map[string]depgraph.Unit{k.Name: depgraph.UnitOf(k.Job)})
	s.files, _ = s.graph.Files(k.Name)
	for _, path := range s.files {
		s.texts[path], _ = os.ReadFile(path) // What cannot be read declares nothing.
	}
	return s.behind(name, true).Switch
}

type switchSearch struct {
	kernel  *Kernel
	graph   *depgraph.Graph // a scan alone: the project's graph drops the includes that the compiler skipped
	files   []string
	texts   map[string][]byte
	defined map[string]*definition
}

// definition says whether the sources declare a name as the command is, and else what would make them.
type definition struct {
	present bool
	Switch
}

// behind looks at each declaration of a name, or with declarations false at each #define.
func (s *switchSearch) behind(name string, declarations bool) (found definition) {
	for _, path := range s.files {
		if !bytes.Contains(s.texts[path], []byte(name)) {
			continue
		}
		for _, line := range declaringLines(s.texts[path], name, declarations) {
			off := s.offAt(append(s.graph.Chain(s.kernel.Name, path), depgraph.Edge{From: path, Line: line}))
			found.present = found.present || len(off.AnyOf) == 0
			found.AnyOf, found.Also = appendNew(found.AnyOf, off.AnyOf), appendNew(found.Also, off.Also)
		}
	}
	return found
}

// offAt returns the outermost switch that is off on the way through some lines, each of which includes the next.
func (s *switchSearch) offAt(way []depgraph.Edge) Switch {
	for _, step := range way {
		tests, words := testsAround(s.texts[step.From], step.Line)
		for _, test := range tests {
			var off Switch
			missing := 0
			for _, macro := range test.macros {
				if d := s.macro(macro); !d.present && (missing == 0 || !test.needsAll) {
					off.AnyOf = appendNew(off.AnyOf, d.AnyOf)
					missing++
				}
			}
			if missing == 0 || !test.needsAll && missing < len(test.macros) {
				continue
			}
			for _, word := range words {
				if step.To != "" && word == strings.ToUpper(word) && !s.macro(word).present {
					off.Also = append(off.Also, word)
				}
			}
			return off
		}
	}
	return Switch{}
}

// macro says whether a macro is defined. One that the sources never define is its own switch.
func (s *switchSearch) macro(name string) *definition {
	if d := s.defined[name]; d != nil {
		return d
	}
	d := &definition{present: true} // This also ends a cycle.
	s.defined[name] = d
	given := slices.ContainsFunc(s.kernel.Job.Search.Defines, func(define string) bool { return strings.HasPrefix(define+"=", name+"=") })
	if given || mayBePredefined(name) {
		return d
	}
	if *d = s.behind(name, false); !d.present && len(d.AnyOf) == 0 {
		d.AnyOf = []string{name}
	}
	return d
}

// mayBePredefined reports whether compilers define such a name by themselves, which no text shows.
func mayBePredefined(name string) bool {
	return slices.ContainsFunc([]string{"_", "cl_khr_", "CL_VERSION_", "GL_", "VULKAN"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// macroTest is a condition that only asks for macros, such as `#ifdef A` or `#if defined(A) || B`.
type macroTest struct {
	macros   []string // none for any other condition
	needsAll bool
}

// testsAround returns the conditions of the branches that a line is in, the outermost first, and the names on that line.
func testsAround(text []byte, line int) (tests []macroTest, words []string) {
	lexer := cpp.NewLexer(text)
	for token := lexer.Next(); token.Kind != cpp.EOF && token.Line <= line; {
		if !token.StartsDirective() {
			token = lexer.Next()
			continue
		}
		start, directive, plain := token.Line, "", true
		var test macroTest
		for token = lexer.Next(); token.Kind != cpp.EOF && !token.First; token = lexer.Next() {
			switch {
			case directive == "":
				directive = token.Text()
			case token.Is("&&"):
				test.needsAll = true
			case token.Is("defined"), token.Is("("), token.Is(")"), token.Is("||"):
			case token.Kind == cpp.Identifier:
				test.macros = append(test.macros, token.Text())
			default:
				plain = false
			}
		}
		if start == line {
			return tests, test.macros
		}
		if !plain || strings.HasSuffix(directive, "ndef") {
			test = macroTest{}
		}
		switch role := cpp.RoleOf(directive); {
		case role == cpp.OpensGroup:
			tests = append(tests, test)
		case role == cpp.NextBranch && len(tests) > 0:
			tests[len(tests)-1] = test
		case role == cpp.ClosesGroup && len(tests) > 0:
			tests = tests[:len(tests)-1]
		}
	}
	return tests, nil
}

// declaringLines returns the lines that #define a name. With declarations, it adds those where the name follows a type.
func declaringLines(text []byte, name string, declarations bool) (lines []int) {
	const most = 8
	var before, last cpp.Token
	inDirective := false
	lexer := cpp.NewLexer(text)
	for token := lexer.Next(); token.Kind != cpp.EOF && len(lines) < most; before, last, token = last, token, lexer.Next() {
		if token.First {
			inDirective = token.StartsDirective()
		}
		if token.Is(name) && last.Is("define") && before.StartsDirective() {
			lines = append(lines, before.Line)
		}
		afterType := before.Kind == cpp.Identifier && !before.Is("return") && !before.Is("else") || before.Is("}") && token.Is(";")
		if declarations && !inDirective && last.Is(name) && afterType && slices.ContainsFunc([]string{";", "=", "(", "[", "{"}, token.Is) {
			lines = append(lines, last.Line)
		}
	}
	return lines
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
