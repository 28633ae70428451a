package audit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (a *auditor) finding(r *assessment) model.Finding {
	t := r.target
	f := model.Finding{Path: a.w.Show(t.path), Kernel: r.kernel.Name, Verdict: r.verdict, Evidence: r.basis, Detail: r.detail}
	f.DeviceCurrent, f.HostCurrent, f.BuildOutput = r.deviceCurrent, r.hostCurrent, t.isBuildOutput()
	f.LooksOld = r.suspect && (t.named || len(t.loaders) > 0 || f.BuildOutput || filesys.Within(t.path, a.w.Root)) &&
		slices.ContainsFunc(r.kernel.files(), func(path string) bool { return a.tokensEdited(path, t) })
	if r.old() {
		f.Fix = a.fix(r)
	}
	if t.cache != nil && t.holder == nil && r.verdict == model.AuditStale && len(r.lacks) > 0 {
		f.Detail += "; " + t.cache.Name + " will not notice"
	}
	if lock := filepath.Join(filepath.Dir(t.path), "lock"); t.ninja != nil && t.holder == nil && filesys.IsFile(lock) {
		f.Detail += "; unless a build is running, the lock beside it will hang the next one"
		f.Fix = strings.TrimSuffix(workspace.Quote("rm", lock)+" && "+f.Fix, " && ")
	}
	if t.holder != nil {
		f.Detail = "in " + t.holder.String() + ": " + f.Detail
	}
	return f
}

// fix returns the narrowest command that rids the program of an old file.
func (a *auditor) fix(r *assessment) string {
	t, k := r.target, r.kernel
	if h := t.holder; h != nil && (h.replaced && !h.hidden || r.basis == model.ByTime) {
		return "restart " + h.String()
	}
	if line := a.buildCommand(t, k); line != "" && t.holder != nil {
		return line + " # then restart " + t.holder.String()
	} else if line != "" {
		return line
	}
	command := []string{"rm", t.path}
	switch original := k.fileCalled(filepath.Base(t.path)); {
	case k.Publish != "" && filesys.Real(k.Publish) == t.path:
		command = []string{"kdev", "build", k.Name}
	case t.code == nil && original != "":
		command = []string{"cp", original, t.path}
	case t.ninja != nil: // Else ninja would link the old object again.
		command = append(command, record.Expand(filesys.QuoteGlob(filepath.Dir(t.path))+"/{,*_}"+filesys.QuoteGlob(filesys.Stem(k.Source))+"{,.*}.o")...)
	case t.cache != nil && t.cache.Folder != nil:
		if folder := t.cache.Folder(t.path); filesys.Within(t.path, folder) {
			command = []string{"rm", "-r", folder}
		} else if statusOf(folder).fault == nil {
			command = []string{"rm", "-r", t.path, folder}
		}
	}
	if t.holder != nil {
		return workspace.Quote(command...) + " # then restart " + t.holder.String()
	}
	return workspace.Quote(command...)
}

// uncovered lists the files that a kernel reads and its program's own key misses.
func (a *auditor) uncovered() (findings []model.Finding) {
	for _, k := range a.kernels {
		if len(k.Covers) == 0 {
			continue
		}
		for _, path := range k.files() {
			if !workspace.MatchesAny(k.Covers, path) && filesys.Within(path, a.w.Root) {
				findings = append(findings, model.Finding{
					Path: a.w.Show(path), Kernel: k.Name, Verdict: model.AuditUnknown, Evidence: model.ByContent,
					Detail: "the kernel reads it, but the program's key does not cover it, so an edit here would go unnoticed",
					Fix:    "add " + workspace.Quote(a.w.Show(path)) + " to the program's cache key, and to covers",
				})
			}
		}
	}
	return findings
}
