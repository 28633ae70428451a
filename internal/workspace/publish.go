package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/cache"
	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/record"
)

// Publish renames a fresh kernel's artifact into its publish path, unless it is there.
// A kernel that cannot be published is failed, since its program would load old code.
// A bundle publishes its joined source, also where there is no compiler to check it.
func (w *Workspace) Publish(look *engine.Look, k *project.Kernel, r *Report) {
	uncompiled := k.Bundle != nil && r.Kernel.State == model.Unavailable
	if k.Publish == "" || r.Kernel.State != model.Fresh && !uncompiled {
		return
	}
	if sum, _ := look.Sum(k.Publish); k.Bundle != nil || sum != r.Result.Artifact.Sum {
		if err := w.publish(k, r); err != nil {
			r.Kernel.State, r.Kernel.Reason = model.Failed, fmt.Sprintf("cannot publish %s: %v", w.Show(k.Publish), err)
			return
		}
	}
	r.Kernel.Published = w.Show(k.Publish)
}

// CheckPublished is Publish that only looks: a kernel is stale while its program would load other code.
func (w *Workspace) CheckPublished(look *engine.Look, k *project.Kernel, r *Report) {
	if k.Publish == "" || r.Kernel.State != model.Fresh {
		return
	}
	want := r.Result.Artifact.Sum
	if k.Bundle != nil {
		text, _ := k.Bundle.Text() // It has just been compiled.
		want = digest.Of(text)
	}
	if there, _ := look.Sum(k.Publish); there == want {
		r.Kernel.Published = w.Show(k.Publish)
		return
	}
	r.Kernel.State, r.Kernel.Outcome, r.Kernel.Artifact = model.Stale, "", ""
	r.Kernel.Reason = w.Show(k.Publish) + " does not hold its current code; `kdev build` publishes it"
}

// payload is what a kernel publishes.
func (w *Workspace) payload(k *project.Kernel, r *Report) ([]byte, error) {
	if k.Bundle != nil {
		return k.Bundle.Text()
	}
	return w.Store.ReadBlob(r.Result.Artifact)
}

func (w *Workspace) publish(k *project.Kernel, r *Report) error {
	if lock, err := w.Store.Lock(context.Background(), cache.Key(digest.OfFields("publish", k.Publish)), nil); err == nil {
		defer lock.Unlock()
	}
	data, err := w.payload(k, r)
	if there, missing := digest.OfFile(k.Publish); err != nil || missing == nil && there == digest.Of(data) {
		return err
	}
	// Another process may already have published the result of a newer save.
	if r.Result.Record != nil && w.Engine.Look().Compare(r.Result.Record.Inside, k.Job.Command).Level == record.Changed {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(k.Publish), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(k.Publish, data, 0o666, renameio.WithTempDir(filepath.Dir(k.Publish)))
}
