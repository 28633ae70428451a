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
func (l *kernelHistory) setState(k *model.Kernel) {
	l.fresh = k.State == model.Fresh && l.history.Last() != nil
	switch k.State {
	case model.Failed:
		l.trouble = "it does not compile"
	case model.Unavailable:
		l.trouble = k.Reason
	default:
	}
}

// setReport replaces what is known of the kernel with the result of a check or a build.
func (l *kernelHistory) setReport(r *workspace.Report) {
	l.history, l.codes, l.read = r.History, nil, nil
	l.setState(&r.Kernel)
}

// allCode returns the code of each build, oldest first.
func (l *kernelHistory) allCode() []*gpubin.Binary {
	for i := len(l.codes); i < len(l.history.Builds); i++ {
		code, _ := l.w.Results().Code(l.Kernel, &l.history.Builds[i])
		l.codes = append(l.codes, code)
	}
	return l.codes
}

// lastCode returns the code of the last good build, or nil.
func (l *kernelHistory) lastCode() *gpubin.Binary {
	if codes := l.allCode(); len(codes) > 0 {
		return codes[len(codes)-1]
	}
	return nil
}

// files lists the real paths of the project's files that the kernel reads.
func (l *kernelHistory) files() []string {
	if l.read != nil {
		return l.read
	}
	if last := l.history.Last(); last != nil {
		in, _ := l.w.History.Inputs(last.Inputs)
		l.read = slices.Collect(maps.Keys(in.Sources))
	}
	for _, path := range l.scanned {
		if !l.fresh && filesys.Within(path, l.w.Root) {
			l.read = append(l.read, path)
		}
	}
	if l.Bundle == nil {
		l.read = append(l.read, l.source())
	}
	slices.Sort(l.read)
	l.read = slices.Compact(l.read)
	return l.read
}

func (l *kernelHistory) source() string { return filesys.Real(l.Job.Source) }

// builds returns the builds before the last, newest first.
func (l *kernelHistory) builds() []*version {
	all := l.history.Builds
	if l.built != nil || len(all) < 2 {
		return l.built
	}
	for i := len(all) - 2; i >= 0; i-- {
		l.built = append(l.built, &version{Baseline: baseline.OfBuild(l.w, l.Kernel, &all[i]), code: l.allCode()[i], next: all[i+1].Reason})
	}
	return l.built
}

// buildAt returns the build that was the latest at a moment, or else the first. It is nil if that is the last.
func (l *kernelHistory) buildAt(moment time.Time) *version {
	if last := l.history.Last(); last == nil || !last.Time.After(moment) {
		return nil
	}
	var found *version
	for _, found = range l.builds() {
		if !found.Build.Time.After(moment) {
			break
		}
	}
	return found
}

// maxCommits bounds how far back an audit compiles. It allows for an edit that is already committed.
const maxCommits = 3

// committed returns what git has of the kernel's files, where that differs from today.
func (l *kernelHistory) committed(ctx context.Context) []*version {
	if l.commits == nil {
		l.commits = []*version{}
		for _, b := range baseline.RecentCommits(ctx, l.w.Root, l.files(), maxCommits) {
			l.commits = append(l.commits, &version{Baseline: b})
		}
	}
	return l.commits
}

// lacks words what separates a version from today, such as "the edit at inc/c.h:3 (`return 2;`)".
func (l *kernelHistory) lacks(v *version) string {
	switch edits := v.Edits(l.w.Root); {
	case len(edits) > 1:
		return "the edits at " + edits[0].Inline() + " and in " + model.Plural(len(edits)-1, "other file")
	case len(edits) == 1:
		return "the edit at " + edits[0].Inline()
	case v.next != "":
		return "what came next: " + v.next
	}
	return "the edit"
}
