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
func (a *attempt) findByTokens(ctx context.Context, key cache.Key) *Result {
	candidates, _ := a.candidates(key)
	result := a.chooseByTokens(ctx, candidates, local)
	if result == nil && a.Shared != nil {
		entry, _ := a.Shared.Fetch(ctx, cache.Manifest, key)
		candidates, _ = decodeManifest(entry)
		result = a.chooseByTokens(ctx, candidates, foreign)
	}
	return result
}

// chooseByTokens takes the first candidate whose tools are the same, and makes their facts the attempt's.
func (a *attempt) chooseByTokens(ctx context.Context, candidates []candidate, stamps stampSource) *Result {
	checker := a.NewChecker()
	// One with the same layout has the very warnings that a compile would give.
	ordered := lists.Keep(candidates, func(c candidate) bool { return c.Layout == a.pre.Layout })
	if !a.ForBuild {
		ordered = append(ordered, candidates...)
	}
	for _, c := range ordered {
		m := match{candidate: c, inside: checker.compare(&section{}, c.Inside, a.Request, stamps), outside: checker.compareOutside(c.Outside, a.Request, stamps)}
		if m.inside.err != nil || m.outside.err != nil || m.level() > record.Restamped {
			continue
		}
		if result, err := checker.load(ctx, a.Request, c, a.pre); err == nil {
			a.tools, a.otherLayout = *m.record(), c.Layout != a.pre.Layout
			return result
		}
	}
	return nil
}

// withoutSources drops the inputs that the preprocessed source's own record covers. An edit to those need not be a change of tools.
func (a *attempt) withoutSources(inputs toolchain.Inputs) toolchain.Inputs {
	if a.validation == nil || !a.validation.isValid() {
		return inputs
	}
	return inputs.Without(a.validation.covers).Without(a.pre.IsDerived)
}

// describeTools makes the facts about what the compile's programs used, and checks that those held still.
func (a *attempt) describeTools() error {
	inputs := a.withoutSources(a.accesses.take())
	inputs.Tools = append(inputs.Tools, a.libraries...)
	stats := a.disk.NewStatCache()
	tools := stats.DescribeTools(inputs, a.Job.Command.Env, a.Paths)
	a.tools, a.toolModification, a.unreadable = tools.Record, tools.ModifiedSince(a.since, a.earlier, record.Reread), tools.Volatile
	// The same activity in two attempts means that the clocks are wrong.
	if a.toolModification != (record.Modification{}) && (a.previous == nil || a.previous.toolModification != a.toolModification) {
		a.changedPath = a.toolModification.Path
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
