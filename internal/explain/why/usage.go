package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// isHost reports whether a declaration is a function that only the host can run.
func (s *survey) isHost(d *syntax.Declaration) bool {
	return s.hasHost && d.IsFunction && !d.OnDevice && !d.IsConstexpr
}

func (s *survey) hostOnly(summary string, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{
		Verdict: model.WhyHostOnly, Summary: summary + ", so the GPU code is the same", Evidence: evidence,
		Fix: "rebuild the host program to get the change; no kernel needs to be reloaded",
	}
}

// trace finds the declarations that the entry points of the kernel's binary, and the host's functions, may use.
func (s *survey) trace(p *pass) {
	if p.forDevice != nil {
		return
	}
	roots := p.launched()
	note := func(demangled string) {
		roots = append(roots, strings.FieldsFunc(demangled, func(r rune) bool { return strings.ContainsRune(" :<>(),*&[]", r) })...)
	}
	for _, f := range s.built.Kernel.Functions {
		note(f.Name)
	}
	for _, symbol := range s.built.Kernel.Defined {
		note(symbol.Name)
	}
	var hostRoots []string
	for _, d := range p.All {
		for _, w := range d.Lambdas {
			roots = append(roots, w.Text)
		}
		if s.isHost(d) {
			hostRoots = append(hostRoots, d.Uses...)
		} else if d.IsEntry && !d.IsTemplate || len(d.Names) == 0 {
			roots = append(append(roots, d.Names...), d.Uses...)
		}
	}
	p.forDevice, p.forHost = p.reachable(roots, false), p.reachable(hostRoots, true)
}

// launched returns the words that come before each launch in its statement: the kernel and its template arguments.
func (p *pass) launched() (words []string) {
	for i, w := range p.Words {
		if w.Text == "<<<" || w.Text == "<<" && i+1 < len(p.Words) && p.Words[i+1].Text == "<" {
			for j := i - 1; j >= 0 && !slices.Contains([]string{";", "{", "}"}, p.Words[j].Text); j-- {
				words = append(words, p.Words[j].Text)
			}
		}
	}
	return words
}

// reachable returns the declarations that some names lead to. It goes by name alone, so it finds too many.
// For the host, it does not look into what only a device runs.
func (p *pass) reachable(names []string, host bool) map[*syntax.Declaration]bool {
	byName := map[string][]*syntax.Declaration{}
	for _, d := range p.All {
		for _, name := range d.Names {
			byName[name] = append(byName[name], d)
		}
		if d.IsOperator() && d.Class == nil {
			byName[""] = append(byName[""], d)
		} else if d.IsOperator() && len(d.Class.Names) > 0 {
			byName[d.Class.Names[0]] = append(byName[d.Class.Names[0]], d)
		}
	}
	found := map[*syntax.Declaration]bool{}
	for names = append(slices.Clone(names), ""); len(names) > 0; {
		name := names[len(names)-1]
		names = names[:len(names)-1]
		for _, d := range byName[name] {
			if !found[d] && (!host || d.OnHost || !d.OnDevice) {
				names = append(names, d.Uses...)
			}
			found[d] = true
		}
		delete(byName, name)
	}
	return found
}

// overloads reports whether a function that has a body shares the name of another.
func overloads(d, other *syntax.Declaration) bool {
	return d != other && d.BodySite.File != nil && d.Names[0] == other.Names[0]
}

// usage explains code that a device's pass reads, by the declarations that it is in.
func (s *survey) usage(ctx context.Context, at syntax.Site) model.Explanation {
	var findings []model.Explanation
	for _, p := range s.passes {
		if p.host || !p.passed(at) {
			continue
		}
		s.trace(p)
		holder := at
		for next := p.met[at] + 1; at.Unit().Directive != "" && len(p.At[holder]) == 0 && next < len(p.order); next++ {
			holder = p.order[next] // A #pragma belongs to what follows it.
		}
		if len(p.expanded[holder]) == 0 || slices.Equal(p.expanded[holder], []string{";"}) && !at.Tokens[at.Token].Is(";") {
			findings = append(findings, s.expandsToNothing(p, at))
			continue
		}
		for _, d := range p.At[holder] {
			f := s.use(ctx, p, d, at)
			findings = append(findings, f)
			if f.Live {
				return f
			}
		}
	}
	if len(findings) == 0 {
		return s.compiled(at)
	}
	return furthest(findings)
}

