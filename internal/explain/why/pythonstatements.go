package why

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

// changedStatements returns those of a that b lacks in that place.
func changedStatements(a, b []triton.Statement) (changed []triton.Statement) {
	count := map[string]int{}
	for _, s := range b {
		count[s.Form]++
	}
	for _, s := range a {
		if count[s.Form]--; count[s.Form] < 0 {
			changed = append(changed, s)
		}
	}
	if len(changed) == 0 && len(a) == len(b) { // They may have only moved.
		for i, s := range a {
			if s.Form != b[i].Form {
				changed = append(changed, s)
			}
		}
	}
	return changed
}

// explainStatements says why an edit left a kernel's machine code alone.
func (p *pythonQuestion) explainStatements(k *project.Kernel, before, after version) model.Explanation {
	var findings []model.Explanation
	for _, side := range [][2]version{{after, before}, {before, after}} {
		for _, s := range changedStatements(side[0].Statements, side[1].Statements) {
			findings = append(findings, p.explainStatement(k, side[0], s))
		}
	}
	if len(findings) == 0 {
		return model.Explanation{
			Verdict: model.WhyCommentOnly, Summary: "the edit to " + p.shown + " changes only comments, docstrings or spacing",
			Evidence: []model.Evidence{{File: p.shown, Text: "Python parses both versions to the same statements"}},
			Fix:      "if you meant to change code, check that it is not inside a comment or a string, and that you saved it",
		}
	}
	f := furthest(findings)
	for _, other := range lists.First(findings, maxFacts) {
		if other.Verdict != f.Verdict {
			f.Evidence = lists.AppendNew(f.Evidence, model.Evidence{Text: string(other.Verdict) + ": " + other.Summary})
		}
	}
	return f
}

func (p *pythonQuestion) explainLine(k *project.Kernel, v version) model.Explanation {
	var findings []model.Explanation
	for _, s := range v.Statements {
		if s.Line > p.line || s.End < p.line {
			continue
		}
		if s.Role == triton.Compiled {
			return model.Explanation{Verdict: model.WhyEffective, Summary: fmt.Sprintf("%s:%d is compiled into %s", p.shown, p.line, k.Name), Fix: "nothing"}
		}
		findings = append(findings, p.explainStatement(k, v, s))
	}
	if len(findings) == 0 {
		return model.Explanation{Verdict: model.WhyCommentOnly, Summary: fmt.Sprintf("%s:%d is blank, a comment or a docstring", p.shown, p.line), Fix: "ask about a line of code"}
	}
	return furthest(findings)
}

func (p *pythonQuestion) quote(text []byte, line int) model.Evidence {
	lines := model.SplitLines(text)
	return model.Evidence{File: p.shown, Line: line, Text: quoted(shorten(strings.TrimSpace(lines[min(line, len(lines))-1])))}
}

func (p *pythonQuestion) explainStatement(k *project.Kernel, v version, s triton.Statement) model.Explanation {
	at, args := p.quote(v.text, s.Line), triton.Of(k.Job)
	f := model.Explanation{Evidence: []model.Evidence{at}}
	switch s.Role {
	case triton.Default:
		if f, found := p.overridden(k, s, at); found {
			return f
		}
		fallthrough
	case triton.Compiled:
		return sameCode(at.Place()+" was compiled, and gave the same machine code as before", at)
	case triton.Inactive:
		condition := p.quote(v.text, s.Condition)
		f.Verdict, f.Summary = model.WhyInactiveBranch, fmt.Sprintf("%s is in a branch that the constexpr condition at %s does not take", at.Place(), condition.Inline())
		f.Evidence = append(f.Evidence, condition, model.Evidence{File: k.Name, Text: "is compiled with " + strings.Join(args.Args, " ")})
		f.Fix = "edit the branch that is taken, or give the constexpr another value"
	case triton.Unused:
		return p.unused(v, s, at)
	case triton.Argument:
		return unknown(model.AtChanged, at.Place()+" chooses a kernel's constexprs or options, and kdev knows only those that were recorded or declared",
			"run the program under `kdev run` again, or change args in kdev.toml", at)
	case triton.Skipped:
		return unknown(model.AtChanged, at.Place()+" may change what "+args.Function+" reads, and kdev does not run it", "give the value in an assignment at the top of the module", at)
	case triton.Host:
		f.Verdict, f.Summary = model.WhyHostOnly, at.Place()+" runs on the host, and no kernel reads it"
		f.Fix = "start the program again; if the edit changes what it passes to a kernel, do so under `kdev run`"
	}
	return f
}

// overridden names what gives a parameter another value than its default.
func (p *pythonQuestion) overridden(k *project.Kernel, s triton.Statement, at model.Evidence) (model.Explanation, bool) {
	spec := triton.Of(k.Job)
	i := slices.IndexFunc(spec.Args, func(arg string) bool { return strings.HasPrefix(arg, s.Defaults[0]+"=") })
	if i < 0 || !strings.HasSuffix("."+spec.Function, "."+s.Function) {
		return model.Explanation{}, false
	}
	who, by := "args in kdev.toml", model.Evidence{File: config.FileName, Text: "gives " + spec.Args[i]}
	for _, r := range triton.Current(p.runs) {
		if !r.Is(spec) {
			continue
		}
		file, line := r.Place()
		who, by.File, by.Line = "the call", p.w.Show(file), line
		if slices.Contains(r.Tuned, s.Defaults[0]) {
			who, by.Text = "the autotuner", "launches it through the autotuner, which gives "+spec.Args[i]
		}
	}
	return model.Explanation{
		Verdict: model.WhyMacroOverridden, Evidence: []model.Evidence{at, by},
		Summary: fmt.Sprintf("%s gives the default of %s, which %s overrides with %s", at.Place(), s.Defaults[0], who, spec.Args[i]),
		Fix:     "change " + s.Defaults[0] + " in " + who + ", or leave it out there",
	}, true
}

// unused tells a helper that nothing calls from a kernel that nothing launches.
func (p *pythonQuestion) unused(v version, s triton.Statement, at model.Evidence) model.Explanation {
	f := model.Explanation{Verdict: model.WhyUnusedCode, Evidence: []model.Evidence{at}, Fix: "use it in a kernel, or edit what the kernels do use"}
	f.Summary = "no kernel reaches " + at.Place()
	if s.Function == "" {
		return f
	}
	f.Summary += ", in " + s.Function
	var uses triton.Uses
	uses.Add(v.text)
	for _, run := range lists.First(p.runs, 1) {
		for path := range run.Texts {
			text, _ := os.ReadFile(path) // One that is gone uses nothing.
			uses.Add(text)
		}
	}
	known := slices.ContainsFunc(p.w.Project.Kernels, func(k *project.Kernel) bool {
		return k.Job.Source == p.path && k.Origin != model.Guessed && strings.HasSuffix("."+k.Function, "."+s.Function)
	})
	returns := slices.ContainsFunc(v.Statements, func(other triton.Statement) bool { return other.Function == s.Function && other.Returns })
	switch {
	case known || returns || uses.IsHelper(s.Function):
	case len(p.runs) > 0:
		return p.neverLaunched(p.runs[0], at.Place()+" is in "+s.Function, at)
	case uses.Launches(s.Function):
		f.Verdict, f.Summary = model.WhyUnknown, at.Place()+" is in "+s.Function+", a kernel whose arguments kdev does not know"
		f.Fix, f.StuckAt = "run the program under `kdev run`, or declare the kernel under [[kernel]] in kdev.toml", model.AtCompiled
	}
	return f
}
