package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang/slice"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// source is what is kept of one kernel between saves.
type source struct {
	kernel  string
	counted int // toward maxText; guarded by Previews.mu

	turn sync.Mutex // guards the rest
	// recipe is the command that the rest is for.
	recipe []string
	steps  *toolchain.SliceSteps
	// base was preprocessed in full. Other versions are spliced into it.
	base    *version
	spliced []*version // the latest few
	// A slice may take a third of the full compile's time, or patience. slow holds the functions whose slice did not do with that.
	patience time.Duration
	slow     map[slice.Instance]bool

	resultsMu sync.Mutex
	results   map[digest.Sum]*compiled // by the text of the slice
}

// version is the preprocessed source at one moment.
type version struct {
	files fileSums
	unit  *slice.Unit
}

// fileSums are the contents of the project's files, by their real paths.
type fileSums map[string]digest.Sum

const (
	// maxSplices is about where one full run of the preprocessor costs less.
	maxSplices = 4
	// keptVersions are those of the last build and of the latest save.
	keptVersions = 2
)

func (s *source) size() int {
	if s.base == nil {
		return 0
	}
	return len(s.base.unit.Text())
}

func (s *source) forget() { s.steps, s.base, s.spliced, s.results = nil, nil, nil, nil }

// versions returns the preprocessed source of the last build and of now.
func (r *run) versions(ctx context.Context, last *history.Build) (before, after *slice.Unit, err error) {
	ws, stats := r.Workspace, r.Workspace.Engine.NewChecker().StatCache
	in, found := ws.History.Inputs(last.Inputs)
	recipe := ws.Request(r.Kernel).Recipe()
	if !slices.Equal(recipe, r.recipe) {
		r.forget()
		r.recipe = recipe
	}
	if !found || !slices.Equal(recipe, in.Recipe) {
		return nil, nil, errors.New("the last build had another command, or its inputs are lost")
	} else if err := r.checkOtherInputs(stats, in); err != nil {
		r.forget()
		return nil, nil, err
	}
	was := fileSums{}
	for path, text := range in.Sources {
		was[path] = text.Sum
	}
	readOld := func(path string) ([]byte, error) { return ws.History.Text(in.Sources[path]) }
	if r.base != nil {
		before, _ = r.derive(ctx, was, readOld) // It gets another try below.
		if after, err = r.derive(ctx, sumsNow(stats, was, r.base.files), os.ReadFile); err == nil && before != nil {
			return before, after, nil
		} else if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	if err = r.rebase(ctx, was); err == nil && before == nil {
		before, err = r.derive(ctx, was, readOld)
	}
	if err != nil {
		return nil, nil, err
	}
	return before, r.base.unit, nil
}

// checkOtherInputs fails unless all else that a build depended on still holds: the tools, the system's headers and where includes lead.
func (r *run) checkOtherInputs(stats *record.StatCache, in history.Inputs) error {
	rec, err := r.Workspace.History.Record(in)
	if err != nil {
		return err
	}
	cmd := r.Kernel.Job.Command
	others := slices.DeleteFunc(stats.Compare(rec.Inside, cmd).Changes, func(c record.Change) bool {
		return (c.Verb == record.Edited || c.Verb == record.Commented) &&
			slices.ContainsFunc(rec.Inside, func(f record.Fact) bool { return f.Kind == record.Source && f.Path == c.Path })
	})
	if others = append(others, stats.Compare(rec.Outside, cmd).Changes...); len(others) > 0 {
		return errors.New(record.Explain(r.Workspace.Root, others))
	}
	return nil
}

// sumsNow reads the files that any of some sets name. One that is gone gets the zero sum.
func sumsNow(stats *record.StatCache, sets ...fileSums) fileSums {
	now := fileSums{}
	for _, set := range sets {
		for path := range set {
			now[path], _ = stats.Sum(path)
		}
	}
	return now
}

// rebase preprocesses the source as it is now. known names files that it is likely to read.
func (r *run) rebase(ctx context.Context, known fileSums) error {
	engine := r.Workspace.Engine
	first := sumsNow(engine.NewChecker().StatCache, known)
	text, err := r.preprocess(ctx, nil)
	if err != nil {
		return err
	}
	unit, files := slice.Parse(text), maps.Clone(known)
	for _, file := range unit.Files() {
		if path := r.Kernel.Job.Command.Abs(file); filesys.Within(filepath.Clean(path), r.Workspace.Root) {
			files[filesys.Real(path)] = digest.Sum{}
		}
	}
	files = sumsNow(engine.NewChecker().StatCache, files)
	if len(differing(first, files)) > 0 {
		return errors.New("a save came while the source was preprocessed")
	}
	r.base, r.spliced = &version{files, unit}, nil
	return nil
}

// differing lists the files of a set that another lacks, or has with another content.
func differing(files, other fileSums) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool { return files[path] == other[path] })
}

// derive returns the source as it is with some contents of its files, without preprocessing the others.
func (r *run) derive(ctx context.Context, files fileSums, read func(path string) ([]byte, error)) (*slice.Unit, error) {
	edited := fileSums{}
	for _, path := range differing(files, r.base.files) {
		edited[path] = files[path]
	}
	if len(edited) == 0 {
		return r.base.unit, nil
	} else if len(edited) > maxSplices {
		return nil, fmt.Errorf("%d files were edited", len(edited))
	}
	if i := slices.IndexFunc(r.spliced, func(v *version) bool { return maps.Equal(v.files, edited) }); i >= 0 {
		v := r.spliced[i]
		r.spliced = append(slices.Delete(r.spliced, i, i+1), v)
		return v.unit, nil
	}
	text := r.base.unit.Text()
	for path, sum := range edited {
		content, err := read(path)
		if err != nil || digest.Of(content) != sum {
			return nil, fmt.Errorf("%s is no longer as it was", path)
		}
		text, err = slice.Splice(text, r.isFile(path), content, func(stubs map[string]string) (string, error) { return r.preprocess(ctx, stubs) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	v := &version{edited, r.base.unit.Edited(text)}
	r.spliced = append(slices.Clone(r.spliced[max(len(r.spliced)+1-keptVersions, 0):]), v)
	return v.unit, nil
}

// isFile returns a test of whether the preprocessor's name for a file means a path.
func (r *run) isFile(path string) func(file string) bool {
	real := filesys.Real(path)
	return func(file string) bool {
		return filepath.Base(file) == filepath.Base(path) && filesys.Real(r.Kernel.Job.Command.Abs(file)) == real
	}
}
