package why

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// slowCompile is the compile time from which a verdict that the history gives is not worth another compile for its details.
const slowCompile = 10 * time.Second

// buildPair is two builds of a kernel that differ in the edit and in nothing else.
// Paths in them are the user's, so neither can be compared with what a sandbox makes.
type buildPair struct {
	before, after *sandbox.Result
	slow          bool
}

// findPair returns nil unless the kernel is up to date, and its build from before the edit is at hand.
func (q *question) findPair(k *project.Kernel, built *workspace.Report) *buildPair {
	last := built.History.Last()
	if built.Result.Status != engine.Good || last == nil {
		return nil
	}
	before := q.buildBefore(k, built)
	if before == nil {
		return nil
	}
	// Bytes that kdev cannot read may differ from run to run, which only another compile shows.
	after, err := baseline.Stored(q.w, k, last)
	if err != nil || len(after.Code.Unread) > 0 {
		return nil
	}
	return &buildPair{before, after, last.Duration > slowCompile}
}

// buildBefore returns the build, of the history or of the mark in question, whose inputs differ from
// those of a result in the edit alone. It is nil if there is none.
func (q *question) buildBefore(k *project.Kernel, built *workspace.Report) *sandbox.Result {
	e, result := q.edit, built.Result
	if result.Record == nil || result.Incomplete || result.Unproven != "" || e.Before.Src == nil || e.After.Src == nil ||
		e.IsBinary || workspace.Producer(k) != gpubin.KnownCompiler || q.isData(k, built) {
		return nil
	}
	today, _ := q.w.History.Inputs(built.Inputs)
	if today.Sources[q.path].Sum != digest.Of(e.After.Src) {
		return nil
	}
	builds, was := slices.Clip(built.History.Builds), digest.Of(e.Before.Src)
	if marked, found := q.opts.Since.BuildOf(q.w, k); found {
		builds = append(builds, marked)
	}
	for _, build := range slices.Backward(builds) {
		inputs, _ := q.w.History.Inputs(build.Inputs)
		if inputs.Sources[q.path].Sum != was || !slices.Equal(inputs.Recipe, today.Recipe) || !q.differOnlyInEdit(inputs, result.Record) {
			continue
		}
		if before, err := baseline.Stored(q.w, k, &build); err == nil {
			return before
		}
	}
	return nil
}

// differOnlyInEdit reports whether all else that two compiles depended on was the same. An edited #include may bring in other files.
func (q *question) differOnlyInEdit(inputs history.Inputs, now *record.Record) bool {
	before, err := q.w.History.Record(inputs)
	if err != nil {
		return false
	}
	type subject struct {
		kind record.Kind
		path string
	}
	was, includes := map[subject][]*record.Fact{}, touchesInclude(q.edit)
	for fact := range before.Facts() {
		was[subject{fact.Kind, fact.Path}] = append(was[subject{fact.Kind, fact.Path}], fact)
	}
	for fact := range now.Facts() {
		old := was[subject{fact.Kind, fact.Path}]
		switch {
		case slices.ContainsFunc(old, func(f *record.Fact) bool { return f.Sum == fact.Sum && f.Value == fact.Value }):
		case includes && (old == nil || fact.Kind == record.Absent):
		case old != nil && fact.IsFile() && filesys.Real(fact.Path) == q.path:
		default:
			return false
		}
	}
	return true
}

func touchesInclude(e *syntax.Edit) bool {
	return slices.ContainsFunc(e.Hunks, func(h syntax.Hunk) bool {
		units := slices.Concat(e.Before.Units[h.Units.Start:h.Units.End], e.After.Units[h.Units.ReplStart:h.Units.ReplEnd])
		return slices.ContainsFunc(units, func(u syntax.Unit) bool { return u.Includes() })
	})
}

