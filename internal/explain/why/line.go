package why

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Line says whether a line is compiled, for which kernels, and which instructions come from it. It needs no history.
func Line(ctx context.Context, w *workspace.Workspace, path string, line int, opts Options) (*model.WhyReport, error) {
	q, t, err := openText(w, path, opts)
	if err != nil {
		return nil, err
	}
	lines := model.SplitLines(t.Src)
	if line < 1 || line > len(lines) {
		return nil, &workspace.NoMatchError{Message: fmt.Sprintf("%s has %s, so there is no line %d", q.shown, model.Plural(len(lines), "line"), line)}
	}
	r := &model.WhyReport{Subject: fmt.Sprintf("%s:%d", q.shown, line)}
	kernels, shadowed := q.reach()
	generated, isGenerated := q.generatorVerdict()
	switch tokens := t.TokensAt(line); {
	case isGenerated && !q.driftIsNote(generated, kernels):
		r.Explanation = generated
	case q.isPython(kernels):
		if err := q.explainPython(ctx, r, nil, t.Src, line); err != nil {
			return nil, err
		}
	case len(kernels) == 0:
		q.explainUnread(r, shadowed)
		if c, found := q.copyInUse(ctx, r.Verdict, nil, t.Src); found && c.current {
			r.Fix = fmt.Sprintf("the build reads its copy; ask `kdev why %s:%d`", workspace.Quote(w.Show(c.path)), line)
		} else if found {
			q.blameCopy(r, c)
		}
	case tokens.IsEmpty():
		r.Explanation = model.Explanation{Verdict: model.WhyCommentOnly, Summary: r.Subject + " is blank or a comment", Fix: "ask about a line of code"}
	default:
		if err := q.eachKernel(ctx, r, kernels, func(ctx context.Context, k *project.Kernel) (model.KernelVerdict, error) {
			return q.lineVerdict(ctx, k, t, line, tokens)
		}); err != nil {
			return nil, err
		}
		r.Kernels = append(r.Kernels, shadowed...)
		q.conclude(r)
		if isGenerated {
			noteDrift(&r.Explanation, generated)
		}
	}
	r.Evidence = slices.Insert(r.Evidence, 0, model.Evidence{File: q.shown, Line: line, Text: quoted(shorten(strings.TrimSpace(lines[line-1])))})
	return finish(r), nil
}

func openText(w *workspace.Workspace, path string, opts Options) (*question, *syntax.File, error) {
	q, err := newQuestion(w, path, opts)
	if err != nil {
		return nil, nil, err
	}
	content, err := os.ReadFile(q.path)
	if os.IsNotExist(err) {
		err = w.Finder().NoMatch(w.Root, q.shown)
	}
	return q, q.parse(q.path, content), err
}

func (q *question) lineVerdict(ctx context.Context, k *project.Kernel, t *syntax.File, line int, tokens syntax.Span) (r model.KernelVerdict, err error) {
	built, err := q.build(ctx, k)
	if err != nil {
		return r, err
	} else if built.Kernel.State == model.Unavailable {
		return model.KernelVerdict{Explanation: unavailable(k, built)}, nil
	}
	x, err := q.open(ctx, k, built)
	if err != nil {
		return r, err
	}
	defer x.Close()
	if !reads(built.Result, q.path) {
		if f, found := q.shadow(k, q.scanned(k)); found {
			return model.KernelVerdict{Explanation: f}, nil
		}
	}
	s, err := x.survey(ctx, t)
	at := t.SiteOf(tokens.First)
	switch {
	case err == nil && s.lineState(at) != model.LineActive:
		return model.KernelVerdict{Explanation: s.explain(ctx, tokens)}, nil
	case built.Result.Status == engine.Failed:
		r.Explanation = q.failed(k, built)
		r.SetAside = true
		return r, nil
	case err != nil:
		return r, err
	}
	where := fmt.Sprintf("%s:%d", q.shown, line)
	code, blind := x.Lines(ctx, q.path)
	if r.Code = slices.DeleteFunc(code, func(c model.LineCode) bool { return c.Line != line }); len(r.Code) > 0 {
		r.Explanation = lineInstructions(where, k, r.Code)
		var holders []model.Delta
		for _, code := range r.Code {
			holders = append(holders, model.Delta{Function: model.Function{Name: code.Function, Symbol: code.Symbol}})
		}
		entries := entryNames(built.Kernel.Functions)
		names := slices.DeleteFunc(entryNames(holders), func(name string) bool { return !slices.Contains(entries, name) })
		q.searchFor(k).noteLaunches(&r.Explanation, names, entries)
		return r, nil
	}
	r.Explanation = s.explain(ctx, tokens)
	if !r.Live {
		return r, nil
	}
	r.Verdict, r.Summary = model.WhyEffective, where+" is active, and has no instruction of its own"
	r.Fix = fmt.Sprintf("edit it, and `kdev why %s` says what that changed", workspace.Quote(q.shown))
	if blind != nil {
		r.Summary, r.Evidence = where+" is active", append(r.Evidence, model.Evidence{Text: "kdev cannot list its instructions: " + q.w.Explain(blind)})
	} else if at.Unit().Directive == "" {
		r.Evidence = append(r.Evidence, model.Evidence{Text: "it only declares something, or the compiler merged it into other lines or dropped it"})
	}
	return r, nil
}

// lineState counts a condition as read where its group is evaluated.
func (s *survey) lineState(at syntax.Site) model.LineState {
	if u := at.Unit(); u.Opens != nil {
		return s.state(at.Before(u.Opens))
	} else if u.Closes() {
		return s.state(at.At(u.End))
	}
	return s.state(at)
}

func lineInstructions(where string, k *project.Kernel, code []model.LineCode) model.Explanation {
	f := model.Explanation{Verdict: model.WhyEffective, Fix: "nothing: an edit here reaches the machine code"}
	var names []string
	total, labels := 0, gpubin.Labeler{}
	for _, c := range code {
		labels.Add(c.Function)
	}
	for i, c := range code {
		names, total = lists.AppendNew(names, gpubin.ShortName(model.Function{Name: c.Function})), total+len(c.Instructions)
		if i < maxFacts {
			f.Evidence = append(f.Evidence, model.Evidence{File: k.Name, Text: fmt.Sprintf("%s in %s", model.Plural(len(c.Instructions), "instruction"), labels.Label(c.Function))})
		}
	}
	f.Summary = fmt.Sprintf("%s is active, and gives %s in %s", where, model.Plural(total, "instruction"), list(names))
	return f
}
