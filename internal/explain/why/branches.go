package why

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// skippedBranch is a branch that no device pass takes, in a group that one of them evaluates.
type skippedBranch struct {
	*syntax.File
	*syntax.Branch
	pass *pass
	// include is the #include that it holds back, if the lines in question are in another file.
	include syntax.Site
}

func (b skippedBranch) at() syntax.Site { return b.At(b.Units[b.Head].First) }

func (b skippedBranch) condition() string { return quoteUnit(b.File, &b.Units[b.Head]) }

// skippedBranchOf finds what keeps the devices from a branch of a file, or from all of it if the branch is nil.
func (s *survey) skippedBranchOf(t *syntax.File, inner *syntax.Branch, seen map[*syntax.File]bool) (skippedBranch, bool) {
	for b := inner; b != nil; b = b.Parent {
		if s.state(t.Before(b)) == model.LineActive {
			return skippedBranch{File: t, Branch: b, pass: s.reader(t.Before(b))}, s.state(t.Inside(b)) != model.LineActive
		}
	}
	if seen[t] || s.state(t.At(len(t.Tokens))) == model.LineActive {
		return skippedBranch{}, false
	}
	seen[t] = true
	for _, other := range s.texts {
		for i := range other.Units {
			u := &other.Units[i]
			if !u.Includes() || filepath.Base(strings.Trim(other.Spell(min(u.First+2, u.End), u.End), `"<>`)) != filepath.Base(t.Path) {
				continue
			}
			if b, found := s.skippedBranchOf(other, u.Branch, seen); found {
				if b.include.File == nil {
					b.include = other.At(u.First)
				}
				return b, true
			}
		}
	}
	return skippedBranch{}, false
}

// skipped explains a site, in or at the head of a branch, that no device pass reads.
func (s *survey) skipped(at syntax.Site, inner *syntax.Branch) model.Explanation {
	b, found := s.skippedBranchOf(at.File, inner, map[*syntax.File]bool{})
	if !found {
		if s.reader(at.At(len(at.Tokens))) != nil {
			return sameCode(s.where(at) + " is dropped by the preprocessor, so the machine code is the same")
		}
		return model.Explanation{
			Verdict: model.WhyUnreached, Summary: s.kernel.Name + " does not include " + s.w.Show(at.Path), Fix: "include it from a kernel",
			Evidence: []model.Evidence{{File: s.w.Show(at.Path), Text: "the preprocessor never opened it"}},
		}
	}
	values := b.pass.values[b.Before(b.Branch)]
	if name := at.Macro(at.Unit()); b.File == at.File && at.Unit().Directive == "define" && b.defaults(name, values) {
		source := s.origin(b.pass, name, b.Before(b.Branch))
		return s.overridden(at, name, source, s.fact(b.at(), b.condition()+" skips the default, because "+name+" is already defined"))
	}
	f := s.inactive(at, b, values)
	if s.state(at) != model.LineHostOnly {
		return f
	}
	if s.forHostAlone(at, b) {
		return s.hostOnly(s.where(at)+" is read only when compiling for the host", f.Evidence...)
	}
	f.Evidence = append(f.Evidence, model.Evidence{Text: "only the pass for the host reads it, which makes no GPU code"})
	return f
}

// defaults reports whether a branch is skipped because a macro is already defined.
func (b skippedBranch) defaults(name string, values map[string]string) bool {
	_, defined := values[name]
	return defined && slices.Contains(b.Tested(b.Branch), name) && !b.compares()
}

// compares reports whether the conditions up to a branch do more than ask what is defined.
func (b skippedBranch) compares() bool {
	return slices.ContainsFunc(b.Group(), func(member *syntax.Branch) bool {
		u := b.Units[member.Head]
		return slices.ContainsFunc(b.Tokens[u.First:u.End], func(t cpp.Token) bool { return t.Kind == cpp.Number })
	})
}

// forHostAlone tells host code from a branch for another GPU, which the host's pass takes only because it has no target.
func (s *survey) forHostAlone(at syntax.Site, b skippedBranch) bool {
	declarations := s.reader(at).At[at]
	if slices.ContainsFunc(declarations, func(d *syntax.Declaration) bool { return d.OnDevice && !d.OnHost }) {
		return false
	}
	return !b.compares() || len(declarations) > 0 && !slices.ContainsFunc(declarations, func(d *syntax.Declaration) bool { return !s.isHost(d) })
}