// fromPair gives the verdict on an edit that changed the machine code, and runs no compiler. It reports false for
// any other edit. complete says that no compile is to add to it.
func (x *experiment) fromPair(ctx context.Context) (r model.KernelVerdict, changed, complete bool) {
	deltas, alike := x.compareCode(ctx, x.pair.before, x.pair.after)
	if alike {
		return r, false, false
	}
	r = effective(x.kernel, deltas, x.pair.after.Code)
	moves := x.mayMoveLineNumbers()
	if moves {
		doubt := "the edit moves lines, so a function with `assert` or `__LINE__` may differ only in a line number"
		if x.noCompiles() {
			doubt += "; --all tells"
		}
		r.Evidence = append(r.Evidence, model.Evidence{Text: doubt})
	}
	for _, h := range x.edit.Hunks {
		region := x.edit.Region(h)
		region.Explanation = r.Explanation
		if len(x.edit.Hunks) > 1 {
			region.Explanation = unknown(model.AtChanged, "this region was not compiled alone; --all does that", "ask again with --all")
		}
		r.Regions = append(r.Regions, region)
	}
	return r, true, x.noCompiles() || len(x.edit.Hunks) == 1 && !moves
}

// noCompiles reports whether the history had both builds before the question, and another would take too long.
func (x *experiment) noCompiles() bool { return x.answerable() && x.pairs[x.kernel].slow }

// answerable reports whether the history had both builds before the question, so the user expects no compile.
func (x *experiment) answerable() bool { return x.pairs[x.kernel] != nil && !x.opts.All }

// mayMoveLineNumbers reports whether the edit moves a line that could put its number in device code.
// Where the user expects no compile, it goes by how names look; elsewhere any moved line counts.
func (x *experiment) mayMoveLineNumbers() bool {
	e := x.edit
	if !e.MovesLines() || len(e.Hunks) == 0 || !x.answerable() {
		return e.MovesLines()
	}
	t := e.After
	for i, token := range t.Tokens[:max(len(t.Tokens)-1, 0)] {
		name := token.Text()
		if token.Kind != cpp.Identifier || !strings.Contains(name, "LINE") && !t.Tokens[i+1].Is("(") {
			continue
		}
		onHost := x.hasHostCode() && t.UnitOf(i).Directive == "" && !slices.ContainsFunc(t.At(i).Holders(), func(d *syntax.Declaration) bool {
			return d.OnDevice || len(d.Lambdas) > 0 || d.HasMacro || d.IsConstexpr || !d.IsFunction && !d.IsClass
		})
		lower := strings.ToLower(name)
		if !onHost && (strings.Contains(name, "LINE") || name == "current" || len(name) > 1 && name == strings.ToUpper(name) ||
			slices.ContainsFunc([]string{"assert", "check", "log", "trace"}, func(part string) bool { return strings.Contains(lower, part) && lower != "logf" })) {
			return true
		}
	}
	return false
}

// answerEarly finds the pairs that the history already has. If they decide the verdict and slower work follows,
// it gives Options.Early the report so far.
func (q *question) answerEarly(ctx context.Context, kernels []*project.Kernel, shadowed []model.KernelVerdict) error {
	q.pairs = map[*project.Kernel]*buildPair{}
	checker, reports := q.w.Engine.NewChecker(), map[*project.Kernel]*workspace.Report{}
	for _, k := range kernels {
		reports[k] = q.w.Builder().Check(checker, k)
		if pair := q.findPair(k, reports[k]); pair != nil {
			q.pairs[k] = pair
		}
	}
	if q.opts.Early == nil || len(q.pairs) == 0 {
		return nil
	}
	early, complete, slow := &model.WhyReport{Subject: q.shown}, len(q.pairs) == len(kernels), false
	for _, k := range kernels {
		if reports[k].Result.Status == engine.Failed { // It may outrank all the others.
			return nil
		} else if q.pairs[k] == nil {
			continue
		}
		r, changed, done := q.newExperiment(k, reports[k]).fromPair(ctx)
		r.Name, complete, slow = k.Name, complete && done, slow || q.pairs[k].slow
		if changed {
			early.Kernels = append(early.Kernels, r)
		}
	}
	switch {
	case complete:
	case len(early.Kernels) > 0:
		for i := range early.Kernels {
			k := q.w.Kernel(early.Kernels[i].Name)
			q.w.Publisher(k, reports[k]).Publish(checker)
			if err := q.follow(ctx, k, reports[k], q.pairs[k].before.Code, &early.Kernels[i].Explanation); err != nil {
				return err
			}
		}
		early.Kernels = append(early.Kernels, shadowed...)
		q.conclude(early)
		q.addCaveats(ctx, early)
		q.opts.Early(early)
	case len(q.pairs) == len(kernels) && q.opts.SameCode != nil:
		q.opts.SameCode(slow)
	}
	return nil
}
