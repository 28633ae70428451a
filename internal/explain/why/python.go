package why

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// pythonQuestion is about a Python module. Triton's front end says what each statement is to a kernel.
type pythonQuestion struct {
	*question
	runs        []*triton.Run
	before, now []byte
	edited      bool
	wasBuilt    bool // some kernel had been built before the question
	line        int  // the one that was asked about, or 0
}

// isPython reports whether the file is a Python module that only Triton's kernels, if any, read.
func (q *question) isPython(readers []*project.Kernel) bool {
	return lang.IsPythonModule(q.path) && filesys.IsFile(q.path) && !slices.ContainsFunc(readers, func(k *project.Kernel) bool { return k.Function == "" })
}

// explainPython judges the edit from before to now, or else one line.
func (q *question) explainPython(ctx context.Context, r *model.WhyReport, before, now []byte, line int) error {
	p := &pythonQuestion{question: q, before: before, now: now, line: line}
	p.wasBuilt = slices.ContainsFunc(q.w.Project.Kernels, func(k *project.Kernel) bool { return q.w.History.Kernel(k.Name).Last() != nil })
	p.runs, _ = triton.Runs(q.w.StateDir)
	if line == 0 {
		p.preferImported(r)
	}
	p.edited = r.Baseline != nil && (p.before == nil || !bytes.Equal(p.before, now))
	if f, found := p.shadowedInRun(); found {
		r.Explanation = f
		return nil
	}
	kernels, blocked := p.kernels()
	if _, other := p.otherLanguage(); other && len(triton.Functions(now)) == 0 || len(kernels) == 0 && blocked == nil {
		r.Explanation = p.withoutBackEnd()
		return nil
	}
	if blocked != nil && (len(kernels) == 0 || len(p.runs) == 0 && blocked.Job.Source == q.path) {
		r.Explanation = p.cannotCompile(blocked)
		return nil
	}
	if err := q.eachKernel(ctx, r, kernels, p.verdict); err != nil {
		return err
	}
	// What one kernel leaves out under a condition is unused by all the others, which says less.
	if slices.ContainsFunc(r.Kernels, func(k model.KernelVerdict) bool { return k.Verdict == model.WhyInactiveBranch }) {
		r.Kernels = slices.DeleteFunc(r.Kernels, func(k model.KernelVerdict) bool { return k.Verdict == model.WhyUnusedCode })
	}
	q.conclude(r)
	if blocked != nil && blocked.Origin != model.Guessed && r.Verdict.HadNoEffect() {
		r.Explanation = p.cannotCompile(blocked)
	} else if r.Verdict == model.WhyUnchanged {
		r.Kernels, r.Explanation = nil, p.withoutEdit(r.Baseline)
	}
	return nil
}

// preferImported takes the text that a program last imported as the baseline, where kdev has seen no other.
func (p *pythonQuestion) preferImported(r *model.WhyReport) {
	if p.opts.Since != nil || r.Baseline != nil && r.Baseline.From == model.FromHistory {
		return
	}
	for _, run := range p.runs {
		if text, known := run.Text(p.path); known && !bytes.Equal(text, p.now) {
			p.before = text
			r.Baseline = &model.Baseline{From: model.FromHistory, Name: "the content that `" + run.Command() + "` imported on " + clock(run.Started()), Seen: run.Started()}
			return
		}
	}
}

func (p *pythonQuestion) withoutEdit(b *model.Baseline) model.Explanation {
	recorded := sameContent
	if b == nil && !slices.ContainsFunc(p.runs, func(r *triton.Run) bool { return r.Texts[p.path] != "" }) && !p.wasBuilt {
		recorded = neverBuilt
	}
	return p.unedited(b, recorded, nil)
}

// kernels returns those that may read the file, or else any one that can say what its statements are. blocked is one that cannot be compiled.
func (p *pythonQuestion) kernels() (readers []*project.Kernel, blocked *project.Kernel) {
	var others []*project.Kernel
	checker := p.w.Engine.NewChecker()
	for _, k := range p.w.Project.Kernels {
		switch {
		case k.Function == "":
		case k.Job.Program == "":
			if blocked == nil || k.Job.Source == p.path {
				blocked = k
			}
		case slices.Contains(p.scanned(k), p.path) || p.w.Builder().Check(checker, k).Result.Status != engine.Good:
			readers = append(readers, k)
		default:
			others = append(others, k)
		}
	}
	if len(readers) == 0 {
		return slices.CompactFunc(others, func(a, b *project.Kernel) bool { return a.Source == b.Source }), blocked
	}
	return readers, blocked
}

