package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// isHost reports whether a declaration is a function that only the host can run.
func (s *survey) isHost(d *declaration) bool {
	return s.hasHost && d.function && !d.device && !d.constant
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
	roots := slices.Clone(p.launched)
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
	for _, d := range p.all {
		for _, w := range d.lambdas {
			roots = append(roots, w.text)
		}
		if s.isHost(d) {
			hostRoots = append(hostRoots, d.uses...)
		} else if d.entry && !d.template || len(d.names) == 0 {
			roots = append(append(roots, d.names...), d.uses...)
		}
	}
	p.forDevice, p.forHost = p.reachable(roots, false), p.reachable(hostRoots, true)
}

// usage explains code that a device's pass reads, by the declarations that it is in.
func (s *survey) usage(ctx context.Context, at site) model.Explanation {
	var findings []model.Explanation
	for _, p := range s.passes {
		if p.host || !p.passed(at) {
			continue
		}
		s.trace(p)
		holder := at
		for next := p.met[at] + 1; at.unit().directive != "" && len(p.at[holder]) == 0 && next < len(p.order); next++ {
			holder = p.order[next] // A #pragma belongs to what follows it.
		}
		if len(p.expanded[holder]) == 0 || slices.Equal(p.expanded[holder], []string{";"}) && !at.tokens[at.token].Is(";") {
			findings = append(findings, s.expandsToNothing(p, at))
			continue
		}
		for _, d := range p.at[holder] {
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
func (s *survey) expandsToNothing(p *pass, at site) model.Explanation {
	name := at.tokens[at.token].Text()
	source := s.origin(p, name, at)
	if at.unit().directive != "" || source.builtIn {
		return s.compiled(at)
	}
	return model.Explanation{
		Verdict: model.WhySameCode, Summary: fmt.Sprintf("%s gives no code: the macro %s expands to nothing", s.where(at), name),
		Evidence: []model.Evidence{source.fact}, Fix: "turn on the other definition of " + name + ", or write the code without it",
	}
}

func (s *survey) use(ctx context.Context, p *pass, d *declaration, at site) model.Explanation {
	name := quoted(d.name())
	// Host code can hand a device function to a kernel in ways that names do not show.
	switch used := p.forDevice[d] || len(d.names) == 0 || p.forHost[d] && d.device && d.function && !d.entry; {
	case !d.device && slices.ContainsFunc(d.lambdas, func(w word) bool { return w.site == at }):
		return s.compiled(at)
	case s.isHost(d):
		return s.hostOnly(s.where(at)+" is in the host function "+name, s.fact(d.site, name+" is neither __global__ nor __device__"))
	case used && d.aggregate && d.template && !d.function && s.probeMembers(ctx, d) == leftCode:
	case used && (!d.function || d.body.text == nil):
		return s.compiled(at)
	case used && s.answerable() && !d.template && !slices.ContainsFunc(p.all, d.overloads):
		return s.compiled(at)
	case used:
		// Names lead to every overload and specialisation, so a test edit decides.
		line := s.probeStatement(ctx, d, at)
		if line == changedCode || d.entry && !d.template && line != leftCode {
			return s.compiled(at, s.fact(d.site, name+" is part of the machine code"))
		}
		whole := changedCode
		if !d.entry || d.template {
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
	if p.forHost[d] && (d.host || !d.device) && !d.entry {
		return s.hostOnly(s.where(at)+" is in "+name+", which only host code uses", s.fact(d.site, "no entry point of "+s.kernel.Name+" uses "+name))
	}
	f := model.Explanation{
		Verdict: model.WhyUnusedCode, Summary: fmt.Sprintf("%s is in %s, which no entry point uses", s.where(at), name),
		Evidence: []model.Evidence{s.fact(d.site, "no entry point of "+s.kernel.Name+" uses "+name)}, Fix: "use it from a kernel, or edit the code that the kernels do use",
	}
	if d.template && d.entry {
		f.Summary, f.Fix = fmt.Sprintf("%s is in the kernel template %s, which is never instantiated", s.where(at), name), "launch or instantiate it"
		f.Evidence[0].Text = s.kernel.Name + " has no instance of it"
	}
	for _, other := range p.all {
		if other != d && p.forDevice[other] && (other.body.text != nil || other.aggregate) && other.name() == d.name() && len(f.Evidence) <= maxFacts {
			f.Summary = fmt.Sprintf("%s is in an overload or specialisation of %s that no entry point uses", s.where(at), name)
			f.Evidence[0].Text = "no entry point of " + s.kernel.Name + " uses this one"
			f.Evidence, f.Fix = append(f.Evidence, s.fact(other.site, "this is another "+name)), "edit the one that the kernel's types select"
		}
	}
	return f
}
