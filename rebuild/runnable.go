package rebuild

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
)

const (
	linkTopic topic = "link"
	loadTopic topic = "load"
)

// runnable finds the kernels that compile but cannot run, and adds that to what is shown of them.
type runnable struct {
	results   map[*entry]*result
	remarking bool
	// checking is closed when the load checks under way have ended. It is nil while there are none.
	checking chan struct{}
}

// result is a fresh kernel that has yet to be linked or loaded.
type result struct {
	settled     *settled
	notes       []string // as the compile left them
	diagnostics []model.Diagnostic
	load        gpu.LoadResult
	loadDue     bool
}

func (r *runnable) noteResult(l *Loop, e *entry) {
	k := &e.settled.shown
	arch, _, _ := strings.Cut(k.Arch, ",")
	vendor, _ := gpu.VendorOf(arch)
	loadable := l.options.LoadCheck && vendor == model.NVIDIA && !e.kernel.Job.Relocatable
	if delete(r.results, e); k.State == model.Fresh && (loadable || len(k.Undefined) > 0) {
		if r.results == nil {
			r.results = map[*entry]*result{}
		}
		r.results[e] = &result{settled: e.settled, notes: k.Notes, diagnostics: k.Diagnostics, loadDue: loadable}
	}
	r.checkNext(l)
	r.remarkSoon(l)
}

// checkNext starts a load check. They run one at a time, since each would find the GPU busy with the other.
func (r *runnable) checkNext(l *Loop) {
	if r.checking != nil {
		return
	}
	for _, next := range r.results {
		if !next.loadDue {
			continue
		}
		ws, binary := l.ws, next.settled.shown.Artifact
		r.checking = make(chan struct{})
		l.workers.Go(func() {
			load, err := audit.LoadCheck(l.ctx, ws, binary)
			if err != nil {
				load = gpu.LoadResult{Status: gpu.Skipped, Detail: err.Error()}
			}
			l.post(func() {
				close(r.checking)
				next.load, next.loadDue, r.checking = load, false, nil
				r.checkNext(l)
				r.remark(l)
			})
		})
		return
	}
}

// awaitLoadChecks tries again those that were skipped, and returns when none runs, so that none disturbs what the caller runs next.
func (r *runnable) awaitLoadChecks(ctx context.Context, l *Loop) error {
	var checking chan struct{}
	err := l.do(func() {
		for _, one := range r.results {
			one.loadDue = one.loadDue || one.load.Status == gpu.Skipped
		}
		r.checkNext(l)
		checking = r.checking
	})
	for err == nil && checking != nil {
		select {
		case <-checking:
		case <-l.ctx.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
		err = l.do(func() { checking = r.checking })
	}
	return err
}

// remarkSoon lets the results of a burst share one pass over the kernels.
func (r *runnable) remarkSoon(l *Loop) {
	if !r.remarking && r.results != nil {
		r.remarking = true
		l.after(0, func() {
			r.remarking = false
			r.remark(l)
		})
	}
}

// remark brings the notes, diagnostics and notices about linking and loading up to date.
func (r *runnable) remark(l *Loop) {
	if r.results == nil {
		return
	}
	kernels := make([]*model.Kernel, len(l.order))
	for i, e := range l.order {
		kernels[i] = e.shown
	}
	maps.DeleteFunc(r.results, func(e *entry, one *result) bool { return l.entries[e.kernel.Name] != e || e.settled != one.settled })
	missing := audit.Unlinkable(l.ws, kernels)
	var unlinkable, unloadable []string
	skipped := ""
	for _, e := range l.order {
		one := r.results[e]
		if one == nil || e.shown.State != model.Fresh {
			continue
		}
		notes, diagnostics := slices.Clip(one.notes), slices.Clip(one.diagnostics)
		for _, symbol := range missing[e.kernel.Name] {
			warning := audit.LinkWarning(l.ws, e.shown, symbol)
			diagnostics, unlinkable = append(diagnostics, warning), append(unlinkable, e.kernel.Name+": "+warning.Message)
		}
		switch {
		case one.load.Status == gpu.Loaded:
			notes = append(notes, "loads")
		case one.load.Status == gpu.Skipped:
			skipped = "load check skipped: " + one.load.Detail
			notes = append(notes, skipped)
		case one.load.OtherGPU && l.hasOtherTarget(e):
			notes = append(notes, "for another GPU")
		case one.load.Status == gpu.Failed:
			notes, unloadable = append(notes, "does not load"), append(unloadable, e.kernel.Name+" compiles, but does not load: "+one.load.Detail)
			diagnostics = append(diagnostics, model.Diagnostic{Severity: model.Error, Message: "the driver cannot load " + e.kernel.Name + ": " + one.load.Detail})
		}
		e.settled.shown.Notes, e.settled.shown.Diagnostics = notes, diagnostics
		if !slices.Equal(e.shown.Notes, notes) || !reflect.DeepEqual(e.shown.Diagnostics, diagnostics) {
			l.show(e, func(k *model.Kernel) { k.Notes, k.Diagnostics = notes, diagnostics })
		}
	}
	l.notify(linkTopic, firstOf(unlinkable), false)
	l.notify(loadTopic, cmp.Or(firstOf(unloadable), skipped), len(unloadable) > 0)
}

func (l *Loop) hasOtherTarget(e *entry) bool {
	return slices.ContainsFunc(l.order, func(other *entry) bool {
		return other.kernel.Source == e.kernel.Source && other.kernel.Arch != e.kernel.Arch
	})
}

func firstOf(messages []string) string {
	if len(messages) > 1 {
		return fmt.Sprintf("%s (and %d more)", messages[0], len(messages)-1)
	}
	return strings.Join(messages, "")
}
