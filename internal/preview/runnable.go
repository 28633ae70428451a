package preview

import (
	"context"
	"errors"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/model"
)

// Runnable is a preview that a program may run until the full compile ends.
type Runnable struct {
	// Binary has the functions that were asked for.
	Binary []byte
	// Since is the build whose host side still holds.
	Since *history.Build
}

// Runnable previews those of the functions in req.First that the edits since the last build reach, or that are among also.
// It returns nil unless there are some, each passes its trial, the edits are inside the bodies of device functions, and they
// bring no new declaration into the slice.
func (p *Previews) Runnable(ctx context.Context, req Request, also []string) (found *Runnable) {
	p.with(req, func(r *run) error {
		reached, err := r.compare(ctx)
		if err != nil {
			return err
		}
		batch := withSymbols(reached, req.First)
		if len(batch) == 0 || !r.edit.IsDeviceOnly() || r.steps.Targets > 1 {
			return errors.New("the edit is not one of launched device code alone, for one target")
		}
		for _, f := range r.last.Functions {
			if slices.Contains(also, f.Symbol) && !slices.ContainsFunc(batch, func(g model.Function) bool { return g.Symbol == f.Symbol }) {
				batch = append(batch, f)
			}
		}
		instances := instancesOf(batch)
		if len(batch) > maxBatch || r.edit.AddsDeclarations(instances) {
			return errors.New("the edit reaches too many functions, or brings in new declarations")
		}
		trial, code, err := r.compileBoth(ctx, instances)
		if err != nil {
			return err
		}
		if len(trial.Functions) != len(batch) || len(code.Functions) != len(batch) ||
			slices.ContainsFunc(trial.Functions, func(f model.Function) bool { return !r.isInLastBuild(f) }) {
			return errors.New("the slice failed its trial")
		}
		found = &Runnable{code.data, r.build}
		return nil
	})
	return found
}
