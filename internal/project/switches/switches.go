// Package switches traces a name that a compile missed to the #if that keeps its declaration out. It goes by
// the text of all branches, so it serves to word a failure, and never to judge one.
package switches

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Switch is what a command must define for a kernel's sources to declare some name.
type Switch struct {
	AnyOf []string // the macros of which one turns the declaration on
	Also  []string // the macros that a computed #include on the way to it needs too
}

// Search holds the text of all the files that one job may read.
type Search struct {
	job     *toolchain.Job
	graph   *depgraph.Graph // a scan alone: the project's graph drops the includes that the compiler skipped
	files   []string
	texts   map[string][]byte
	defined map[string]*Definition
}

// unitName is what the graph calls its one kernel.
const unitName = "job"

// NewSearch reads a job's sources.
func NewSearch(job *toolchain.Job) *Search {
	s := &Search{job: job, graph: depgraph.New(), texts: map[string][]byte{}, defined: map[string]*Definition{}}
	s.graph.Set(map[string]depgraph.Unit{unitName: depgraph.UnitOf(job)})
	s.files, _ = s.graph.Files(unitName)
	for _, path := range s.files {
		s.texts[path], _ = os.ReadFile(path) // What cannot be read declares nothing.
	}
	return s
}

// Definition says whether the sources declare a name as the command is, and what would turn on the declarations that are off.
type Definition struct {
	Present bool
	Switch
}

// Find looks for the declarations of a name. AnyOf is empty if no #if keeps one out.
func (s *Search) Find(name string) Definition { return s.behind(name, true) }

// behind looks at each declaration of a name, or with declarations false at each #define.
func (s *Search) behind(name string, declarations bool) (found Definition) {
	for _, path := range s.files {
		if !bytes.Contains(s.texts[path], []byte(name)) {
			continue
		}
		for _, line := range declaringLines(s.texts[path], name, declarations) {
			off := s.offAt(append(s.graph.Chain(unitName, path), depgraph.Edge{From: path, Line: line}))
			found.Present = found.Present || len(off.AnyOf) == 0
			found.AnyOf, found.Also = lists.AppendNew(found.AnyOf, off.AnyOf...), lists.AppendNew(found.Also, off.Also...)
		}
	}
	return found
}

// offAt returns the outermost switch that is off on the way through some lines, each of which includes the next.
func (s *Search) offAt(way []depgraph.Edge) Switch {
	for _, step := range way {
		tests, words := testsAround(s.texts[step.From], step.Line)
		for _, test := range tests {
			var off Switch
			missing := 0
			for _, macro := range test.macros {
				if d := s.macro(macro); !d.Present && (missing == 0 || !test.needsAll) {
					off.AnyOf = lists.AppendNew(off.AnyOf, d.AnyOf...)
					missing++
				}
			}
			if missing == 0 || !test.needsAll && missing < len(test.macros) {
				continue
			}
			for _, word := range words {
				if step.To != "" && word == strings.ToUpper(word) && !s.macro(word).Present {
					off.Also = append(off.Also, word)
				}
			}
			return off
		}
	}
	return Switch{}
}

// macro says whether a macro is defined. One that the sources never define is its own switch.
func (s *Search) macro(name string) *Definition {
	if d := s.defined[name]; d != nil {
		return d
	}
	d := &Definition{Present: true} // This also ends a cycle.
	s.defined[name] = d
	given := slices.ContainsFunc(s.job.Search.Defines, func(define string) bool { return strings.HasPrefix(define+"=", name+"=") })
	if given || mayBePredefined(name) {
		return d
	}
	if *d = s.behind(name, false); !d.Present && len(d.AnyOf) == 0 {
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
