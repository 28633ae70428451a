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
func (r *round) findByView(ctx context.Context, key cache.Key) *Result {
	candidates, _ := r.candidates(key)
	result := r.chooseByView(ctx, candidates, local)
	if result == nil && r.Shared != nil {
		entry, _ := r.Shared.Fetch(ctx, cache.Manifest, key)
		candidates, _ = decodeManifest(entry)
		result = r.chooseByView(ctx, candidates, foreign)
	}
	return result
}

func (r *round) chooseByView(ctx context.Context, candidates []candidate, stamps trust) *Result {
	look := r.Look()
	// One with the same layout has the very warnings that a compile would give.
	exact := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.Layout != r.view.Layout })
	if !r.ForBuild {
		exact = append(exact, candidates...)
	}
	for _, c := range exact {
		m := match{candidate: c, inside: look.compare(&section{}, c.Inside, r.Request, stamps), outside: look.compareOutside(c.Outside, r.Request, stamps)}
		if m.inside.err != nil || m.outside.err != nil || m.level() > record.Restamped {
			continue
		}
		if result, err := look.load(ctx, r.Request, c.Result, r.view); err == nil {
			r.tools, r.otherLayout = *m.record(), c.Layout != r.view.Layout
			return result
		}
	}
	return nil
}

// beyondView drops the inputs that the view's own record covers. An edit to those need not be a change of tools.
func (r *round) beyondView(inputs toolchain.Footprint) toolchain.Footprint {
	if r.proof == nil || !r.proof.holds() {
		return inputs
	}
	return inputs.Without(r.proof.covers).Without(r.view.IsDerived)
}

// describeTools makes the facts about what the compile's programs used, and checks that those held still.
func (r *round) describeTools() error {
	inputs := r.beyondView(r.observer.take())
	inputs.Tools = append(inputs.Tools, r.libraries...)
	sight := r.disk.Look()
	tools := sight.DescribeTools(inputs, r.Job.Command.Env, r.Places)
	r.tools, r.toolStir, r.unreadable = tools.Record, tools.Stirred(r.since, r.earlier, record.Reread), tools.Volatile
	// The same activity in two rounds means that the clocks are wrong.
	if r.toolStir != (record.Stir{}) && (r.previous == nil || r.previous.toolStir != r.toolStir) {
		r.moved = r.toolStir.Path
		sight.Settle()
		return errMoved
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
