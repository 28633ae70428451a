package why

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// source is where a macro got its value.
type source struct {
	name string // within a sentence
	fact model.Evidence
	fix  string // how to change it
	// builtIn says that neither the project nor the command defines it.
	builtIn bool
}

// sets reports whether a site is a #define or #undef of a macro.
func sets(s syntax.Site, name string) bool {
	return s.Token < len(s.Tokens) && s.Tokens[s.Token].StartsDirective() && s.Macro(s.Unit()) == name
}

func defines(s syntax.Site, name string) bool { return sets(s, name) && s.Unit().Directive == "define" }

func (s *survey) sourceAt(at syntax.Site) source {
	directive := quoteUnit(at.File, at.Unit())
	return source{name: directive + " at " + s.where(at), fact: s.fact(at, directive), fix: "make the edit at " + s.where(at)}
}

// origin finds what last set a macro before a pass first met a site.
func (s *survey) origin(p *pass, name string, before syntax.Site) source {
	for _, at := range slices.Backward(p.order[:p.met[before]]) {
		if sets(at, name) {
			return s.sourceAt(at)
		}
	}
	for _, define := range slices.Backward(s.kernel.Job.Search.Defines) {
		if rest, ok := strings.CutPrefix(define, name); ok && (rest == "" || rest[0] == '=' || rest[0] == '(') {
			flag := "-D" + define
			fact := s.flagPlace(name)
			fact.Text = fmt.Sprintf("%s is in the %s command of %s", flag, s.kernel.Origin, s.kernel.Name)
			fix := "change or remove " + flag + " in your build"
			switch axis, varies := s.matrixAxis(name); {
			case varies:
				fact.Text += fmt.Sprintf(", where {%s} takes its values from the matrix", axis.Name)
				fix = fmt.Sprintf("change the values of %s in the `matrix` at %s:%d", axis.Name, config.FileName, axis.Line)
			case fact.Line > 0 && fact.File == config.FileName, fact.Line > 0 && s.kernel.Origin != model.Imported:
				fix = "change or remove " + flag + " at " + fact.Place()
			case s.kernel.Origin == model.Imported:
				fix += "'s own files, and configure again"
			case s.kernel.Origin == model.Recorded:
				fix += ", and run that once under `kdev run`"
			}
			return source{name: flag, fact: fact, fix: fix}
		}
	}
	return source{
		name: "the compiler or a system header", builtIn: true, fix: "give the macro another name",
		fact: model.Evidence{Text: "the compiler or a system header defines it, for " + p.name()},
	}
}

// matrixAxis returns the axis of the kernel's matrix that gives a macro its value, or all of its flag.
func (s *survey) matrixAxis(name string) (config.Axis, bool) {
	entry := s.kernel.Entry()
	if entry == nil {
		return config.Axis{}, false
	}
	flag := regexp.MustCompile(`(^|-D ?)` + regexp.QuoteMeta(name) + `\b`)
	for _, axis := range entry.Matrix {
		for _, arg := range slices.Concat(entry.Flags, entry.Cmd) {
			if placeholder := "{" + axis.Name + "}"; strings.Contains(arg, placeholder) && flag.MatchString(strings.ReplaceAll(arg, placeholder, s.kernel.Variant[axis.Name])) {
				return axis, true
			}
		}
	}
	return config.Axis{}, false
}

// flagPlace finds the file that gave the command a -D, and its line where only one can have.
func (s *survey) flagPlace(name string) model.Evidence {
	flag := regexp.MustCompile(`^[^#]*-D ?` + regexp.QuoteMeta(name) + `\b`)
	files := slices.Clone(s.kernel.Job.OptionFiles)
	entry := s.kernel.Entry()
	if entry != nil && s.kernel.Origin == model.Configured {
		files = append(files, s.w.Abs(config.FileName))
	}
	for _, file := range files {
		content, _ := os.ReadFile(file) // One that is gone has no lines.
		var found []int
		for i, line := range model.SplitLines(content) {
			if flag.MatchString(line) {
				found = append(found, i+1)
			}
		}
		if entry != nil && file == s.w.Abs(config.FileName) { // Other entries may have the same flag.
			found = slices.DeleteFunc(found, func(line int) bool { return line < entry.Line })
			found = lists.First(found, 1)
		}
		if len(found) == 1 {
			return model.Evidence{File: s.w.Show(file), Line: found[0]}
		} else if len(found) > 1 {
			return model.Evidence{File: s.w.Show(file)}
		}
	}
	if s.kernel.Origin == model.Imported && len(s.w.Project.Imports) == 1 {
		return model.Evidence{File: s.w.Project.Imports[0]}
	}
	return model.Evidence{}
}

