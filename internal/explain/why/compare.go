package why

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// editVerdict gives the edit's verdict for one kernel. Machine code decides whether there was an
// effect; all else only says why there was none.
func (q *question) editVerdict(ctx context.Context, k *project.Kernel) (r model.KernelVerdict, err error) {
	built, err := q.build(ctx, k)
	if err != nil {
		return r, err
	}
	if built.Result.Status == engine.Missing {
		r.Explanation = unavailable(k, built)
		if len(q.edit.Hunks) == 0 && looksLikeSource(q.path) {
			r.Explanation = commentOnly(q.edit, q.shown)
		}
		return r, nil
	}
	pair := q.findPair(k, built)
	if pair != nil {
		x := q.newExperiment(k, built)
		x.pair = pair
		if r, changed, complete := x.fromPair(ctx); changed && complete {
			err = q.follow(ctx, k, built, pair.before.Code, &r.Explanation)
			return r, err
		}
	}
	x, err := q.open(ctx, k, built)
	if err != nil {
		return r, err
	}
	x.pair = pair
	r, earlier, err := x.compare(ctx)
	x.Close()
	if err == nil && r.Verdict == model.WhyEffective {
		err = q.follow(ctx, k, built, earlier, &r.Explanation)
	} else if err == nil && r.Verdict == model.WhyHostOnly {
		err = q.followHost(ctx, k, &r.Explanation)
	}
	return r, err
}

// bothSides returns the kernel's code before and after the edit: from the history, or else from the sandbox.
// after is nil if the kernel does not compile today.
func (x *experiment) bothSides(ctx context.Context) (before, after *sandbox.Result, err error) {
	if x.pair != nil {
		return x.pair.before, x.pair.after, nil
	}
	if x.built.Result.Status == engine.Failed {
		if before = x.buildBefore(x.kernel, x.built); before != nil {
			return before, nil, nil
		}
	}
	if before, err = x.compileWith(ctx, x.edit.Before.Src); err != nil || x.built.Result.Status == engine.Failed {
		return before, nil, err
	}
	after, err = x.compileToday(ctx)
	return before, after, err
}

// compare also returns the machine code of the baseline, if it has any.
func (x *experiment) compare(ctx context.Context) (r model.KernelVerdict, earlier *gpubin.Binary, err error) {
	e := x.edit
	if e.After.Src != nil && !reads(x.built.Result, x.path) && x.built.Result.Status == engine.Good {
		if f, found := x.shadow(x.kernel, x.scanned(x.kernel)); found {
			return model.KernelVerdict{Explanation: f}, nil, nil
		}
		r = x.explainAll(ctx)
		if e.Before.Src == nil { // Nobody knows which of its lines are new.
			r.Regions = nil
		}
		return r, nil, nil
	}
	before, after, err := x.bothSides(ctx)
	if err != nil {
		return r, nil, err
	}
	if x.built.Result.Status == engine.Failed {
		r.Explanation = x.broken(ctx, before)
		if !r.SetAside && !x.isData(x.kernel, x.built) {
			r.Regions = x.brokenRegions(r.Explanation)
		}
		return r, nil, nil
	}
	if before.Code == nil {
		return x.withOtherEdits(ctx, before, after)
	}
	deltas, alike := x.compareCode(ctx, before, after)
	switch plain := !e.IsBinary && !x.isData(x.kernel, x.built) && e.Before.Src != nil && e.After.Src != nil; {
	case !alike:
		r = effective(x.kernel, deltas, after.Code)
		if len(deltas) == 0 && len(after.Code.Unread) > 0 && x.nondeterministic(ctx, after) {
			return r, nil, fmt.Errorf("kdev cannot read what its command writes, and that differs from run to run")
		} else if plain && !after.Unobserved { // An unknown command may write beside its output, so today's content must be its last.
			err = x.attributeRegions(ctx, &r)
		}
		return r, before.Code, err
	case after.Unobserved && (!plain || len(e.Hunks) > 0 && !x.readsSandbox(ctx)):
		r.Explanation = unknown(model.AtPreprocessed, "the machine code of "+x.kernel.Name+" seems the same, but kdev cannot see which files its command reads",
			"compare two builds with `kdev diff "+workspace.Quote(x.kernel.Name)+"`")
	case plain:
		r = x.explainAll(ctx)
	default:
		r.Explanation = sameCode(x.kernel.Name + " was compiled with and without the change to " + x.shown + ", and gave the same machine code")
	}
	if !gpubin.Equal(before.Code, after.Code) {
		r.Evidence = append(r.Evidence, model.Evidence{Text: "the binary of " + x.kernel.Name + " changed, but only in code or data that no entry point uses"})
	}
	return r, nil, nil
}

