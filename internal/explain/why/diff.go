package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Diff brings a kernel up to date, and compares the machine code of two of its builds.
// Without a baseline, a kernel with only one is compared with git's HEAD.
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
	to := built.History.Last()
	if opts.To != 0 {
		if to, err = baseline.Numbered(builds, opts.To); err != nil {
			return nil, err
		}
	}
	earlier := lists.Without(builds, func(b history.Build) bool { return b.Number >= to.Number })
	d.To = to.Shown()
	after, err := baseline.Stored(w, k, to)
	if err != nil {
		return nil, err
	}
	before, notes := &sandbox.Result{}, len(d.Notes)
	switch isCurrent := built.Result.Status == engine.Good && to == built.History.Last(); {
	case opts.Since != nil:
		before, after, err = q.since(ctx, opts.Since, k, built, d, after, isCurrent)
		if err == nil && before.Code == nil && len(d.Notes) > notes {
			err = errors.New(d.Notes[len(d.Notes)-1])
		} else if d.From != nil && d.From.Number == 0 {
			d.Notes = append(d.Notes, "the sources of "+d.Since+" were compiled with today's command, so a change of flags does not show")
		}
	case opts.From != 0 || len(earlier) > 0:
		var from *history.Build
		if opts.From == 0 {
			from = &earlier[len(earlier)-1]
		} else if from, err = baseline.Numbered(builds, opts.From); err != nil {
			return nil, err
		}
		d.From = new(from.Shown())
		before, err = baseline.Stored(w, k, from)
	case len(builds) == 1 && isCurrent:
		before, after, err = q.since(ctx, baseline.HeadRef(), k, built, d, after, true)
	}
	if err != nil {
		return nil, err
	}
	if gpubin.Equal(before.Code, after.Code) && opts.From == 0 && opts.Since == nil {
		suggestBuild(d, w, k, earlier, after.Code)
	}
	return d, fillDiff(ctx, d, k, before, after, opts)
}

// DiffStored compares two builds that the cache or a mark still has. It compiles nothing.
func DiffStored(ctx context.Context, w *workspace.Workspace, k *project.Kernel, from, to *history.Build) (*model.BuildDiff, error) {
	before, errBefore := baseline.Stored(w, k, from)
	after, errAfter := baseline.Stored(w, k, to)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	d := &model.BuildDiff{Kernel: k.Name, From: new(from.Shown()), To: to.Shown()}
	return d, fillDiff(ctx, d, k, before, after, DiffOptions{})
}

// since returns a kernel's code at a baseline, which has no Code if the kernel was not there or did not compile, and the
// code to compare that with. That is stored, unless a sandbox made the first: paths in the two must agree.
func (q *question) since(ctx context.Context, ref *baseline.Ref, k *project.Kernel, built *workspace.Report, d *model.BuildDiff, stored *sandbox.Result, isCurrent bool) (before, after *sandbox.Result, err error) {
	files := q.filesOf(k, built)
	b, err := ref.Of(ctx, q.w, k, files)
	if err != nil {
		return nil, nil, err
	}
	if b.Partial && b.Build == nil {
		return nil, nil, fmt.Errorf("kdev has lost sources of %s", b.Name)
	}
	if b.Build == nil && len(b.Changes) == 0 && k.Bundle == nil {
		if source, _, err := ref.File(ctx, q.w, filesys.Real(k.Job.Source)); source == nil {
			return &sandbox.Result{}, stored, err
		}
	}
	if before, err = b.Compiled(ctx, q.w, k, files); err != nil {
		return nil, nil, err
	} else if before.Code == nil {
		d.Notes = append(d.Notes, b.Name+" does not compile: "+before.Failure.String())
		return before, stored, nil
	}
	if ref.From != model.FromBuild {
		d.Since = b.Name
	}
	if b.Build != nil {
		d.From = new(b.Build.Shown())
		return before, stored, nil
	}
	d.From = &model.Build{Reason: b.Name}
	if isCurrent {
		if after, err = (baseline.Baseline{}).Compiled(ctx, q.w, k, files); err != nil || after.Code != nil {
			return before, after, err
		}
	}
	return before, stored, nil
}

// suggestBuild names the latest build whose code differs, for a diff that is empty.
func suggestBuild(d *model.BuildDiff, w *workspace.Workspace, k *project.Kernel, earlier []history.Build, now *gpubin.Binary) {
	for _, b := range slices.Backward(earlier) {
		if code, err := w.Results().Code(k, &b); err == nil && !gpubin.Equal(code, now) {
			d.Notes = append(d.Notes, fmt.Sprintf("build %d is the latest with other machine code", b.Number))
			return
		}
	}
}

func fillDiff(ctx context.Context, d *model.BuildDiff, k *project.Kernel, before, after *sandbox.Result, opts DiffOptions) error {
	d.Functions, d.Listings = append([]model.Delta{}, differing(before.Code, after.Code)...), []model.FunctionDiff{}
	switch note := gpubin.UnreadNote(after.Code, before.Code); {
	case gpubin.Equal(before.Code, after.Code):
		d.Summary = "the machine code is the same"
		if !opts.Stat && opts.Level == "" {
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
	for i, s := range []*sandbox.Result{before, after} {
		if s.Artifact == "" {
			continue
		}
		var err error
		if opts.Level == "" {
			listings[i], err = gpubin.Disassemble(ctx, s.Artifact, options)
		} else if listings[i], err = gpubin.Level(s.Artifact, opts.Level); err != nil {
			return fmt.Errorf("%s has no level %s: %w", k.Name, opts.Level, err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && !errors.Is(err, gpubin.ErrNoDeviceCode) {
			d.Notes, listings = append(d.Notes, "no listing: "+err.Error()), [2][]gpubin.Listing{}
			break
		}
	}
	if opts.Stat {
		d.Stat = statsOf(gpubin.Compare(before.Code, after.Code), listings, opts.Function)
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
