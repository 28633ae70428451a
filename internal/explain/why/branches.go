package why

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// skippedBranch is a branch that no device pass takes, in a group that one of them evaluates.
type skippedBranch struct {
	*text
	*branch
	pass *pass
	// include is the #include that it holds back, if the lines in question are in another file.
	include site
}

func (b skippedBranch) at() site { return site{b.text, b.units[b.head].first} }

func (b skippedBranch) condition() string { return quoted(b.quote(&b.units[b.head])) }

// skippedBranchOf finds what keeps the devices from a branch of a file, or from all of it if the branch is nil.
func (s *survey) skippedBranchOf(t *text, inner *branch, seen map[*text]bool) (skippedBranch, bool) {
	for b := inner; b != nil; b = b.parent {
		if s.state(t.before(b)) == model.LineActive {
			return skippedBranch{text: t, branch: b, pass: s.reader(t.before(b))}, s.state(t.inside(b)) != model.LineActive
		}
	}
	if seen[t] || s.state(site{t, len(t.tokens)}) == model.LineActive {
		return skippedBranch{}, false
	}
	seen[t] = true
	for _, other := range s.texts {
		for i := range other.units {
			u := &other.units[i]
			if !u.includes() || filepath.Base(strings.Trim(other.spell(min(u.first+2, u.end), u.end), `"<>`)) != filepath.Base(t.path) {
				continue
			}
			if b, found := s.skippedBranchOf(other, u.branch, seen); found {
				if b.include.text == nil {
					b.include = site{other, u.first}
				}
				return b, true
			}
		}
	}
	return skippedBranch{}, false
}

// skipped explains a site, in or at the head of a branch, that no device pass reads.
func (s *survey) skipped(at site, inner *branch) model.Explanation {
	b, found := s.skippedBranchOf(at.text, inner, map[*text]bool{})
	if !found {
		if s.reader(site{at.text, len(at.tokens)}) != nil {
			return sameCode(s.where(at) + " is dropped by the preprocessor, so the machine code is the same")
		}
		return model.Explanation{
			Verdict: model.WhyUnreached, Summary: s.kernel.Name + " does not include " + s.w.Show(at.path), Fix: "include it from a kernel",
			Evidence: []model.Evidence{{File: s.w.Show(at.path), Text: "the preprocessor never opened it"}},
		}
	}
	values := b.pass.values[b.before(b.branch)]
	if name := at.macro(at.unit()); b.text == at.text && at.unit().directive == "define" && b.defaults(name, values) {
		source := s.origin(b.pass, name, b.before(b.branch))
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
	return defined && slices.Contains(b.tested(b.branch), name) && !b.compares()
}

// compares reports whether the conditions up to a branch do more than ask what is defined.
func (b skippedBranch) compares() bool {
	return slices.ContainsFunc(b.group(), func(member *branch) bool {
		u := b.units[member.head]
		return slices.ContainsFunc(b.tokens[u.first:u.end], func(t cpp.Token) bool { return t.Kind == cpp.Number })
	})
}

// guard returns the macro of the include guard that a branch is, or "".
func (b skippedBranch) guard() string {
	names := b.tested(b.branch)
	if b.parent != nil || b.previous != nil || b.head > 1 || len(names) != 1 || b.last != len(b.units)-1 || b.macro(&b.units[b.head+1]) != names[0] {
		return ""
	}
	return names[0]
}

// forHostAlone tells host code from a branch for another GPU, which the host's pass takes only because it has no target.
func (s *survey) forHostAlone(at site, b skippedBranch) bool {
	declarations := s.reader(at).at[at]
	if slices.ContainsFunc(declarations, func(d *declaration) bool { return d.device && !d.host }) {
		return false
	}
	return !b.compares() || len(declarations) > 0 && !slices.ContainsFunc(declarations, func(d *declaration) bool { return !s.isHost(d) })
}

func (s *survey) inactive(at site, b skippedBranch, values map[string]string) model.Explanation {
	f := model.Explanation{Verdict: model.WhyInactiveBranch}
	if b.include.text != nil {
		f.Evidence = append(f.Evidence, s.fact(b.include, quoted(b.include.quote(b.include.unit()))+" is skipped"))
	}
	if guard := b.guard(); guard != "" {
		source := s.origin(b.pass, guard, b.before(b.branch))
		f.Summary = fmt.Sprintf("%s is skipped whole: its include guard is already taken, by %s", s.w.Show(b.path), source.name)
		f.Evidence = append(f.Evidence, s.fact(b.at(), b.condition()+" is false"), source.fact)
		f.Fix = fmt.Sprintf("give %s a guard of its own, or `#pragma once`", s.w.Show(b.path))
		return f
	}
	cause, deciding := b.condition()+" is false", b
	var taken *skippedBranch
	for _, member := range b.lastOf(b.branch).group() {
		if b.pass.passed(b.inside(member)) {
			taken = &skippedBranch{text: b.text, branch: member}
		}
	}
	if taken != nil && taken.head < b.head {
		cause, deciding = taken.condition()+" is true, so its "+b.condition()+" is not taken", *taken
	}
	f.Evidence = append(f.Evidence, s.fact(deciding.at(), cause))
	var facts []string
	names := b.tested(&branch{head: deciding.head})
	for _, name := range names[:min(len(names), maxFacts)] {
		value, defined := values[name]
		source := s.origin(b.pass, name, b.before(b.branch))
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
		if source := s.origin(b.pass, names[0], b.before(b.branch)); len(names) == 1 && !source.builtIn {
			f.Fix += ": " + source.fix
		}
	case len(names) > 0:
		f.Fix = "define " + list(names) + " so that this branch is taken"
	default:
		f.Fix = "change the condition at " + s.where(deciding.at())
	}
	if taken != nil {
		f.Fix += ", or make the edit in the branch that is compiled, at " + s.where(b.inside(taken.branch))
	}
	return f
}

// holds reports whether a site of its file is within the skipped branch's group of branches.
func (b skippedBranch) holds(at site) bool {
	end := b.lastOf(b.branch).last
	return at.token >= b.before(b.branch).token && (end == len(b.units) || at.token <= b.units[end].first)
}

// undefined is the evidence that a macro has no definition at a condition, with one that comes too late.
func (s *survey) undefined(name string, b skippedBranch) model.Evidence {
	for _, at := range b.pass.order[b.pass.met[b.before(b.branch)]:] {
		if at.defines(name) && (at.text != b.text || !b.holds(at)) {
			return s.fact(at, name+" is defined here, which is after the condition")
		}
	}
	return model.Evidence{Text: name + " is not defined, by a flag or by any file read before that line"}
}
