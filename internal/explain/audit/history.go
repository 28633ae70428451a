package audit

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// kernelHistory is a kernel, as it is and as it was.
type kernelHistory struct {
	*project.Kernel
	w          *workspace.Workspace
	loadsFound []string
	scanned    []string       // the files that the graph says it reads, where there is a graph
	earlier    *gpubin.Binary // see Follow

	history history.Kernel
	// fresh says that the last build is of today's sources. If not, trouble is the reason, where one is known.
	fresh   bool
	trouble string

	// These are found when first needed.
	codes    []*gpubin.Binary // of each build; nil where unreadable
	read     []string
	built    []*version
	commits  []*version
	compiled map[compileKey]*gpubin.Binary
}

// version is an earlier state of a kernel.
type version struct {
	baseline.Baseline
	code *gpubin.Binary // as it was built then, if it was
	// next is why the build after it was made.
	next string
}

func newKernelHistory(w *workspace.Workspace, k *project.Kernel) *kernelHistory {
	return &kernelHistory{Kernel: k, w: w, history: w.History.Kernel(k.Name), compiled: map[compileKey]*gpubin.Binary{}}
}

// setState notes whether the last build is current.
func (k *kernelHistory) setState(shown *model.Kernel) {
	k.fresh = shown.State == model.Fresh && k.history.Last() != nil
	switch shown.State {
	case model.Failed:
		k.trouble = "it does not compile"
	case model.Unavailable:
		k.trouble = shown.Reason
	default:
	}
}

// setReport replaces what is known of the kernel with the result of a check or a build.
func (k *kernelHistory) setReport(r *workspace.Report) {
	k.history, k.codes, k.read = r.History, nil, nil
	k.setState(&r.Kernel)
}

// allCode returns the code of each build, oldest first.
func (k *kernelHistory) allCode() []*gpubin.Binary {
	for i := len(k.codes); i < len(k.history.Builds); i++ {
		code, _ := k.w.Results().Code(k.Kernel, &k.history.Builds[i])
		k.codes = append(k.codes, code)
	}
	return k.codes
}

// lastCode returns the code of the last good build, or nil.
func (k *kernelHistory) lastCode() *gpubin.Binary {
	if codes := k.allCode(); len(codes) > 0 {
		return codes[len(codes)-1]
	}
	return nil
}

// files lists the real paths of the project's files that the kernel reads.
func (k *kernelHistory) files() []string {
	if k.read != nil {
		return k.read
	}
	if last := k.history.Last(); last != nil {
		in, _ := k.w.History.Inputs(last.Inputs)
		k.read = slices.Collect(maps.Keys(in.Sources))
	}
	for _, path := range k.scanned {
		if !k.fresh && filesys.Within(path, k.w.Root) {
			k.read = append(k.read, path)
		}
	}
	if k.Bundle == nil {
		k.read = append(k.read, k.source())
	}
	slices.Sort(k.read)
	k.read = slices.Compact(k.read)
	return k.read
}

func (k *kernelHistory) source() string { return filesys.Real(k.Job.Source) }

// builds returns the builds before the last, newest first.
func (k *kernelHistory) builds() []*version {
	all := k.history.Builds
	if k.built != nil || len(all) < 2 {
		return k.built
	}
	for i := len(all) - 2; i >= 0; i-- {
		k.built = append(k.built, &version{Baseline: baseline.OfBuild(k.w, k.Kernel, &all[i]), code: k.allCode()[i], next: all[i+1].Reason})
	}
	return k.built
}

// buildAt returns the build that was the latest at a moment, or else the first. It is nil if that is the last.
func (k *kernelHistory) buildAt(moment time.Time) *version {
	if last := k.history.Last(); last == nil || !last.Time.After(moment) {
		return nil
	}
	var found *version
	for _, found = range k.builds() {
		if !found.Build.Time.After(moment) {
			break
		}
	}
	return found
}

// maxCommits bounds how far back an audit compiles. It allows for an edit that is already committed.
const maxCommits = 3

// committed returns what git has of the kernel's files, where that differs from today.
func (k *kernelHistory) committed(ctx context.Context) []*version {
	if k.commits == nil {
		k.commits = []*version{}
		for _, b := range baseline.RecentCommits(ctx, k.w.Root, k.files(), maxCommits) {
			k.commits = append(k.commits, &version{Baseline: b})
		}
	}
	return k.commits
}

// lacks words what separates a version from today, such as "the edit at inc/c.h:3 (`return 2;`)".
func (k *kernelHistory) lacks(v *version) string {
	switch edits := v.Edits(k.w.Root); {
	case len(edits) > 1:
		return "the edits at " + edits[0].Inline() + " and in " + model.Plural(len(edits)-1, "other file")
	case len(edits) == 1:
		return "the edit at " + edits[0].Inline()
	case v.next != "":
		return "what came next: " + v.next
	}
	return "the edit"
}
