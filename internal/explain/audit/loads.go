package audit

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Effort says how much work an audit of the loads files may do.
type Effort uint8

// The efforts.
const (
	// Glance compiles nothing, and gives the last answer if no kernel or file has changed since.
	Glance Effort = iota
	// Refresh is Glance that may compile.
	Refresh
	// Thorough trusts no earlier answer.
	Thorough
)

// Loads audits a project's loads files, covers and old build outputs time after time. It is safe for concurrent use.
type Loads struct {
	mu       sync.Mutex
	contents map[string]content // by real path
	state    digest.Sum
	findings []model.Finding
	// programs are those that were in the build folders when these were last searched.
	programs []string
	searched time.Time
}

// searchInterval is how soon a server finds a program that the build has newly linked.
const searchInterval = 5 * time.Second

// Audited reports whether Loads has anything to say of a kernel.
func Audited(k *project.Kernel) bool { return len(k.Loads)+len(k.Covers) > 0 || outputOf(k) != "" }

// Audit judges the files against the kernels as a snapshot has them. It builds no kernel.
func (l *Loads) Audit(ctx context.Context, w *workspace.Workspace, s *model.Snapshot, effort Effort) []model.Finding {
	kernels := lists.Keep(w.Project.Kernels, func(k *project.Kernel) bool { return Audited(k) && s.Kernel(k.Name) != nil })
	if len(kernels) == 0 {
		return nil
	}
	programs := l.currentPrograms(w, kernels, effort)
	if builtSinceEdits(kernels, programs, s) {
		return nil
	}
	state := stateOf(kernels, programs, s)
	l.mu.Lock()
	known, findings, same := l.contents, l.findings, l.state == state
	l.mu.Unlock()
	if same && effort != Thorough {
		return findings
	}
	a := newAuditor(w, kernels)
	a.compile = effort != Glance
	for _, k := range a.kernels {
		k.setState(s.Kernel(k.Name))
	}
	a.addLoads()
	a.addOutputs(programs)
	a.dropNewOutputs()
	a.read(known)
	findings = slices.DeleteFunc(a.findings(ctx), func(f model.Finding) bool { return f.BuildOutput && !f.Old() })
	findings = sorted(append(findings, a.uncovered()...))

	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents = map[string]content{}
	for _, t := range a.targets {
		l.contents[t.path] = t.content
	}
	if a.compile && ctx.Err() == nil {
		l.state, l.findings = state, findings
	}
	return findings
}

// builtSinceEdits reports whether only the build's outputs are to be audited, and dropNewOutputs would
// leave none of them. It reads no history, and is false where the snapshot does not tell.
func builtSinceEdits(kernels []*project.Kernel, programs []string, s *model.Snapshot) bool {
	edits := make([]time.Time, len(kernels))
	for i, k := range kernels {
		shown := s.Kernel(k.Name)
		if edits[i] = shown.LastEdit; edits[i].IsZero() || shown.State != model.Fresh || len(k.Loads)+len(k.Covers) > 0 {
			return false
		}
	}
	anyEdit := slices.MaxFunc(edits, time.Time.Compare)
	var old atomic.Bool
	check := func(path string, edit time.Time) {
		if info, err := os.Stat(path); err == nil && !info.ModTime().After(edit) {
			old.Store(true)
		}
	}
	parallel.Each(len(programs), func(i int) { check(programs[i], anyEdit) })
	parallel.Each(len(kernels), func(i int) {
		if k := kernels[i]; k.Job.Linked != "" {
			check(outputOf(k), anyEdit)
		} else {
			check(outputOf(k), edits[i])
		}
	})
	return !old.Load()
}

// currentPrograms searches the build folders again if that is due. Where the build has written nothing, it has linked nothing.
func (l *Loads) currentPrograms(w *workspace.Workspace, kernels []*project.Kernel, effort Effort) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if effort == Thorough || time.Since(l.searched) > searchInterval {
		l.programs, l.searched = nil, time.Now()
		if slices.ContainsFunc(kernels, func(k *project.Kernel) bool { return filesys.IsFile(outputOf(k)) }) {
			l.programs = findPrograms(w, kernels)
		}
	}
	return l.programs
}

// stateOf changes when an audit might.
func stateOf(kernels []*project.Kernel, programs []string, s *model.Snapshot) digest.Sum {
	var fields []string
	note := func(path string) {
		status := statusOf(path)
		fields = append(fields, fmt.Sprint(path, status.size, status.changed.UnixNano()))
	}
	for _, path := range programs {
		note(path)
	}
	seen := map[string]bool{}
	for _, k := range kernels {
		shown := s.Kernel(k.Name)
		fields = append(fields, fmt.Sprint(k.Name, k.Loads, k.Covers, shown.State, shown.Artifact, shown.Save))
		note(outputOf(k))
		for _, glob := range k.Loads {
			if seen[glob] {
				continue
			}
			seen[glob] = true
			for _, path := range record.Expand(glob) {
				note(path)
			}
		}
	}
	return digest.OfFields(fields...)
}
