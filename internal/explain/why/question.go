package why

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	// detailBudget is how long further kernels and regions are judged once the verdict is certain.
	detailBudget = 20 * time.Second
	// verdictBudget is how long kernels are judged while it is not: "no effect" must hold for all.
	verdictBudget = 2 * time.Minute
	// maxRegionCompiles bounds the regions that are compiled one by one.
	maxRegionCompiles = 8
)

// question holds the state of one call of File, Line or Kernel.
type question struct {
	w       *workspace.Workspace // with a graph of its own
	opts    Options
	started time.Time
	path    string // real
	shown   string
	edit    *syntax.Edit // nil unless the question is about one
	// baselineSeen is when kdev first saw the edit's baseline; zero for git's.
	baselineSeen time.Time

	// isDerived says that the file is a copy or a generator's output, which the user did not ask about.
	isDerived bool
	// pairs holds the kernels for which the history had both builds when the question was asked.
	pairs map[*project.Kernel]*buildPair

	mu    *sync.Mutex // guards w.Graph once kernels are being judged, and texts
	texts map[string]*syntax.File
}

// newQuestion scans some kernels. Its graph has both the scan and what the compiler read, so it errs toward too many edges.
func newQuestion(w *workspace.Workspace, path string, opts Options) (*question, error) {
	own := *w
	q := &question{w: &own, opts: opts, started: time.Now(), path: filesys.Real(path), mu: &sync.Mutex{}, texts: map[string]*syntax.File{}}
	q.shown = w.Show(q.path)
	if filesys.IsFolder(q.path) {
		return nil, &workspace.NoMatchError{Message: q.shown + " is a folder; name a file in it"}
	}
	kernels := w.Project.Kernels
	if len(opts.Kernels) > 0 {
		kernels = nil
	}
	for _, name := range opts.Kernels {
		kernels = append(kernels, w.Kernel(name))
		if w.Kernel(name) == nil {
			return nil, w.Finder().NoMatch(w.Root, name)
		}
	}
	chosen := *w.Project
	chosen.Kernels = slices.Compact(slices.SortedFunc(slices.Values(kernels), func(a, b *project.Kernel) int { return cmp.Compare(a.Name, b.Name) }))
	own.Project = &chosen
	own.Graph = baseline.GraphOf(kernels)
	own.Finder().Correct()
	for _, k := range kernels {
		own.Graph.MarkStale(k.Name)
	}
	return q, nil
}

// about starts a question on another file, with the same kernels and graph.
func (q *question) about(path string) *question {
	path = filesys.Real(path)
	return &question{w: q.w, opts: q.opts, started: time.Now(), path: path, shown: q.w.Show(path), mu: q.mu, texts: q.texts}
}

// parse lexes a file once, however many kernels read it.
func (q *question) parse(path string, content []byte) *syntax.File {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t := q.texts[path]; t == nil || string(t.Src) != string(content) {
		q.texts[path] = syntax.Parse(path, content)
	}
	return q.texts[path]
}

func (q *question) scanned(k *project.Kernel) []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	read, _ := q.w.Graph.Files(k.Name)
	return read
}

// filesOf lists the paths that a kernel may read, by the scan and by the compiler's account.
func (q *question) filesOf(k *project.Kernel, built *workspace.Report) []string {
	files := slices.Concat(q.scanned(k), k.Job.OptionFiles)
	for _, path := range sandbox.Sources(built.Result) {
		files = append(files, path)
		if filesys.Within(path, q.w.Root) {
			files = append(files, filesys.Real(path))
		}
	}
	return lists.Distinct(files)
}

// outOfTime reports whether the question has run past a limit, which Options.All lifts.
func (q *question) outOfTime(limit time.Duration) bool {
	return !q.opts.All && time.Since(q.started) > limit
}

// sortByRelevance orders kernels so that those most likely to decide the verdict come first.
func (q *question) sortByRelevance(kernels []*project.Kernel) {
	stem := func(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
	var suspects Suspects
	if q.edit != nil && len(kernels) > 1 {
		suspects = suspectsOf(q.edit)
	}
	appear := map[string]bool{q.path: false}
	mentions := func(path string) bool {
		if _, known := appear[path]; !known {
			appear[path] = suspects.AppearIn(path)
		}
		return appear[path]
	}
	ranks, pins := map[*project.Kernel]int{}, q.w.Stored().Pins()
	for _, k := range kernels {
		switch {
		case stem(k.Job.Source) == stem(q.path) || slices.Contains(pins, k.Name):
		case mentions(k.Job.Source):
			ranks[k] = 1
		case slices.ContainsFunc(q.scanned(k), mentions):
			ranks[k] = 2
		default:
			ranks[k] = 3
		}
	}
	slices.SortStableFunc(kernels, func(a, b *project.Kernel) int { return ranks[a] - ranks[b] })
}

// eachKernel judges kernels side by side until the time is up, and lists the rest.
func (q *question) eachKernel(ctx context.Context, r *model.WhyReport, kernels []*project.Kernel, verdictOf func(context.Context, *project.Kernel) (model.KernelVerdict, error)) error {
	q.sortByRelevance(kernels)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(q.w.Slots())
	var mu sync.Mutex
	limit := verdictBudget
	for _, k := range kernels {
		group.Go(func() error {
			mu.Lock()
			late := len(r.Kernels) > 0 && q.outOfTime(limit)
			if late {
				r.NotJudged = append(r.NotJudged, k.Name)
			}
			mu.Unlock()
			if late || ctx.Err() != nil {
				return ctx.Err()
			}
			if q.opts.Progress != nil {
				q.opts.Progress(k.Name)
			}
			report, err := verdictOf(ctx, k)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				report.Explanation = unknown(model.AtCompiled, fmt.Sprintf("cannot judge %s: %s", k.Name, q.w.Explain(err)), "run `kdev build`, and then `kdev diff "+workspace.Quote(k.Name)+"`")
			}
			mu.Lock()
			defer mu.Unlock()
			report.Name = k.Name
			if conclusive(report.Explanation) {
				limit = detailBudget
			}
			r.Kernels = append(r.Kernels, report)
			return nil
		})
	}
	err := group.Wait()
	slices.Sort(r.NotJudged)
	return err
}

// conclusive reports whether a finding for one kernel stands, whatever the others do.
func conclusive(f model.Explanation) bool {
	return !f.SetAside && (f.Verdict.Rank() >= model.WhyEffective.Rank() || f.Verdict == model.WhyCommentOnly)
}

// check says where a kernel stands, and compiles nothing.
func (q *question) check(k *project.Kernel) *workspace.Report {
	return q.w.Builder().Check(q.w.Engine.NewChecker(), k)
}

// build brings a kernel up to date as `kdev build` would.
func (q *question) build(ctx context.Context, k *project.Kernel) (*workspace.Report, error) {
	built, err := q.w.Builder().Build(ctx, k, q.w.Request(k), q.scanned(k))
	if err == nil {
		q.w.Publisher(k, built).Publish(q.w.Engine.NewChecker())
	}
	return built, err
}