func (p *pythonQuestion) cannotCompile(k *project.Kernel) model.Explanation {
	reason := p.w.Builder().Describe(k).Reason
	fix := cmp.Or(reason[strings.LastIndex(reason, "; ")+1:], reason)
	if k.Origin == model.Guessed {
		fix += ", or declare the kernel with function and args under [[kernel]] in kdev.toml"
	}
	return unknown(model.AtCompiled, "kdev cannot compile "+k.Name+", so it cannot judge "+p.shown, strings.TrimSpace(fix), model.Evidence{File: k.Source, Text: reason})
}

// version is a kernel as one text of the file gives it.
type version struct {
	*triton.Inspection
	text []byte
	code *gpubin.Binary // nil if it does not compile
}

func (p *pythonQuestion) inspect(ctx context.Context, k *project.Kernel, scratch string, text []byte) (v version, err error) {
	question := triton.Question{Explain: p.path}
	v.text = text
	if !bytes.Equal(text, p.now) {
		question.Texts = map[string][]byte{p.path: text}
	}
	if v.Inspection, err = triton.Inspect(ctx, k.Job, scratch, question); err == nil && !v.Failed {
		v.code, err = gpubin.ReadFile(v.Artifact)
	}
	return v, err
}

func (p *pythonQuestion) verdict(ctx context.Context, k *project.Kernel) (r model.KernelVerdict, err error) {
	built, err := p.build(ctx, k)
	if err != nil {
		return r, err
	} else if built.Result.Status != engine.Good {
		r.Explanation = p.failed(k, built)
		r.SetAside = !slices.Contains(p.filesRead(built), p.path)
		return r, nil
	}
	scratch, err := p.w.Store.Scratch()
	if err != nil {
		return r, err
	}
	defer scratch.Remove()
	after, err := p.inspect(ctx, k, scratch.Dir, p.now)
	if err != nil {
		return r, err
	} else if after.Failed {
		return model.KernelVerdict{Explanation: p.syntaxError(k, after)}, nil
	}
	if f, found := p.shadowedInKernel(k, after); found {
		return model.KernelVerdict{Explanation: f}, nil
	}
	if p.line > 0 {
		r.Explanation = p.explainLine(k, after)
		return r, nil
	}
	before := after
	if p.edited {
		if before, err = p.inspect(ctx, k, scratch.Dir, append([]byte{}, p.before...)); err != nil {
			return r, err
		}
	}
	reads := slices.ContainsFunc(after.Read, func(path string) bool { return filesys.Real(path) == p.path })
	switch {
	case !p.edited:
		r.Verdict, r.Summary = model.WhyUnchanged, p.shown+" has not changed"
	case reads && !gpubin.Equal(before.code, after.code):
		r = effective(k, differing(before.code, after.code), after.code)
		r.Fix = "nothing: a program gets the new code when it next starts"
		if before.code == nil {
			r.Summary = "the edit makes " + k.Name + " compile, which it did not before"
		}
	default:
		r.Explanation = p.explainStatements(k, before, after)
	}
	if reads {
		p.followPython(ctx, k, before, after, &r.Explanation)
	}
	return r, nil
}

func (p *pythonQuestion) filesRead(built *workspace.Report) (paths []string) {
	if built.Result.Record != nil {
		paths, _ = built.Result.Record.Paths()
	}
	return lists.Map(paths, filesys.Real)
}

// syntaxError is for a file that no kernel reads, and that Python cannot parse.
func (p *pythonQuestion) syntaxError(k *project.Kernel, v version) model.Explanation {
	f := model.Explanation{Verdict: model.WhyCompileFailed, Summary: "Python cannot read " + p.shown, Fix: "mend the error"}
	if d := model.FirstError(p.w.Results().Diagnostics(k, v.Log)); d != nil {
		f.Evidence = []model.Evidence{{File: d.File, Line: d.Line, Text: d.Message}}
	}
	return f
}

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
	for _, other := range findings[:min(len(findings), maxFacts)] {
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
	for _, run := range p.runs[:min(len(p.runs), 1)] {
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
