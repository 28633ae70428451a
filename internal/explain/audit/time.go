package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// byTime assesses a file that neither code nor content explains. sure says that it does hold the kernel.
func (a *auditor) byTime(t *target, k *kernelHistory, sure bool) *assessment {
	doubt := a.whyNotByCode(t, k)
	// Every project of a user fills the same cache, and a name is not a match.
	if t.cache != nil && t.code != nil && k.fresh && len(t.loaders) == 0 && t.ninja == nil && !t.cache.Named && !filesys.Within(t.path, a.w.Root) {
		return &assessment{verdict: model.AuditUnknown, basis: model.ByCode, detail: "it may be another project's: a function has the same name, but " + doubt}
	}
	inUse := len(t.loaders)+len(t.makers) > 0 || t.cache != nil
	if v := a.outdatedBuildOnDisk(t, k); v != nil && sure && inUse {
		detail := fmt.Sprintf("probably old: it was written before %s, which changed the code; only times show that, as %s", k.lacks(v), doubt)
		return &assessment{verdict: model.AuditStale, basis: model.ByTime, detail: detail, lacks: v.Changes}
	}
	moved := lists.Keep(k.files(), func(path string) bool { return a.movedBack(path, t) })
	if newer := cmp.Or(a.savedAfter(k, t.modified), cmp.Or(moved...)); newer != "" {
		return suspicion(fmt.Sprintf("possibly old, but that is only a suspicion: %s was saved after it, and %s", a.w.Show(newer), doubt))
	}
	r := &assessment{verdict: model.AuditUnknown, basis: model.ByTime, detail: doubt + "; no source has changed since it was written"}
	if t.code != nil && k.fresh {
		r.basis = model.ByCode
	}
	return r
}

// whyNotByCode says why code could not be compared.
func (a *auditor) whyNotByCode(t *target, k *kernelHistory) string {
	switch {
	case t.code == nil:
		return a.unreadable(t)
	case !k.fresh && k.trouble != "":
		return "the kernel has no current build (" + k.trouble + ")"
	case !k.fresh:
		return "the kernel has no current build"
	}
	return "its code matches no build of kdev's, as happens with other flags or another compiler"
}

func (a *auditor) unreadable(t *target) string {
	if errors.Is(t.fault, gpubin.ErrNoDeviceCode) {
		return "kdev finds no device code in it"
	}
	return "kdev cannot read it (" + a.w.Explain(t.fault) + ")"
}

// outdatedBuildOnDisk returns the build whose sources were certainly on disk when the file was written, if its code differs from today's.
func (a *auditor) outdatedBuildOnDisk(t *target, k *kernelHistory) *version {
	if !k.fresh || t.size == 0 {
		return nil
	}
	for _, v := range k.builds() {
		if len(v.Changes) > 0 && differs(t, v.code, k.lastCode()) && a.wasOnDisk(v, t.changed) {
			return v
		}
	}
	return nil
}

// differs reports whether two builds differ in a function that the file has, as far as all three can be read.
func differs(t *target, old, now *gpubin.Binary) bool {
	if old == nil || now == nil {
		return true
	}
	if t.code == nil || len(now.Unread) > 0 {
		return !gpubin.Equal(old, now)
	}
	return slices.ContainsFunc(gpubin.Compare(old, now), func(d model.Delta) bool {
		return d.Change != model.Same && (t.hasSymbol(d.Function) || d.Before != nil && t.hasSymbol(*d.Before))
	})
}

// wasOnDisk reports whether a version's files are known to have been on disk at a moment: a build saw them
// afterwards, untouched since before it, or a server was watching.
func (a *auditor) wasOnDisk(v *version, moment time.Time) bool {
	if v.Build.Time.After(moment) {
		in, _ := a.w.History.Inputs(v.Build.Inputs)
		rec, err := a.w.History.Record(in)
		// Had it ended earlier, the compile might have read them before the moment.
		return err == nil && v.Build.Time.Add(-v.Build.Duration).After(moment) && !slices.ContainsFunc(rec.Inside, func(f record.Fact) bool {
			return v.Changes[filesys.Real(f.Path)] != nil && (f.Stamp.Changed == 0 || f.Stamp.Changed > moment.UnixNano())
		})
	}
	for path, text := range v.Changes {
		if was, known := a.contentAt(path, moment); !known || was != digest.Of(text) || !statusOf(path).modified.After(moment) {
			return false
		}
	}
	return !a.watched.IsZero() && a.watched.Before(moment)
}

