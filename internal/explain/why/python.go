package why

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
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
