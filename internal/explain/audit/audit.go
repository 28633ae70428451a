// Package audit judges binaries that others built, and those that processes have loaded,
// against the builds of a project's kernels. It only reads them.
//
// A file is stale only on proof. What merely looks old is unknown, with the grounds for suspicion.
package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Request says what to audit. No path and no process means the loads files, the build's outputs, the JIT caches and their keys.
type Request struct {
	Paths []string // absolute files and folders
	PID   int
	// Progress is told of each kernel before it is brought up to date, from any goroutine.
	Progress func(kernel string)
}

// Report is the result of an audit.
type Report struct {
	Findings []model.Finding `json:"findings"`
	// Notes say what was left out.
	Notes []string `json:"notes,omitempty"`
}

// auditor holds one audit.
type auditor struct {
	w       *workspace.Workspace
	kernels []*kernelHistory
	loaders map[string][]*kernelHistory // by real path
	makers  map[string][]*kernelHistory // likewise
	caches  []*jit.Cache
	// compile allows compiling earlier sources, and with other commands.
	compile bool
	// compileHosts also allows compiling the host side of a kernel whose own command leaves it out.
	compileHosts bool
	// watched is since when a server has seen every save; zero if none runs.
	watched time.Time
	targets []*target
	byPath  map[string]*target
	notes   []string
}

func newAuditor(w *workspace.Workspace, kernels []*project.Kernel) *auditor {
	a := &auditor{w: w, compile: true, caches: jit.Known(w.Env, w.Root), byPath: map[string]*target{}}
	a.kernels = lists.Map(kernels, func(k *project.Kernel) *kernelHistory { return newKernelHistory(w, k) })
	a.loaders, a.makers = a.findLoaders(), a.findMakers()
	if server, running := workspace.FindServer(w.Store, w.Root); running {
		a.watched = startOf(server.PID)
	}
	return a
}

// Run audits files, and first builds the kernels that they may hold. It uses the workspace's graph.
func Run(ctx context.Context, w *workspace.Workspace, req Request) (*Report, error) {
	a := newAuditor(w, w.Project.Kernels)
	a.compileHosts = true
	for _, k := range a.kernels {
		k.scanned, _ = w.Graph.Files(k.Name)
	}
	for _, path := range req.Paths {
		a.addPath(path)
	}
	if req.PID != 0 {
		if err := a.addProcess(req.PID, a.worthReading); err != nil {
			return nil, err
		}
	}
	everything := len(req.Paths) == 0 && req.PID == 0
	if everything {
		a.addLoads()
		a.addCaches()
		a.addOutputs(findPrograms(w, w.Project.Kernels))
	}
	a.read(nil)
	if err := a.build(ctx, everything, req.Progress); err != nil {
		return nil, err
	}
	findings := a.findings(ctx)
	if everything {
		findings = slices.Concat(findings, a.uncovered(), a.holes(findings))
	}
	return &Report{Findings: sorted(findings), Notes: a.notes}, ctx.Err()
}

// Trail is what became of a kernel's code after it was built.
type Trail struct {
	// Files are the findings for its loads files, and for the build's outputs and JIT cache entries that hold it.
	Files []model.Finding
	// Processes are the findings for the user's processes that have such a file, or the published one, mapped or open.
	Processes []model.Finding
}

// Follow audits the consumers of a kernel that was just built. earlier is its code before the
// edit in question, which the history may lack; it may be nil.
func Follow(ctx context.Context, w *workspace.Workspace, built *project.Kernel, earlier *gpubin.Binary) (Trail, error) {
	// A file that is old for one variant may be the current build of another.
	variants := lists.Keep(w.Project.Kernels, func(other *project.Kernel) bool { return other.Source == built.Source })
	a := newAuditor(w, variants)
	for _, k := range a.kernels {
		if k.Name == built.Name {
			k.fresh, k.earlier = k.history.Last() != nil, earlier
		}
	}
	findings := func() []model.Finding {
		a.read(nil)
		return sorted(slices.DeleteFunc(a.findings(ctx), func(f model.Finding) bool { return f.Kernel != built.Name }))
	}
	a.addLoads()
	a.addCaches()
	a.addOutputs(findPrograms(w, w.Project.Kernels))
	trail := Trail{Files: findings()}
	a.targets = nil
	consumed := func(t *target) bool {
		return len(t.loaders)+len(t.makers) > 0 || t.cache != nil || filesys.Within(t.path, w.Root)
	}
	for _, pid := range processes() {
		_ = a.addProcess(pid, consumed) // It has ended, or is another user's.
	}
	trail.Processes = findings()
	return trail, ctx.Err()
}

// sorted puts trouble first, and never returns nil.
func sorted(findings []model.Finding) []model.Finding {
	order := []model.AuditVerdict{model.AuditStale, model.AuditUnknown, model.AuditUncovered, model.AuditWillRebuild, model.AuditCurrent, model.AuditOrphan}
	slices.SortStableFunc(findings, func(a, b model.Finding) int {
		return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), cmp.Compare(a.Path, b.Path))
	})
	return append([]model.Finding{}, slices.CompactFunc(findings, model.Finding.Equal)...)
}