// contentAt returns the hash of what kdev had last seen in a file at a moment.
func (a *auditor) contentAt(path string, moment time.Time) (sum digest.Sum, known bool) {
	for _, v := range a.w.History.Versions(path) {
		if !v.Seen.After(moment) {
			sum, known = v.Text.Sum, true
		}
	}
	return sum, known
}

// edited reports whether a file was saved after a moment, with other content as far as kdev can tell.
// If kdev had not seen the file by then, it returns the argument unseen.
func (a *auditor) edited(path string, moment time.Time, unseen bool) bool {
	if !statusOf(path).modified.After(moment) {
		return false
	}
	was, known := a.contentAt(path, moment)
	if !known {
		return unseen
	}
	now, _ := digest.OfFile(path)
	return was != now
}

// movedBack reports whether a source was put in place after a target was, but with an older date, as a backup is.
// No build tool will notice. Unless a server watched, it may have replaced any text.
func (a *auditor) movedBack(path string, t *target) bool {
	if statusOf(path).modified.After(t.modified) || !filesys.Placed(path).After(filesys.Placed(t.file)) {
		return false
	}
	if a.watched.IsZero() || a.watched.After(t.modified) {
		return true
	}
	was, _ := a.contentAt(path, t.modified)
	now, _ := digest.OfFile(path)
	return was != now
}

// tokensEdited reports whether more than the comments and spacing of a source may have changed since a target was written.
func (a *auditor) tokensEdited(path string, t *target) bool {
	if !a.edited(path, t.modified, true) {
		return a.movedBack(path, t)
	}
	was, _ := a.contentAt(path, t.modified)
	for _, v := range a.w.History.Versions(path) {
		if v.Text.Sum == was {
			text, err := a.w.History.Text(v.Text)
			_, edited := baseline.FirstEdit(a.w.Root, path, text)
			return err != nil || edited
		}
	}
	return true
}

// savedAfter returns the kernel's file that was edited last, if that was after a moment.
func (a *auditor) savedAfter(k *kernelHistory, moment time.Time) string {
	edited := lists.Keep(k.files(), func(path string) bool { return a.edited(path, moment, true) })
	if len(edited) == 0 {
		return ""
	}
	return slices.MaxFunc(edited, func(x, y string) int { return statusOf(x).modified.Compare(statusOf(y).modified) })
}

// overwritten reports whether an edit, and then the file itself, came after its holder started.
func (a *auditor) overwritten(t *target, k *kernelHistory) bool {
	return !t.holder.replaced && t.modified.After(t.holder.started) && a.savedAfter(k, t.holder.started) != ""
}

// byStart assesses a process whose copy of a file cannot be read, by whether it started before the code changed.
func (a *auditor) byStart(ctx context.Context, t *target, k *kernelHistory) *assessment {
	r := suspicion("it has been replaced on disk, and only root may read the process's copy")
	if !k.fresh || a.savedAfter(k, t.holder.started) == "" {
		return r
	}
	for _, v := range slices.Concat([]*version{k.buildAt(t.holder.started)}, k.committed(ctx), []*version{{code: k.earlier}}) {
		if v == nil || v.Changes != nil && !slices.ContainsFunc(k.files(), func(path string) bool {
			return v.Changes[path] != nil && a.edited(path, t.holder.started, true)
		}) {
			continue
		}
		old := v.code
		if old == nil && v.Changes != nil {
			old = k.codeOf(ctx, k.Job, v)
		}
		if old != nil && differs(t, old, k.lastCode()) {
			r.verdict, r.detail = model.AuditStale, "probably old: the process started before "+k.lacks(v)+", which changed the code; "+r.detail
			break
		}
	}
	return r
}

func suspicion(detail string) *assessment {
	return &assessment{verdict: model.AuditUnknown, basis: model.ByTime, detail: detail, suspect: true}
}
