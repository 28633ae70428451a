package engine

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// What the steps after preprocessing read is known only once they have run. So a view's key names
// a manifest too, whose candidates each hold the facts about one compile's tools, and its result.

// findByView returns a result that an earlier compile made of the same view, with tools that are still the same.
func (r *attempt) findByView(ctx context.Context, key cache.Key) *Result {
	candidates, _ := r.candidates(key)
	result := r.chooseByView(ctx, candidates, local)
	if result == nil && r.Shared != nil {
		entry, _ := r.Shared.Fetch(ctx, cache.Manifest, key)
		candidates, _ = decodeManifest(entry)
		result = r.chooseByView(ctx, candidates, foreign)
	}
	return result
}

func (r *attempt) chooseByView(ctx context.Context, candidates []candidate, stamps stampSource) *Result {
	checker := r.NewChecker()
	// One with the same layout has the very warnings that a compile would give.
	exact := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.Layout != r.view.Layout })
	if !r.ForBuild {
		exact = append(exact, candidates...)
	}
	for _, c := range exact {
		m := match{candidate: c, inside: checker.compare(&section{}, c.Inside, r.Request, stamps), outside: checker.compareOutside(c.Outside, r.Request, stamps)}
		if m.inside.err != nil || m.outside.err != nil || m.level() > record.Restamped {
			continue
		}
		if result, err := checker.load(ctx, r.Request, c.Result, r.view); err == nil {
			r.tools, r.otherLayout = *m.record(), c.Layout != r.view.Layout
			return result
		}
	}
	return nil
}

// beyondView drops the inputs that the view's own record covers. An edit to those need not be a change of tools.
func (r *attempt) beyondView(inputs toolchain.Inputs) toolchain.Inputs {
	if r.validation == nil || !r.validation.holds() {
		return inputs
	}
	return inputs.Without(r.validation.covers).Without(r.view.IsDerived)
}

// describeTools makes the facts about what the compile's programs used, and checks that those held still.
func (r *attempt) describeTools() error {
	inputs := r.beyondView(r.accesses.take())
	inputs.Tools = append(inputs.Tools, r.libraries...)
	stats := r.disk.NewStatCache()
	tools := stats.DescribeTools(inputs, r.Job.Command.Env, r.Paths)
	r.tools, r.toolModification, r.unreadable = tools.Record, tools.ModifiedSince(r.since, r.earlier, record.Reread), tools.Volatile
	// The same activity in two rounds means that the clocks are wrong.
	if r.toolModification != (record.Modification{}) && (r.previous == nil || r.previous.toolModification != r.toolModification) {
		r.changedPath = r.toolModification.Path
		stats.WaitForClockTick()
		return errInputsChanged
	}
	return nil
}

// listByView lets a later look at the same view find a stored result.
func (e *Engine) listByView(s *stored) error {
	if s.Listed == nil || slices.ContainsFunc(s.Listed.blobs(), e.lacks) {
		return nil
	}
	return e.promote(s.View, *s.Listed)
}
