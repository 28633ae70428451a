package baseline

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/git"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Ref is a baseline that the user chose, for the whole project.
type Ref struct {
	model.Baseline
	Text     string // as --since takes it
	revision string
	number   int
	mark     history.Mark
}

// HeadRef is git's HEAD.
func HeadRef() *Ref {
	return &Ref{Baseline: model.Baseline{From: model.FromGit, Name: "git's HEAD"}, Text: Head, revision: Head}
}

// Parse understands the argument of --since: a mark, a build's number or a git revision, in that order.
// Its errors are *workspace.NoMatchError.
func Parse(ctx context.Context, w *workspace.Workspace, text string) (*Ref, error) {
	const shortestHash = 7
	if mark, found := w.History.Mark(text); found {
		return &Ref{Baseline: model.Baseline{From: model.FromMark, Name: "mark " + text, Seen: mark.Time}, Text: text, mark: mark}, nil
	}
	if n, err := strconv.Atoi(text); err == nil && n > 0 && len(text) < shortestHash {
		return &Ref{Baseline: model.Baseline{From: model.FromBuild, Name: fmt.Sprint("build ", n)}, Text: text, number: n}, nil
	}
	hash, found := git.Run(ctx, w.Root, "", "rev-parse", "--verify", "--quiet", "--end-of-options", text+"^{commit}")
	if !found {
		return nil, &workspace.NoMatchError{Message: fmt.Sprintf("%s is not a mark, a build's number or a git revision; `kdev mark` lists the marks", text)}
	} else if text == Head {
		return HeadRef(), nil
	}
	return &Ref{Baseline: model.Baseline{From: model.FromGit, Name: "git's " + text}, Text: text, revision: strings.TrimSpace(string(hash))}, nil
}

// Of returns a kernel's sources at the baseline. files are the real paths of those that it reads today.
func (r *Ref) Of(ctx context.Context, w *workspace.Workspace, k *project.Kernel, files []string) (b Baseline, err error) {
	switch build, marked := r.mark.Builds[k.Name]; {
	case r.From == model.FromGit:
		b = OfCommit(ctx, r.revision, lists.Keep(files, func(path string) bool { return filesys.Within(path, w.Root) }))
	case r.From == model.FromBuild:
		numbered, err := Numbered(w.History.Kernel(k.Name).Builds, r.number)
		if err != nil {
			return b, err
		}
		b = OfBuild(w, k, numbered)
	case marked:
		b = OfBuild(w, k, &build)
	default:
		sources := map[string]cache.Blob{}
		for _, path := range files {
			if text, kept := r.mark.Sources[path]; kept {
				sources[path] = text
			}
		}
		b.Changes = sandbox.Changes{}
		b.addChanges(w, sources)
	}
	b.Name = r.Name
	return b, nil
}

// BuildOf returns a kernel's build at the baseline, if there is one. r may be nil.
func (r *Ref) BuildOf(w *workspace.Workspace, k *project.Kernel) (history.Build, bool) {
	if r == nil || r.From == model.FromGit {
		return history.Build{}, false
	} else if build, err := Numbered(w.History.Kernel(k.Name).Builds, r.number); err == nil {
		return *build, true
	}
	build, marked := r.mark.Builds[k.Name]
	return build, marked
}

// Numbered finds one of a kernel's builds. Its error is a *workspace.NoMatchError.
func Numbered(builds []history.Build, number int) (*history.Build, error) {
	if i := slices.IndexFunc(builds, func(b history.Build) bool { return b.Number == number }); i >= 0 {
		return &builds[i], nil
	}
	have := "no build"
	if len(builds) > 0 {
		have = fmt.Sprintf("builds %d to %d", builds[0].Number, builds[len(builds)-1].Number)
	}
	return nil, &workspace.NoMatchError{Message: fmt.Sprintf("there is no build %d; kdev has %s of this kernel", number, have)}
}

// File returns what a real path held at the baseline: nil if there was no such file. known is false if nobody kept that.
// Builds are numbered for each kernel, so those of the workspace's kernels that read the file must agree.
func (r *Ref) File(ctx context.Context, w *workspace.Workspace, path string) (content []byte, known bool, err error) {
	if r.From == model.FromGit {
		content, known = FileAt(ctx, r.revision, path)
		return content, known, ctx.Err()
	}
	texts, err := r.texts(w)
	switch all := texts[path]; {
	case err != nil:
		return nil, false, err
	case len(all) > 1:
		return nil, false, &workspace.NoMatchError{Message: fmt.Sprintf(
			"%s of one kernel read another %s than %[1]s of the next; name one with --kernel, or use a mark", r.Name, w.Show(path))}
	case len(all) == 1:
		content, err = w.History.Text(all[0])
		return append([]byte{}, content...), err == nil, nil
	}
	// A mark has every source that discovery sees, so one that it lacks is newer.
	return nil, r.From == model.FromMark && lang.IsSourceOrTemplate(path) && filesys.Within(path, w.Root) && !w.Project.SkipFolder(filepath.Dir(path)), nil
}

// texts gives the different contents that a mark, or the builds with a number, have for each path.
func (r *Ref) texts(w *workspace.Workspace) (texts map[string][]cache.Blob, err error) {
	texts = map[string][]cache.Blob{}
	add := func(sources map[string]cache.Blob) {
		for path, text := range sources {
			if !slices.Contains(texts[path], text) {
				texts[path] = append(texts[path], text)
			}
		}
	}
	if r.From == model.FromMark {
		add(r.mark.Sources)
		return texts, nil
	}
	for _, k := range w.Project.Kernels {
		var build *history.Build
		if build, err = Numbered(w.History.Kernel(k.Name).Builds, r.number); err == nil {
			inputs, _ := w.History.Inputs(build.Inputs) // Lost ones leave the file unknown.
			add(inputs.Sources)
		}
	}
	if len(texts) > 0 {
		err = nil
	}
	return texts, err
}

// Edited returns the real paths that differ from the baseline, among the project's kernel sources and headers,
// and some other files. It also returns those of the others for which nobody kept the baseline.
func (r *Ref) Edited(ctx context.Context, w *workspace.Workspace, others []string) (edited, unknown []string, err error) {
	files := slices.Concat(Sources(w, lang.IsSourceOrTemplate), others)
	kept := map[string]bool{}
	if r.From == model.FromGit {
		files = append(files, slices.DeleteFunc(tracked(ctx, w.Root, r.revision), func(path string) bool { return !lang.IsSourceOrTemplate(path) })...)
		files = lists.Distinct(files)
		contents := committed(ctx, r.revision, files)
		edited = slices.Collect(maps.Keys(changed(contents)))
		for path := range contents {
			kept[path] = true
		}
	} else {
		texts, err := r.texts(w)
		if err != nil {
			return nil, nil, err
		}
		checker := w.Engine.NewChecker()
		for path, all := range texts {
			kept[path] = true
			if now, _ := checker.Sum(path); slices.ContainsFunc(all, func(text cache.Blob) bool { return text.Sum != now }) {
				edited = append(edited, path)
			}
		}
	}
	for _, path := range lists.Distinct(files) {
		if kept[path] || !filesys.IsFile(path) || r.From == model.FromBuild { // A build has only what it read.
			continue
		}
		if _, known, _ := r.File(ctx, w, path); known {
			edited = append(edited, path)
		} else if slices.Contains(others, path) {
			unknown = append(unknown, path)
		}
	}
	slices.Sort(edited)
	return edited, unknown, ctx.Err()
}
