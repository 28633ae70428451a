package workspace

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Standing is what a kernel's results had come to at some moment. It is zero for one that had none.
type Standing struct {
	// Build and Artifact are those of the last good build.
	Build    int          `json:"build,omitempty"`
	Artifact cache.Blob   `json:"artifact,omitzero"`
	Host     digest.Sum   `json:"host,omitzero"`      // see engine.Result
	Warnings []digest.Sum `json:"warnings,omitempty"` // of that build, each without its position
	// Failed says that the latest result was a failure.
	Failed bool `json:"failed,omitempty"`
}

// After returns the standing once a result has come.
func (s Standing) After(r *Report) Standing {
	if r.Kernel.State != model.Fresh {
		s.Failed = r.Kernel.State == model.Failed
		return s
	}
	next := Standing{Build: r.Since.Build, Artifact: r.Result.Artifact, Host: r.Result.Host}
	for _, d := range model.OfSeverity(r.Kernel.Diagnostics, model.Warning) {
		next.Warnings = append(next.Warnings, warningKey(d))
	}
	return next
}

// An edit above a warning moves it, and does not make it new.
func warningKey(d model.Diagnostic) digest.Sum { return digest.OfFields(d.File, d.Message) }

// HostChanged compares two fingerprints of a host side. One that is zero is unknown, and shows no change.
func HostChanged(before, after digest.Sum) bool {
	return !before.IsZero() && !after.IsZero() && before != after
}

// CodeChange is how a good result differs from an earlier standing.
type CodeChange struct {
	Build       int  // the result's number in the history
	Changed     bool // also where no entry point shows it
	HostChanged bool
	Functions   []model.Delta      // those that differ
	Warnings    []model.Diagnostic // those that are new
}

// CompareWith sets r.Since from the two builds themselves, whatever came between them in the history.
func (rs Results) CompareWith(before Standing, k *project.Kernel, r *Report) {
	last := r.History.Last()
	if r.Result.Status != engine.Good || last == nil {
		return
	}
	r.Since = CodeChange{Build: last.Number, HostChanged: HostChanged(before.Host, r.Result.Host)}
	old := slices.Clone(before.Warnings)
	for _, d := range model.OfSeverity(r.Kernel.Diagnostics, model.Warning) {
		if i := slices.Index(old, warningKey(d)); i >= 0 {
			old = slices.Delete(old, i, i+1)
		} else {
			r.Since.Warnings = append(r.Since.Warnings, d)
		}
	}
	if before.Artifact == last.Artifact {
		return
	}
	now, err := rs.Code(k, last)
	if err != nil {
		r.Since.Changed = true
		return
	}
	var was *gpubin.Binary
	if before.Build > 0 {
		was, _ = rs.Code(k, &history.Build{Artifact: before.Artifact}) // One that is lost equals nothing.
	}
	r.Since.Changed, r.Since.Functions = !gpubin.Equal(was, now), model.Differing(gpubin.Compare(was, now))
}
