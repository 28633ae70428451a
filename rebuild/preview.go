package rebuild

import (
	"cmp"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// previews gives early news of a compile from a faster compiler. That compiler must first pass a
// trial, in idle time: for the kernel as it stands, it must agree with the real one.
// A preview that turns out wrong calls for a new trial, and a failed trial ends the kernel's previews.
type previews struct {
	warm      toolchain.CompilerPool // nil until a server compiles something
	standings map[string]standing
	twins     map[string]twins
	drafts    map[*task]*toolchain.Preview
	trials    []trial // for the next idle time
	due, busy bool    // idle work is waiting; it is under way
}

// standing is what the last trial of a kernel showed.
type standing uint8

const (
	untried standing = iota
	trusted
	dropped
)

// trial is a good result for the faster compiler to match.
type trial struct {
	kernel    *project.Kernel
	save      int
	rank      rank
	inputs    digest.Sum
	functions []model.Delta
}

// maxTrials is how many kernels of one save are prepared. Each may keep a large process alive.
const maxTrials = 2

// start is called on the loop's goroutine when a compile begins.
func (p *previews) start(l *Loop, t *task) {
	if !l.options.Watch || t.site != here {
		return
	}
	if p.warm == nil {
		p.warm, p.drafts = families.NewCompilerPool(l.ws.Store), map[*task]*toolchain.Preview{}
		p.standings, p.twins = map[string]standing{}, map[string]twins{}
	}
	if !t.request.Force {
		t.request.Job = p.warm.Attach(t.request.Job)
	}
	if p.standings[t.kernel.Name] == trusted {
		known := p.twins[t.kernel.Name]
		l.workers.Go(func() { p.preview(l, t, known) })
	}
}

// preview runs beside the real compile.
func (p *previews) preview(l *Loop, t *task, known twins) {
	draft := p.warm.Preview(t.ctx, t.kernel.Job)
	if draft == nil {
		return
	}
	l.post(func() {
		if t.entry.task == t {
			p.drafts[t] = draft
		}
	})
	diagnostics := t.ws.Diagnostics(t.kernel, draft.Log)
	if draft.Binary == nil {
		if model.FirstError(diagnostics) != nil {
			l.announce(t, model.Preview, nil, diagnostics)
		}
		return
	}
	if drafted, err := gpubin.Read(draft.Binary); err == nil {
		if now, comparable := known.translate(drafted, t.lastCode()); comparable {
			l.announce(t, model.Preview, now, diagnostics)
		}
	}
}

// confirm is called on the loop's goroutine with the real result, before it is shown.
func (p *previews) confirm(l *Loop, t *task, r *workspace.Report) {
	if p.warm == nil {
		return
	}
	name, draft, good := t.kernel.Name, p.drafts[t], r.Result.Status == engine.Good
	for other := range p.drafts {
		if other == t || other.entry.task != other {
			delete(p.drafts, other)
		}
	}
	confirmed := draft != nil && p.agrees(name, draft, good, r.Kernel.Functions)
	if draft != nil && !confirmed {
		p.standings[name] = untried
	}
	// Until the first save, nothing tells which of many kernels are being worked on.
	if save := t.entry.shown.Save; good && !confirmed && p.standings[name] != dropped && (save > 0 || len(l.entries) <= maxTrials) {
		p.trials = slices.DeleteFunc(p.trials, func(old trial) bool { return old.kernel.Name == name })
		p.trials = append(p.trials, trial{t.kernel, save, t.entry.rank, r.Inputs, r.Kernel.Functions})
		slices.SortStableFunc(p.trials, func(a, b trial) int { return cmp.Or(cmp.Compare(b.save, a.save), cmp.Compare(a.rank, b.rank)) })
		p.trials = p.trials[:min(len(p.trials), maxTrials)]
	}
	p.due = true
	p.useIdleTime(l)
}

// agrees reports whether a draft of a kernel says what the real compiler said, and learns from it if so.
func (p *previews) agrees(name string, draft *toolchain.Preview, good bool, functions []model.Delta) (agree bool) {
	if draft.Binary == nil || !good {
		return draft.Binary == nil && !good
	}
	if drafted, err := gpubin.Read(draft.Binary); err == nil {
		p.twins[name], agree = p.twins[name].with(drafted, functions)
	}
	return agree
}

func (p *previews) useIdleTime(l *Loop) {
	if !p.due || p.busy || len(l.tasks)+len(l.queue) > 0 {
		return
	}
	ws, trials := l.ws, p.trials
	p.trials, p.due, p.busy = nil, false, true
	l.workers.Go(func() {
		for _, t := range trials {
			p.try(l, ws, t)
		}
		p.warm.Idle(l.ctx)
		l.post(func() {
			p.busy = false
			p.useIdleTime(l)
		})
	})
}

func (p *previews) try(l *Loop, ws *workspace.Workspace, t trial) {
	p.warm.Prepare(l.ctx, t.kernel.Job)
	draft := p.warm.Preview(l.ctx, t.kernel.Job)
	if draft == nil {
		return
	}
	if _, holds := ws.Holds(ws.Engine.NewChecker(), t.kernel, t.inputs); !holds {
		return // A save came between, so the two compilers saw different text.
	}
	verdict := dropped
	err := l.do(func() {
		if p.agrees(t.kernel.Name, draft, true, t.functions) {
			verdict = trusted
		}
		p.standings[t.kernel.Name] = verdict
	})
	if err == nil && verdict == dropped {
		p.warm.Release(t.kernel.Job)
	}
}

// close is called when the loop and its workers have ended.
func (p *previews) close() {
	if p.warm != nil {
		p.warm.Close()
	}
}
