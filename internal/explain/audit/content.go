package audit

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// byContent assesses a file that is, byte for byte, an artifact or a source of the kernel,
// or that has the copies of the sources it was built from beside it.
func (a *auditor) byContent(ctx context.Context, t *target, k *kernelHistory) *assessment {
	if t.code == nil && filesys.IsFile(t.file) {
		if sum, err := digest.OfFile(t.file); err == nil {
			if r := a.byBytes(ctx, sum, k.fileCalled(filepath.Base(t.path)), k); r != nil {
				return r
			}
		}
	}
	var found *assessment
	if t.cache != nil && t.cache.Folder != nil {
		_ = filepath.WalkDir(t.cache.Folder(t.path), func(copied string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || found != nil {
				return nil
			}
			if original := k.fileCalled(entry.Name()); original != "" {
				sum, _ := digest.OfFile(copied)
				found = a.oldCopy(ctx, sum, original, k, "it was built from an old copy, "+a.w.Show(copied)+", which")
			}
			return nil
		})
	}
	return found
}

// byBytes takes the hash of a file, and the source of the same name, if there is one.
func (a *auditor) byBytes(ctx context.Context, sum digest.Sum, original string, k *kernelHistory) *assessment {
	current := func(what string) *assessment {
		return &assessment{verdict: model.AuditCurrent, basis: model.ByContent, detail: "it is the same as " + what}
	}
	if k.Bundle != nil {
		if text, err := k.Bundle.Text(); err == nil && digest.Of(text) == sum {
			return current("the joined source")
		}
	}
	if now, err := digest.OfFile(original); err == nil && now == sum {
		return current(a.w.Show(original))
	} else if err == nil {
		return a.oldCopy(ctx, sum, original, k, "it is an old copy, which")
	}
	if !k.fresh {
		return nil
	}
	if k.history.Last().Artifact.Sum == sum {
		return current("the current build")
	}
	for _, v := range k.builds() {
		if v.Build.Artifact.Sum == sum {
			detail := fmt.Sprintf("it lacks %s: it is the same as %s", k.lacks(v), v.Name)
			return &assessment{verdict: model.AuditStale, basis: model.ByContent, detail: detail, lacks: v.Changes}
		}
	}
	return nil
}

// oldCopy assesses a copy of a source, if it holds what the original once did, and other tokens than that has now.
func (a *auditor) oldCopy(ctx context.Context, sum digest.Sum, original string, k *kernelHistory, subject string) *assessment {
	var texts [][]byte
	for _, v := range a.w.History.Versions(original) {
		if v.Text.Sum == sum {
			text, _ := a.w.History.Text(v.Text)
			texts = append(texts, text)
		}
	}
	for _, v := range k.committed(ctx) {
		texts = append(texts, v.Changes[original])
	}
	for _, text := range texts {
		if text == nil || digest.Of(text) != sum {
			continue
		}
		if edit, found := baseline.FirstEdit(a.w.Root, original, text); found {
			return &assessment{verdict: model.AuditStale, basis: model.ByContent, detail: subject + " lacks the edit at " + edit.Inline(), lacks: sandbox.Changes{original: text}}
		}
	}
	return nil
}