// expandsToNothing explains code that a macro expands to nothing.
func (s *survey) expandsToNothing(p *pass, at syntax.Site) model.Explanation {
	name := at.Tokens[at.Token].Text()
	source := s.origin(p, name, at)
	if at.Unit().Directive != "" || source.builtIn {
		return s.compiled(at)
	}
	return model.Explanation{
		Verdict: model.WhySameCode, Summary: fmt.Sprintf("%s gives no code: the macro %s expands to nothing", s.where(at), name),
		Evidence: []model.Evidence{source.fact}, Fix: "turn on the other definition of " + name + ", or write the code without it",
	}
}

func (s *survey) use(ctx context.Context, p *pass, d *syntax.Declaration, at syntax.Site) model.Explanation {
	name := quoted(d.Name())
	// Host code can hand a device function to a kernel in ways that names do not show.
	switch used := p.forDevice[d] || len(d.Names) == 0 || p.forHost[d] && d.OnDevice && d.IsFunction && !d.IsEntry; {
	case !d.OnDevice && slices.ContainsFunc(d.Lambdas, func(w syntax.Word) bool { return w.Site == at }):
		return s.compiled(at)
	case s.isHost(d):
		return s.hostOnly(s.where(at)+" is in the host function "+name, s.fact(d.Site, name+" is neither __global__ nor __device__"))
	case used && d.IsClass && d.IsTemplate && !d.IsFunction && s.probeMembers(ctx, d) == leftCode:
	case used && (!d.IsFunction || d.BodySite.File == nil):
		return s.compiled(at)
	case used && s.answerable() && !d.IsTemplate && !slices.ContainsFunc(p.All, func(other *syntax.Declaration) bool { return overloads(other, d) }):
		return s.compiled(at)
	case used:
		// Names lead to every overload and specialisation, so a test edit decides.
		line := s.probeStatement(ctx, d, at)
		if line == changedCode || d.IsEntry && !d.IsTemplate && line != leftCode {
			return s.compiled(at, s.fact(d.Site, name+" is part of the machine code"))
		}
		whole := changedCode
		if !d.IsEntry || d.IsTemplate {
			whole = s.probeBody(ctx, d)
		}
		if whole != leftCode && line == leftCode {
			return model.Explanation{
				Verdict: model.WhySameCode, Summary: fmt.Sprintf("%s can never run: the compiler drops that part of %s", s.where(at), name),
				Evidence: []model.Evidence{s.fact(at, "a store put here as a test did not reach the machine code")},
				Fix:      "check the conditions, template arguments and early returns that lead to it",
			}
		} else if whole != leftCode {
			return s.compiled(at)
		}
	}
	if p.forHost[d] && (d.OnHost || !d.OnDevice) && !d.IsEntry {
		return s.hostOnly(s.where(at)+" is in "+name+", which only host code uses", s.fact(d.Site, "no entry point of "+s.kernel.Name+" uses "+name))
	}
	f := model.Explanation{
		Verdict: model.WhyUnusedCode, Summary: fmt.Sprintf("%s is in %s, which no entry point uses", s.where(at), name),
		Evidence: []model.Evidence{s.fact(d.Site, "no entry point of "+s.kernel.Name+" uses "+name)}, Fix: "use it from a kernel, or edit the code that the kernels do use",
	}
	if d.IsTemplate && d.IsEntry {
		f.Summary, f.Fix = fmt.Sprintf("%s is in the kernel template %s, which is never instantiated", s.where(at), name), "launch or instantiate it"
		f.Evidence[0].Text = s.kernel.Name + " has no instance of it"
	}
	for _, other := range p.All {
		if other != d && p.forDevice[other] && (other.BodySite.File != nil || other.IsClass) && other.Name() == d.Name() && len(f.Evidence) <= maxFacts {
			f.Summary = fmt.Sprintf("%s is in an overload or specialisation of %s that no entry point uses", s.where(at), name)
			f.Evidence[0].Text = "no entry point of " + s.kernel.Name + " uses this one"
			f.Evidence, f.Fix = append(f.Evidence, s.fact(other.Site, "this is another "+name)), "edit the one that the kernel's types select"
		}
	}
	return f
}