func (s *survey) overridden(at syntax.Site, name string, winner source, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{
		Verdict: model.WhyMacroOverridden, Summary: fmt.Sprintf("the definition of %s at %s loses to %s", name, s.where(at), winner.name),
		Evidence: append(evidence, winner.fact), Fix: winner.fix,
	}
}

// uses is where the passes meet a macro, or another that expands to it.
type uses struct {
	own []syntax.Site // while the definition in question holds
	// early is the first use before it, and later the definition that replaces it.
	early, later syntax.Site
}

func (s *survey) usesOf(definition syntax.Site, name string) (found uses) {
	names := map[string]bool{name: true}
	for known := 0; known < len(names); {
		known = len(names)
		for _, t := range s.texts {
			for i := range t.Units {
				if u := &t.Units[i]; u.Directive == "define" && t.Macro(u) != "" && mentionsAny(t, syntax.Span{First: u.First + 3, End: u.End}, names) && s.reader(t.At(u.First)) != nil {
					names[t.Macro(u)] = true
				}
			}
		}
	}
	for _, p := range s.passes {
		holds, passed := false, false
		for _, at := range p.order {
			switch {
			case at == definition:
				holds, passed = true, true
			case sets(at, name):
				holds = false
				if passed && found.later.File == nil && defines(at, name) {
					found.later = at
				}
			case !usesMacro(at, names):
			case holds:
				found.own = append(found.own, at)
			case !passed && found.early.File == nil && at.Unit().Directive == "":
				found.early = at
			}
		}
	}
	return found
}

func mentionsAny(t *syntax.File, tokens syntax.Span, names map[string]bool) bool {
	return slices.ContainsFunc(t.Tokens[tokens.First:tokens.End], func(token cpp.Token) bool {
		return token.Kind == cpp.Identifier && names[string(token.Raw)]
	})
}

// usesMacro reports whether a preprocessor that passes a site expands or tests one of some macros.
func usesMacro(s syntax.Site, names map[string]bool) bool {
	if s.Token == len(s.Tokens) {
		return false
	}
	switch u := s.Unit(); {
	case u.Opens != nil && u.Opens.Previous == nil:
		tested := s.Tested(s.LastOf(u.Opens))
		// An #ifndef that guards a default is no use of the macro.
		isDefault := len(tested) == 1 && u.Opens.Head+1 < len(s.Units) && s.Macro(&s.Units[u.Opens.Head+1]) == tested[0]
		return !isDefault && slices.ContainsFunc(tested, func(name string) bool { return names[name] })
	case u.IsConditional() || s.Macro(u) != "":
		return false
	}
	return mentionsAny(s.File, syntax.Span{First: s.Token, End: s.Sites[sort.SearchInts(s.Sites, s.Token)+1]}, names)
}

// definition explains a #define that a device's pass reads.
func (s *survey) definition(ctx context.Context, at syntax.Site) model.Explanation {
	name := at.Macro(at.Unit())
	found := s.usesOf(at, name)
	var findings []model.Explanation
	for _, use := range found.own {
		used := s.fact(use, "uses "+name)
		if use.Unit().IsConditional() {
			return sameCode(fmt.Sprintf("%s was changed, and gave the same machine code as before", name), s.fact(use, quoteUnit(use.File, use.Unit())+" tests "+name))
		}
		f := s.place(ctx, use)
		if f.Verdict == model.WhySameCode {
			f.Summary, f.Evidence = fmt.Sprintf("%s was compiled with its new definition, and gave the same machine code as before", name), append([]model.Evidence{used}, f.Evidence...)
		} else {
			f.Summary = fmt.Sprintf("no kernel uses %s: its use at %s", name, f.Summary)
		}
		findings = append(findings, f)
		if f.Live {
			return f
		}
	}
	if len(findings) > 0 {
		return furthest(findings)
	}
	// Token pasting and system headers can use a macro without naming it here.
	if s.probe(ctx, at.At(at.Unit().End), "\n#undef "+name+"\n") != leftCode {
		return s.compiled(at)
	}
	if found.later.File != nil {
		return s.overridden(at, name, s.sourceAt(found.later), s.fact(at, "is replaced before anything uses it"))
	}
	f := model.Explanation{
		Verdict: model.WhyUnusedCode, Summary: fmt.Sprintf("the macro %s at %s is never used in code that is compiled", name, s.where(at)),
		Evidence: []model.Evidence{s.fact(at, "no line that the preprocessor reads after this one expands or tests "+name)},
		Fix:      "use " + name + " in a kernel, or check its spelling",
	}
	if found.early.File != nil {
		if winner := s.origin(s.reader(found.early), name, found.early); !winner.builtIn {
			f = s.overridden(at, name, winner, s.fact(found.early, "uses "+name+" before the preprocessor gets to the edited definition"))
			f.Fix = "move the definition before " + s.where(found.early) + ", or " + f.Fix
		}
	}
	return f
}
