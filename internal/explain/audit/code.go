package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// byCode assesses the kernels whose builds, old or new, the file's code matches.
// It tries the history first, which costs nothing, and compiles only for what that leaves open.
func (a *auditor) byCode(ctx context.Context, t *target, kernels []*kernelHistory) map[*kernelHistory]*assessment {
	assessments := map[*kernelHistory]*assessment{}
	if t.code == nil {
		return assessments
	}
	c := newComparison(t.code)
	kernels = lists.Keep(kernels, func(k *kernelHistory) bool { return k.lastCode() != nil })
	for _, k := range kernels {
		c.addToday(k.lastCode())
	}
	isOpen := func(k *kernelHistory) bool { return assessments[k] == nil && !t.explained(k, assessments) }
	isFresh := func(k *kernelHistory) bool { return k.fresh }
	for _, k := range lists.Keep(kernels, isFresh) {
		// A cache has its own flags, so a change of ours says nothing of it.
		past := lists.Keep(k.builds(), func(v *version) bool { return t.cache == nil || v.SameCommand })
		past = append(past, &version{Baseline: baseline.Baseline{Name: "the build before it"}, code: k.earlier})
		if r := c.assess(k, k.lastCode(), past, func(v *version) *gpubin.Binary { return v.code }); r != nil {
			assessments[k] = r
		}
	}
	for _, guess := range []commandGuess{ownCommand, cacheCommand} {
		undecided := lists.Keep(kernels, isOpen)
		if !a.compile || !slices.ContainsFunc(undecided, isFresh) {
			break
		}
		jobs := map[*kernelHistory]*toolchain.Job{}
		for _, k := range undecided {
			job := guess(k, t)
			if now := k.codeOf(ctx, job, nil); now != nil {
				c.addToday(now)
				jobs[k] = job
			}
		}
		for _, k := range undecided {
			if job := jobs[k]; job != nil && k.fresh && isOpen(k) {
				if r := c.recompile(ctx, t, k, job); r != nil {
					assessments[k] = r
				}
			}
		}
	}
	for _, k := range lists.Keep(kernels, isOpen) {
		if k.fresh && c.fit(k.lastCode()).agrees() {
			assessments[k] = &assessment{verdict: model.AuditCurrent, basis: model.ByCode, detail: "the functions that it has match the current build", matched: k.lastCode()}
		}
	}
	for k, r := range assessments {
		if doubt := a.uncompared(c, t, k, r.matched); doubt != nil {
			assessments[k] = doubt
		}
	}
	return assessments
}

// uncompared doubts a file that matched a build, but has the kernel's code for more targets, or lacks some of its
// functions: an edit since the file was written may have changed only those.
func (a *auditor) uncompared(c *comparison, t *target, k *kernelHistory, matched *gpubin.Binary) *assessment {
	if matched == nil {
		return nil
	}
	symbols := map[string]bool{}
	for _, f := range slices.Concat(matched.Functions, t.code.Unread) {
		symbols[f.Symbol] = true
	}
	targets := t.code.TargetsBeyond(matched, func(f model.Function) bool { return symbols[f.Symbol] && f.Arch != "" })
	gap := "kdev has no build to compare with its code for " + strings.Join(targets, ", ")
	if missing := c.fit(matched).missing; missing > 0 {
		gap = "it lacks " + model.Plural(missing, "function") + " of the current build"
	} else if len(targets) == 0 {
		return nil
	}
	for _, path := range k.files() {
		if a.tokensEdited(path, t) {
			return suspicion(fmt.Sprintf("possibly old: %s was edited after it, and %s; the rest matches", a.w.Show(path), gap))
		}
	}
	return nil
}

// recompile compares the file with what a job gives for today's sources, and for earlier ones.
func (c *comparison) recompile(ctx context.Context, t *target, k *kernelHistory, job *toolchain.Job) *assessment {
	now := k.codeOf(ctx, job, nil)
	if c.fit(now) == (fit{}) && len(t.code.Functions) > 0 {
		return nil
	}
	var past []*version
	if !c.fit(now).whole() {
		past = append(k.likelyBuilds(t), k.committed(ctx)...)
	}
	r := c.assess(k, now, past, func(v *version) *gpubin.Binary { return k.codeOf(ctx, job, v) })
	if r != nil && job != k.Job {
		how := "for " + k.archOf(t)
		if t.cache != nil && t.cache.Flags != nil {
			how = "as " + t.cache.Name + " does"
		}
		r.detail += " (compiled " + how + ")"
	}
	return r
}

// maxRecompiles bounds the builds of the history that are compiled again under another command.
const maxRecompiles = 3

// likelyBuilds returns the builds with other code that the file most likely stems from.
func (k *kernelHistory) likelyBuilds(t *target) (likely []*version) {
	seen := map[digest.Sum]bool{k.lastCode().Hash: true}
	for _, v := range append([]*version{k.buildAt(t.modified)}, k.builds()...) {
		if v != nil && v.code != nil && len(v.Changes) > 0 && !seen[v.code.Hash] && len(likely) < maxRecompiles {
			seen[v.code.Hash], likely = true, append(likely, v)
		}
	}
	return likely
}

// assess returns nil if the file matches neither a past version nor all of now.
func (c *comparison) assess(k *kernelHistory, now *gpubin.Binary, past []*version, codeOf func(*version) *gpubin.Binary) *assessment {
	for _, v := range past {
		if function, is := c.outdated(codeOf(v), now); is {
			detail := fmt.Sprintf("it lacks %s: %s was compiled from %s", k.lacks(v), cmp.Or(function, "its code"), v.Describe())
			return &assessment{verdict: model.AuditStale, basis: model.ByCode, detail: detail, lacks: v.Changes}
		}
	}
	if c.fit(now).whole() || gpubin.Equal(c.file, now) {
		return &assessment{verdict: model.AuditCurrent, basis: model.ByCode, detail: "its code matches the current sources", matched: now}
	}
	return nil
}
