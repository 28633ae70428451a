package sources

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/rebuild"
)

// runnable finds the kernels that compile, but cannot link or load.
type runnable struct {
	rebuild.BaseSource
	loadCheck bool
	// loading makes the load checks run one at a time, since each would find the GPU busy with the other.
	loading sync.Mutex

	mu    sync.Mutex
	loads map[string]gpu.LoadResult // by artifact
}

func (r *runnable) Handle(ctx context.Context, _ rebuild.Update) {
	r.remark()
	r.checkLoads(ctx, false)
}

// Finish returns from a build when no load check runs, so that none disturbs what the caller runs next.
func (r *runnable) Finish(ctx context.Context, q rebuild.Query) error {
	if q.Build {
		r.checkLoads(ctx, true)
	}
	r.remark()
	return nil
}

// checkLoads loads each fresh binary that has not been tried.
func (r *runnable) checkLoads(ctx context.Context, retrySkipped bool) {
	if !r.loadCheck {
		return
	}
	r.loading.Lock()
	defer r.loading.Unlock()
	ws, current := r.Workspace(), map[string]bool{}
	for _, k := range r.Snapshot().Kernels {
		arch, _, _ := strings.Cut(k.Arch, ",")
		vendor, _ := gpu.VendorOf(arch)
		if kernel := ws.Kernel(k.Name); k.State != model.Fresh || vendor != model.NVIDIA || kernel == nil || kernel.Job.Relocatable {
			continue
		}
		current[k.Artifact] = true
		if last, tried := r.loads[k.Artifact]; tried && (last.Status != gpu.Skipped || !retrySkipped) {
			continue
		}
		load, err := audit.LoadCheck(ctx, ws, k.Artifact)
		if err != nil {
			load = gpu.LoadResult{Status: gpu.Skipped, Detail: err.Error()}
		}
		r.mu.Lock()
		if r.loads == nil {
			r.loads = map[string]gpu.LoadResult{}
		}
		r.loads[k.Artifact] = load
		r.mu.Unlock()
		r.remark()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.loads, func(artifact string, _ gpu.LoadResult) bool { return !current[artifact] })
}

// remark reports the notes, diagnostics and notices about linking and loading.
func (r *runnable) remark() {
	r.mu.Lock()
	defer r.mu.Unlock()
	ws, kernels := r.Workspace(), r.Snapshot().Kernels
	if slices.ContainsFunc(kernels, func(k *model.Kernel) bool { return ws.Kernel(k.Name) == nil }) {
		return // The project has just been loaded again, and its snapshot follows.
	}
	missing, remarks := audit.Unlinkable(ws, kernels), map[string]rebuild.Remark{}
	var unlinkable, unloadable []string
	skipped := ""
	for _, k := range kernels {
		load, tried := r.loads[k.Artifact]
		if k.State != model.Fresh || !tried && len(missing[k.Name]) == 0 {
			continue
		}
		remark := rebuild.Remark{Artifact: k.Artifact}
		for _, symbol := range missing[k.Name] {
			warning := audit.LinkWarning(ws, k, symbol)
			remark.Diagnostics, unlinkable = append(remark.Diagnostics, warning), append(unlinkable, k.Name+": "+warning.Message)
		}
		switch {
		case !tried:
		case load.Status == gpu.Loaded:
			remark.Notes = []string{"loads"}
		case load.Status == gpu.Skipped:
			skipped = "load check skipped: " + load.Detail
			remark.Notes = []string{skipped}
		case load.OtherGPU && hasOtherTarget(kernels, k):
			remark.Notes = []string{"for another GPU"}
		case load.Status == gpu.Failed:
			remark.Notes, unloadable = []string{"does not load"}, append(unloadable, k.Name+" compiles, but does not load: "+load.Detail)
			remark.Diagnostics = append(remark.Diagnostics, model.Diagnostic{Severity: model.Error, Message: "the driver cannot load " + k.Name + ": " + load.Detail})
		}
		remarks[k.Name] = remark
	}
	r.Report(rebuild.News{Remarks: remarks, Notices: notices(
		model.Notice{Text: firstOf(unlinkable)},
		model.Notice{Text: cmp.Or(firstOf(unloadable), skipped), Problem: len(unloadable) > 0},
	)})
}

func hasOtherTarget(kernels []*model.Kernel, k *model.Kernel) bool {
	return slices.ContainsFunc(kernels, func(other *model.Kernel) bool { return other.Source == k.Source && other.Arch != k.Arch })
}