func (s *survey) inactive(at syntax.Site, b skippedBranch, values map[string]string) model.Explanation {
	f := model.Explanation{Verdict: model.WhyInactiveBranch}
	if b.include.File != nil {
		f.Evidence = append(f.Evidence, s.fact(b.include, quoteUnit(b.include.File, b.include.Unit())+" is skipped"))
	}
	if guard := b.Guard(b.Branch); guard != "" {
		source := s.origin(b.pass, guard, b.Before(b.Branch))
		f.Summary = fmt.Sprintf("%s is skipped whole: its include guard is already taken, by %s", s.w.Show(b.Path), source.name)
		f.Evidence = append(f.Evidence, s.fact(b.at(), b.condition()+" is false"), source.fact)
		f.Fix = fmt.Sprintf("give %s a guard of its own, or `#pragma once`", s.w.Show(b.Path))
		return f
	}
	cause, deciding := b.condition()+" is false", b
	var taken *skippedBranch
	for _, member := range b.LastOf(b.Branch).Group() {
		if b.pass.passed(b.Inside(member)) {
			taken = &skippedBranch{File: b.File, Branch: member}
		}
	}
	if taken != nil && taken.Head < b.Head {
		cause, deciding = taken.condition()+" is true, so its "+b.condition()+" is not taken", *taken
	}
	f.Evidence = append(f.Evidence, s.fact(deciding.at(), cause))
	var facts []string
	names := b.Tested(&syntax.Branch{Head: deciding.Head})
	for _, name := range lists.First(names, maxFacts) {
		value, defined := values[name]
		source := s.origin(b.pass, name, b.Before(b.Branch))
		state := name + " is not defined"
		if defined && value != "" && value != name {
			state = name + " is " + shorten(value)
		} else if defined {
			state = name + " is defined"
		}
		facts = append(facts, state)
		if defined || source.fact.Line > 0 {
			source.fact.Text = state + ": " + source.fact.Text
			f.Evidence = append(f.Evidence, source.fact)
		} else {
			fact := s.undefined(name, b)
			f.Evidence = append(f.Evidence, fact)
			if fact.Line > 0 {
				f.Fix = fmt.Sprintf("move the definition of %s at %s before %s", name, fact.Place(), s.where(deciding.at()))
			}
		}
	}
	f.Summary = s.where(at) + " is never compiled: " + cause
	if len(facts) > 0 {
		f.Summary += " (" + strings.Join(facts, ", ") + ")"
	}
	switch {
	case f.Fix != "":
	case slices.ContainsFunc(names, lang.IsTargetMacro) && (s.kernel.Origin == model.Recorded || s.kernel.Origin == model.Imported):
		f.Fix = "give your build a target that takes this branch"
	case slices.ContainsFunc(names, lang.IsTargetMacro):
		f.Fix = "build for a target that takes this branch (--arch)"
	case slices.ContainsFunc(names, func(name string) bool { _, defined := values[name]; return defined }):
		f.Fix = "change or remove the definition of " + list(names) + " so that this branch is taken"
		if source := s.origin(b.pass, names[0], b.Before(b.Branch)); len(names) == 1 && !source.builtIn {
			f.Fix += ": " + source.fix
		}
	case len(names) > 0:
		f.Fix = "define " + list(names) + " so that this branch is taken"
	default:
		f.Fix = "change the condition at " + s.where(deciding.at())
	}
	if taken != nil {
		f.Fix += ", or make the edit in the branch that is compiled, at " + s.where(b.Inside(taken.Branch))
	}
	return f
}

// holds reports whether a site of its file is within the skipped branch's group of branches.
func (b skippedBranch) holds(at syntax.Site) bool {
	end := b.LastOf(b.Branch).Last
	return at.Token >= b.Before(b.Branch).Token && (end == len(b.Units) || at.Token <= b.Units[end].First)
}

// undefined is the evidence that a macro has no definition at a condition, with one that comes too late.
func (s *survey) undefined(name string, b skippedBranch) model.Evidence {
	for _, at := range b.pass.order[b.pass.met[b.Before(b.Branch)]:] {
		if defines(at, name) && (at.File != b.File || !b.holds(at)) {
			return s.fact(at, name+" is defined here, which is after the condition")
		}
	}
	return model.Evidence{Text: name + " is not defined, by a flag or by any file read before that line"}
}