// readsSandbox reports whether a command that kdev cannot see into reads the mirror's copy of the file.
func (x *experiment) readsSandbox(ctx context.Context) bool {
	broken, err := x.compileWith(ctx, []byte("#error kdev checks that this copy is read\n"))
	return err == nil && broken.Code == nil
}

// nondeterministic reports whether compiling the same sources again gives other bytes.
func (x *experiment) nondeterministic(ctx context.Context, first *sandbox.Result) bool {
	again, err := x.compileWith(ctx, x.edit.After.Src)
	return err != nil || !x.alike(ctx, first, again)
}

// withOtherEdits judges an edit without which the kernel does not compile: it mends an error, or goes with edits to other files.
func (x *experiment) withOtherEdits(ctx context.Context, before, after *sandbox.Result) (r model.KernelVerdict, earlier *gpubin.Binary, err error) {
	if x.edit.Before.Src == nil && filesys.Real(x.kernel.Job.Source) == x.path {
		r = effective(x.kernel, differing(nil, after.Code), after.Code)
		r.Summary = x.shown + " is a new kernel, so it " + describeEffect(r.Functions)
		return r, nil, nil
	}
	needed := model.Evidence{Text: "with only " + x.shown + " as it was, " + x.kernel.Name + " does not compile: " + before.Failure.String()}
	changes, since := x.lastGood(), "the last good build"
	if ref := x.opts.Since; ref != nil {
		b, err := ref.Of(ctx, x.w, x.kernel, slices.Collect(maps.Keys(x.Files)))
		if err != nil {
			return r, nil, err
		}
		changes, since = b.Changes, b.Name
	} else if changes == nil {
		changes, since = x.atHead(ctx), "git's HEAD"
		if len(changes) == 0 {
			changes = nil
		}
	}
	if changes != nil {
		if before, err = x.Compile(ctx, changes); err != nil {
			return r, nil, err
		}
	}
	if before.Code == nil {
		r = effective(x.kernel, differing(nil, after.Code), after.Code)
		r.Summary, r.Evidence = x.kernel.Name+" compiles only with this edit", append(r.Evidence, needed)
		return r, nil, nil
	}
	files := []string{x.shown}
	for path := range changes {
		files = lists.AppendNew(files, x.w.Show(path))
	}
	slices.Sort(files)
	subject := fmt.Sprintf("the edits to %s since %s", list(files), since)
	switch deltas, alike := x.compareCode(ctx, before, after); {
	case !alike:
		r = effective(x.kernel, deltas, after.Code)
		r.Summary = subject + " " + describeEffect(r.Functions)
	case len(changes) == 1 && changes[x.path] != nil && !bytes.Equal(changes[x.path], x.edit.After.Src):
		x.edit = syntax.NewEdit(syntax.Parse(x.path, changes[x.path]), x.edit.After)
		r.Explanation = x.explainAll(ctx).Explanation
		r.Evidence = append(r.Evidence, model.Evidence{Text: "the verdict is on " + subject})
	case len(changes) == 0:
		r.Explanation = sameCode("the edit mends " + x.kernel.Name + ", whose machine code is again that of its last good build")
		r.Fix = "nothing"
	default:
		r.Explanation = sameCode(subject + " give the same machine code")
	}
	r.Evidence = append(r.Evidence, needed)
	return r, before.Code, nil
}

// lastGood returns the changes that lead back to the latest good build from before the edit, or nil.
func (x *experiment) lastGood() sandbox.Changes {
	for _, build := range slices.Backward(x.built.History.Builds) {
		b := baseline.OfBuild(x.w, x.kernel, &build)
		// One with today's content is older than the edit only if the edit undid another.
		if !b.Partial && (x.sumIn(build).IsZero() || b.Changes[x.path] != nil || build.Time.Before(x.baselineSeen)) {
			return b.Changes
		}
	}
	return nil
}

// atHead returns the changes that take the kernel's files back to git's HEAD.
func (x *experiment) atHead(ctx context.Context) sandbox.Changes {
	return baseline.OfCommit(ctx, baseline.Head, slices.Collect(maps.Keys(x.Files))).Changes
}
