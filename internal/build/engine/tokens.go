package engine

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// What the steps after preprocessing read is known only once they have run. So a preprocessed source's key names
// a manifest too, whose candidates each hold the facts about one compile's tools, and its result.

// findByTokens returns a result that an earlier compile made of the same preprocessed source, with tools that are still the same.
func (r *attempt) findByTokens(ctx context.Context, key cache.Key) *Result {
	candidates, _ := r.candidates(key)
	result := r.chooseByTokens(ctx, candidates, local)
	if result == nil && r.Shared != nil {
		entry, _ := r.Shared.Fetch(ctx, cache.Manifest, key)
		candidates, _ = decodeManifest(entry)
		result = r.chooseByTokens(ctx, candidates, foreign)
	}
	return result
}

func (r *attempt) chooseByTokens(ctx context.Context, candidates []candidate, stamps stampSource) *Result {
	checker := r.NewChecker()
	// One with the same layout has the very warnings that a compile would give.
	exact := lists.Keep(candidates, func(c candidate) bool { return c.Layout == r.pre.Layout })
	if !r.ForBuild {
		exact = append(exact, candidates...)
	}
	for _, c := range exact {
		m := match{candidate: c, inside: checker.compare(&section{}, c.Inside, r.Request, stamps), outside: checker.compareOutside(c.Outside, r.Request, stamps)}
		if m.inside.err != nil || m.outside.err != nil || m.level() > record.Restamped {
			continue
		}
		if result, err := checker.load(ctx, r.Request, c, r.pre); err == nil {
			r.tools, r.otherLayout = *m.record(), c.Layout != r.pre.Layout
			return result
		}
	}
	return nil
}

// withoutSources drops the inputs that the preprocessed source's own record covers. An edit to those need not be a change of tools.
func (r *attempt) withoutSources(inputs toolchain.Inputs) toolchain.Inputs {
	if r.validation == nil || !r.validation.isValid() {
		return inputs
	}
	return inputs.Without(r.validation.covers).Without(r.pre.IsDerived)
}

// describeTools makes the facts about what the compile's programs used, and checks that those held still.
func (r *attempt) describeTools() error {
	inputs := r.withoutSources(r.accesses.take())
	inputs.Tools = append(inputs.Tools, r.libraries...)
	stats := r.disk.NewStatCache()
	tools := stats.DescribeTools(inputs, r.Job.Command.Env, r.Paths)
	r.tools, r.toolModification, r.unreadable = tools.Record, tools.ModifiedSince(r.since, r.earlier, record.Reread), tools.Volatile
	// The same activity in two attempts means that the clocks are wrong.
	if r.toolModification != (record.Modification{}) && (r.previous == nil || r.previous.toolModification != r.toolModification) {
		r.changedPath = r.toolModification.Path
		stats.WaitForClockTick()
		return errInputsChanged
	}
	return nil
}

// listByTokens lets a later look at the same preprocessed source find a stored result.
func (e *Engine) listByTokens(s *stored) error {
	if s.Listed == nil || slices.ContainsFunc(s.Listed.blobs(), e.lacksBlob) {
		return nil
	}
	return e.putFirst(s.TokensKey, *s.Listed)
}
