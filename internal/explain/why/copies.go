package why

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// sourceCopy is a file that the build reads, and that was copied or translated from the one in question.
type sourceCopy struct {
	path    string
	kernel  *project.Kernel
	exact   bool // it is, byte for byte, some version of the original
	current bool // it has the original's last edit
	// disposable says that it is no source that people edit: git ignores it, or it is in a build folder or outside the project.
	disposable bool
}

// findCopy looks among the files of some kernels. versions are the original's contents, today's first.
func (q *question) findCopy(ctx context.Context, kernels []*project.Kernel, versions [][]byte) (sourceCopy, bool) {
	seen := map[string]bool{q.path: true}
	for _, k := range kernels {
		for _, path := range q.scanned(k) {
			related := baseName(path) == baseName(q.path)
			if seen[path] || !related && !filesys.Within(path, q.w.Root) {
				continue
			}
			seen[path] = true
			info, err := os.Stat(path)
			if err != nil || info.Size() == 0 || !related && !slices.ContainsFunc(versions, func(v []byte) bool { return int64(len(v)) == info.Size() }) {
				continue
			}
			content, _ := os.ReadFile(path) // One that cannot be read resembles nothing.
			c := sourceCopy{path: path, kernel: k, exact: slices.ContainsFunc(versions, func(v []byte) bool { return bytes.Equal(v, content) })}
			if !c.exact && (!related || !resembles(content, versions[0])) {
				continue
			}
			dir := filesys.Real(k.Job.Command.Dir)
			c.disposable = !filesys.Within(path, q.w.Root) || filesys.Within(path, dir) && !filesys.Within(q.path, dir) && !tracked(ctx, path) || baseline.Ignored(ctx, path)
			c.current = bytes.Equal(content, versions[0]) || !c.exact && info.ModTime().After(filesys.Placed(q.path))
			if c.disposable || c.exact && related && !c.current {
				return c, true
			}
		}
	}
	return sourceCopy{}, false
}

func tracked(ctx context.Context, path string) bool {
	content, _ := baseline.FileAt(ctx, baseline.Head, path)
	return content != nil
}

// baseName is a file's name without what copying, configuring or hipifying changes.
func baseName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.NewReplacer("_hip", "", "_cuda", "", "hip", "", "cuda", "", "HIP", "", "CUDA", "").Replace(name)
}

// resembles reports whether two sources have at least half of their different words in common.
func resembles(a, b []byte) bool {
	in := map[string]int{}
	for i, src := range [][]byte{a, b} {
		for _, token := range syntax.Parse("", src).Tokens {
			in[token.Text()] |= 1 << i
		}
	}
	shared := 0
	for _, sides := range in {
		if sides == 3 {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(in)
}

func isUnread(v model.Verdict) bool {
	return v == model.WhyUnreached || v == model.WhyShadowed || v == model.WhyNotBuilt
}

// copyInUse finds the copy that the user's build reads in place of the file. readers are the kernels that may read
// the file itself, and versions some of its contents, today's first.
func (q *question) copyInUse(ctx context.Context, verdict model.Verdict, readers []*project.Kernel, versions ...[]byte) (sourceCopy, bool) {
	unread, guessed := isUnread(verdict), func(k *project.Kernel) bool { return k.Origin == model.Guessed }
	kernels := slices.Clone(q.w.Project.Kernels)
	if !unread { // A guessed kernel is no part of the user's build.
		kernels = slices.DeleteFunc(kernels, guessed)
	}
	if len(kernels) == 0 || !unread && len(lists.Without(readers, guessed)) > 0 {
		return sourceCopy{}, false
	}
	for _, v := range q.w.History.Versions(q.path) {
		text, _ := q.w.History.Text(v.Text) // One that is lost equals no copy.
		versions = append(versions, text)
	}
	if committed, known := baseline.FileAt(ctx, baseline.Head, q.path); known {
		versions = append(versions, committed)
	}
	c, found := q.findCopy(ctx, kernels, versions)
	if found {
		q.w.History.See(c.path) // It is the baseline once the copy is refreshed.
	}
	return c, found && (unread || c.disposable)
}

// blameCopy corrects a verdict for a copy that lacks the edit.
func (q *question) blameCopy(r *model.WhyReport, c sourceCopy) {
	shown := q.w.Show(c.path)
	fact := model.Evidence{File: shown, Text: fmt.Sprintf("is read by %s, and looks like a translation of %s that is older than the edit", c.kernel.Name, q.shown)}
	fix := fmt.Sprintf("run the step of your build that makes %s from %s", shown, q.shown)
	if c.exact {
		fact.Text = fmt.Sprintf("is read by %s, and equals %s as it was before", c.kernel.Name, q.shown)
		fix = fmt.Sprintf("refresh the copy with `%s`", workspace.Quote("cp", q.path, c.path))
	}
	if !isUnread(r.Verdict) { // Only a guessed kernel reads the original.
		r.Explanation, r.Kernels, r.Regions = model.Explanation{Verdict: model.WhyUnreached}, nil, nil
	}
	r.Evidence = append(r.Evidence, fact)
	if c.disposable {
		r.Summary, r.Fix = fmt.Sprintf("the build reads %s, which is a copy of %s without the edit", shown, q.shown), fix
	} else {
		r.Fix += ", or " + fix
	}
}

// noteOriginal warns of an edit to a file that git ignores, and that was a copy of a source until then.
func (q *question) noteOriginal(ctx context.Context, f *model.Explanation, before []byte) {
	if len(before) == 0 || q.isDerived || !baseline.Ignored(ctx, q.path) {
		return
	}
	for _, path := range baseline.Sources(q.w, func(path string) bool { return path != q.path && baseName(path) == baseName(q.path) }) {
		if original, _ := os.ReadFile(path); bytes.Equal(original, before) {
			f.Summary += fmt.Sprintf("; but %s was a copy of %s, so your build may overwrite the edit", q.shown, q.w.Show(path))
			f.Evidence = append(f.Evidence, model.Evidence{File: q.w.Show(path), Text: "lacks the edit; keep it with `" + workspace.Quote("cp", q.path, path) + "`"})
			return
		}
	}
}
