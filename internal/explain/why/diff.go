package why

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// side is one of the two builds of a diff. The zero value is no build.
type side struct {
	code     *gpubin.Binary
	artifact string
}

// Diff brings a kernel up to date, and compares the machine code of two of its builds.
// A kernel with only one is compared with git's HEAD.
func Diff(ctx context.Context, w *workspace.Workspace, kernel string, opts DiffOptions) (*model.BuildDiff, error) {
	q, k, built, err := buildKernel(ctx, w, kernel)
	if err != nil {
		return nil, err
	}
	d := &model.BuildDiff{Kernel: kernel}
	builds := built.History.Builds
	if built.Result.Status != engine.Good {
		trouble := fmt.Sprintf("%s cannot be built now: %s", kernel, firstError(built))
		d.Notes = []string{trouble}
		if len(builds) == 0 {
			return nil, errors.New(trouble)
		}
	}
	for _, b := range builds {
		d.Builds = append(d.Builds, b.Shown())
	}
	to, err := choose(builds, opts.To, len(builds)-1)
	if err != nil {
		return nil, err
	}
	from, err := choose(builds, opts.From, to-1)
	if err != nil {
		return nil, err
	}
	var before, after side
	if after, err = stored(w, k, &builds[to]); err != nil {
		return nil, err
	}
	d.To = d.Builds[to]
	if from >= 0 {
		d.From = &d.Builds[from]
		before, err = stored(w, k, &builds[from])
	} else if len(builds) == 1 && built.Result.Status == engine.Good {
		before, after, err = q.sinceHead(ctx, k, built, d, after)
	}
	if err != nil {
		return nil, err
	}
	if gpubin.Equal(before.code, after.code) && opts.From == 0 {
		suggestBuild(d, w, k, builds[:to], after.code)
	}
	return d, fillDiff(ctx, d, k, before, after, opts)
}

// choose returns the index of the build with a number, or otherwise for 0.
func choose(builds []history.Build, number, otherwise int) (int, error) {
	if number == 0 {
		return otherwise, nil
	}
	if i := slices.IndexFunc(builds, func(b history.Build) bool { return b.Number == number }); i >= 0 {
		return i, nil
	}
	return 0, &workspace.NoMatchError{Message: fmt.Sprintf("there is no build %d; kdev has builds %d to %d of this kernel", number, builds[0].Number, builds[len(builds)-1].Number)}
}

func stored(w *workspace.Workspace, k *project.Kernel, b *history.Build) (side, error) {
	path := w.Store.Path(b.Artifact)
	if _, err := os.Stat(path); err != nil {
		return side{}, fmt.Errorf("build %d is no longer in the cache; choose a later one", b.Number)
	}
	code, err := w.Code(k, b)
	return side{code, path}, err
}

// sinceHead compiles the kernel as git's HEAD has it. Both sides come from the mirror, so that paths in them agree.
func (q *question) sinceHead(ctx context.Context, k *project.Kernel, built *workspace.Report, d *model.BuildDiff, now side) (before, after side, err error) {
	x, err := q.open(ctx, k, built)
	if err != nil {
		return before, now, err
	}
	defer x.Close()
	changes := x.atHead(ctx)
	if content, _ := baseline.FileAt(ctx, baseline.Head, q.path); content == nil && len(changes) == 0 {
		return before, now, nil
	}
	was, err := x.Compile(ctx, changes)
	if err != nil {
		return before, now, err
	}
	is, err := x.Compile(ctx, nil)
	if err != nil || was.Code == nil || is.Code == nil {
		d.Notes = append(d.Notes, "git's HEAD does not compile: "+was.Failure.String())
		return before, now, err
	}
	d.From = &model.Build{Reason: "git's HEAD"}
	return side{was.Code, was.Artifact}, side{is.Code, is.Artifact}, nil
}

// suggestBuild names the latest build whose code differs, for a diff that is empty.
func suggestBuild(d *model.BuildDiff, w *workspace.Workspace, k *project.Kernel, earlier []history.Build, now *gpubin.Binary) {
	for _, b := range slices.Backward(earlier) {
		if code, err := w.Code(k, &b); err == nil && !gpubin.Equal(code, now) {
			d.Notes = append(d.Notes, fmt.Sprintf("build %d is the latest with other machine code", b.Number))
			return
		}
	}
}

func fillDiff(ctx context.Context, d *model.BuildDiff, k *project.Kernel, before, after side, opts DiffOptions) error {
	d.Functions, d.Listings = append([]model.Delta{}, differing(before.code, after.code)...), []model.FunctionDiff{}
	switch note := gpubin.UnreadNote(after.code, before.code); {
	case gpubin.Equal(before.code, after.code):
		d.Summary = "the machine code is the same"
		if !opts.Stat {
			return nil
		}
	case len(d.Functions) > 0:
		d.Summary = gpubin.Summarize(d.Functions)
	case note != "":
		d.Summary = "the output changed; " + note
	default:
		d.Summary = "no entry point changed"
	}
	options := sandbox.ListingOptions(k)
	options.Fallbacks = slices.ContainsFunc(d.Functions, func(f model.Delta) bool { return strings.HasPrefix(f.Arch, "compute_") })
	var listings [2][]gpubin.Listing
	for i, s := range []side{before, after} {
		if s.artifact == "" {
			continue
		}
		var err error
		listings[i], err = gpubin.Disassemble(ctx, s.artifact, options)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && !errors.Is(err, gpubin.ErrNoDeviceCode) {
			d.Notes, listings = append(d.Notes, "no listing: "+err.Error()), [2][]gpubin.Listing{}
			break
		}
	}
	if opts.Stat {
		d.Stat = statsOf(gpubin.Compare(before.code, after.code), listings, opts.Function)
	} else {
		d.Listings = append(d.Listings, slices.DeleteFunc(gpubin.Diff(listings[0], listings[1]), func(l model.FunctionDiff) bool {
			return !named(opts.Function, l.Name, l.Symbol, l.Was)
		})...)
	}
	if opts.Function != "" && len(d.Listings)+len(d.Stat) == 0 {
		d.Notes = append(d.Notes, "no function that differs has "+opts.Function+" in its name")
	}
	return nil
}
