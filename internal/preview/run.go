package preview

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/slice"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// run is the work on one save of one kernel.
type run struct {
	Request
	*source

	build         *history.Build // the last
	last          *gpubin.Binary // its code
	before, after *slice.Unit
	edit          *slice.Edit
}

const (
	// maxBatch is how many functions share a slice. One takes a tenth of a second or more.
	maxBatch = 8
	// maxSingles is how many of a large set are tried one by one, until one is trusted and has changed.
	maxSingles = 6
)

// compare reads the edits since the last build, and returns those of its functions that they reach.
func (r *run) compare(ctx context.Context) (reached []model.Function, err error) {
	r.build = r.Workspace.History.Kernel(r.Kernel.Name).Last()
	if r.last, err = r.Workspace.Results().Code(r.Kernel, r.build); r.last == nil {
		return nil, errors.Join(errors.New("there is no last build"), err)
	}
	if r.before, r.after, err = r.versions(ctx, r.build); err != nil {
		return nil, err
	}
	r.edit = slice.Compare(r.before, r.after)
	functions := slices.CompactFunc(slices.Clone(r.last.Functions), func(a, b model.Function) bool { return a.Symbol == b.Symbol })
	for _, i := range r.edit.Reaches(instancesOf(functions)) {
		reached = append(reached, functions[i])
	}
	return reached, nil
}

func (r *run) preview(ctx context.Context) (*model.EarlyNews, error) {
	reached, err := r.compare(ctx)
	if err != nil {
		return nil, err
	}
	// Each target has a text of its own, and only the first was read.
	if r.edit.IsHostOnly() && r.steps.Targets == 1 {
		return &model.EarlyNews{From: model.HostOnly}, nil
	}
	named := reached
	if slices.ContainsFunc(reached, isTemplate) && !r.edit.KeepsInstances() {
		named = lists.Without(reached, isTemplate)
	}
	slog.Debug("preview", "kernel", r.Kernel.Name, "reached", len(reached), "certain to exist", len(named))
	if len(named) == 0 {
		return r.ofNewCode(ctx), nil
	}
	news := r.ofFunctions(ctx, named)
	if news != nil && news.Diagnostics == nil {
		news.Unseen = len(reached) - len(news.Functions)
	}
	return news, nil
}

func isTemplate(f model.Function) bool { return slice.Instance(f.Name).IsTemplate() }

func instancesOf(functions []model.Function) []slice.Instance {
	return lists.Map(functions, func(f model.Function) slice.Instance { return slice.Instance(f.Name) })
}

func withSymbols(functions []model.Function, symbols []string) []model.Function {
	return lists.Keep(functions, func(f model.Function) bool { return slices.Contains(symbols, f.Symbol) })
}

// batches divides the functions that an edit reaches into slices, the most urgent first. It may leave some out.
func batches(functions []model.Function, first []string) (all [][]model.Function) {
	if len(functions) <= maxBatch {
		return slices.Collect(slices.Chunk(functions, maxBatch))
	}
	urgent := withSymbols(functions, first)
	if len(urgent) > 0 {
		all = append(all, lists.First(urgent, maxBatch))
	}
	// Neighbours are mostly instances of one template, which fail their trials together.
	for i := range maxSingles {
		at := i * len(functions) / maxSingles
		all = append(all, functions[at:at+1])
	}
	return all
}

// ofFunctions returns the first news that the slices of some functions give, or nil.
func (r *run) ofFunctions(ctx context.Context, functions []model.Function) *model.EarlyNews {
	for _, batch := range batches(functions, r.First) {
		trial, code, err := r.compileBoth(ctx, instancesOf(batch))
		if trial == nil {
			slog.Debug("the slice of the last build gave no code", "function", batch[0].Name, "error", err)
			continue
		} else if err != nil {
			return r.ofError(err)
		}
		deltas := slices.DeleteFunc(gpubin.Compare(trial.Binary, code.Binary), func(d model.Delta) bool {
			// Only the host's code can tell which functions exist.
			return d.Change == model.Added || d.Change == model.Removed || !r.isInLastBuild(*d.Before) ||
				!slices.ContainsFunc(batch, func(f model.Function) bool { return f.Symbol == d.Before.Symbol })
		})
		if len(model.Differing(deltas)) > 0 {
			return &model.EarlyNews{From: model.Preview, Functions: deltas}
		}
	}
	return nil
}

// errSlow is for a slice that does most of the compile's work, and would only take a core from it.
var errSlow = errors.New("the slice takes too long")

// compileBoth compiles the slice of some entry points as it was and as it is. If trial is nil, the error is its own.
func (r *run) compileBoth(ctx context.Context, instances []slice.Instance) (trial, code *compiled, err error) {
	if slices.ContainsFunc(instances, func(in slice.Instance) bool { return r.slow[in] }) {
		return nil, nil, errSlow
	}
	ctx, cancel := context.WithTimeoutCause(ctx, max(r.patience, r.build.Duration/3), errSlow)
	defer cancel()
	oldText, newText := r.before.Of(instances), r.after.Of(instances)
	var trialErr error
	var both sync.WaitGroup
	both.Go(func() { trial, trialErr = r.compile(ctx, oldText) })
	code, err = r.compile(ctx, newText)
	both.Wait()
	if errors.Is(context.Cause(ctx), errSlow) {
		for _, in := range instances {
			r.slow[in] = true
		}
		return nil, nil, errSlow
	}
	return trial, code, cmp.Or(trialErr, err)
}

// isInLastBuild is the trial of a function from a slice of the last build's source.
func (r *run) isInLastBuild(f model.Function) bool {
	return slices.ContainsFunc(r.last.Functions, func(real model.Function) bool {
		return real.Symbol == f.Symbol && real.Arch == f.Arch && real.Hash == f.Hash
	})
}

// ofError returns the errors of a slice, if the first is in an edited declaration. One elsewhere may be the slice's own fault.
func (r *run) ofError(err error) *model.EarlyNews {
	failed, ok := errors.AsType[*stepError](err)
	if !ok {
		return nil
	}
	first := model.FirstError(r.Workspace.Results().Diagnostics(r.Kernel, failed.log))
	if first == nil || !r.edit.Covers(r.isFile(r.Workspace.Abs(first.File)), first.Line) {
		slog.Debug("the slice fails outside the edit", "kernel", r.Kernel.Name, "error", err)
		return nil
	}
	return &model.EarlyNews{From: model.Preview, Diagnostics: []model.Diagnostic{*first}}
}

// ofNewCode returns the errors of edited device code that no function of the last build reaches.
func (r *run) ofNewCode(ctx context.Context) *model.EarlyNews {
	text := r.edit.NewCode()
	if text == "" {
		return nil
	}
	_, err := r.compile(ctx, text)
	return r.ofError(err)
}
