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
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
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
func (s site) sets(name string) bool {
	return s.token < len(s.tokens) && s.tokens[s.token].StartsDirective() && s.macro(s.unit()) == name
}

func (s site) defines(name string) bool { return s.sets(name) && s.unit().directive == "define" }

func (s *survey) sourceAt(at site) source {
	directive := quoted(at.quote(at.unit()))
	return source{name: directive + " at " + s.where(at), fact: s.fact(at, directive), fix: "make the edit at " + s.where(at)}
}

// origin finds what last set a macro before a pass first met a site.
func (s *survey) origin(p *pass, name string, before site) source {
	for _, at := range slices.Backward(p.order[:p.met[before]]) {
		if at.sets(name) {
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
			found = found[:min(len(found), 1)]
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

func (s *survey) overridden(at site, name string, winner source, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{
		Verdict: model.WhyMacroOverridden, Summary: fmt.Sprintf("the definition of %s at %s loses to %s", name, s.where(at), winner.name),
		Evidence: append(evidence, winner.fact), Fix: winner.fix,
	}
}

// uses is where the passes meet a macro, or another that expands to it.
type uses struct {
	own []site // while the definition in question holds
	// early is the first use before it, and later the definition that replaces it.
	early, later site
}

func (s *survey) usesOf(definition site, name string) (found uses) {
	names := map[string]bool{name: true}
	for known := 0; known < len(names); {
		known = len(names)
		for _, t := range s.texts {
			for i := range t.units {
				if u := &t.units[i]; u.directive == "define" && t.macro(u) != "" && t.mentions(span{u.first + 3, u.end}, names) && s.reader(site{t, u.first}) != nil {
					names[t.macro(u)] = true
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
			case at.sets(name):
				holds = false
				if passed && found.later.text == nil && at.defines(name) {
					found.later = at
				}
			case !at.uses(names):
			case holds:
				found.own = append(found.own, at)
			case !passed && found.early.text == nil && at.unit().directive == "":
				found.early = at
			}
		}
	}
	return found
}

func (t *text) mentions(tokens span, names map[string]bool) bool {
	return slices.ContainsFunc(t.tokens[tokens.first:tokens.end], func(token cpp.Token) bool {
		return token.Kind == cpp.Identifier && names[string(token.Raw)]
	})
}

// uses reports whether a preprocessor that passes a site expands or tests one of some macros.
func (s site) uses(names map[string]bool) bool {
	if s.token == len(s.tokens) {
		return false
	}
	switch u := s.unit(); {
	case u.opens != nil && u.opens.previous == nil:
		tested := s.tested(s.lastOf(u.opens))
		// An #ifndef that guards a default is no use of the macro.
		isDefault := len(tested) == 1 && u.opens.head+1 < len(s.units) && s.macro(&s.units[u.opens.head+1]) == tested[0]
		return !isDefault && slices.ContainsFunc(tested, func(name string) bool { return names[name] })
	case u.conditional() || s.macro(u) != "":
		return false
	}
	return s.mentions(span{s.token, s.sites[sort.SearchInts(s.sites, s.token)+1]}, names)
}

// definition explains a #define that a device's pass reads.
func (s *survey) definition(ctx context.Context, at site) model.Explanation {
	name := at.macro(at.unit())
	found := s.usesOf(at, name)
	var findings []model.Explanation
	for _, use := range found.own {
		used := s.fact(use, "uses "+name)
		if use.unit().conditional() {
			return sameCode(fmt.Sprintf("%s was changed, and gave the same machine code as before", name), s.fact(use, quoted(use.quote(use.unit()))+" tests "+name))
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
	if s.probe(ctx, site{at.text, at.unit().end}, "\n#undef "+name+"\n") != leftCode {
		return s.compiled(at)
	}
	if found.later.text != nil {
		return s.overridden(at, name, s.sourceAt(found.later), s.fact(at, "is replaced before anything uses it"))
	}
	f := model.Explanation{
		Verdict: model.WhyUnusedCode, Summary: fmt.Sprintf("the macro %s at %s is never used in code that is compiled", name, s.where(at)),
		Evidence: []model.Evidence{s.fact(at, "no line that the preprocessor reads after this one expands or tests "+name)},
		Fix:      "use " + name + " in a kernel, or check its spelling",
	}
	if found.early.text != nil {
		if winner := s.origin(s.reader(found.early), name, found.early); !winner.builtIn {
			f = s.overridden(at, name, winner, s.fact(found.early, "uses "+name+" before the preprocessor gets to the edited definition"))
			f.Fix = "move the definition before " + s.where(found.early) + ", or " + f.Fix
		}
	}
	return f
}
