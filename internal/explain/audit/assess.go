package audit

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// assessment is the verdict on one file for one kernel, before other files and the caches' keys are taken into account.
type assessment struct {
	target  *target
	kernel  *kernelHistory
	verdict model.AuditVerdict
	basis   model.Basis
	detail  string
	lacks   sandbox.Changes // for a stale file, its sources as far as they differ from today's
	matched *gpubin.Binary  // for a file that is current by code, the build that shows it
	// deviceCurrent says that only the host side keeps it from being current.
	deviceCurrent bool
	hostCurrent   bool // its host code was compared, and is today's
	suspect       bool // it is unknown, but looks old
}

func (r *assessment) old() bool { return r.verdict == model.AuditStale || r.suspect }

func (a *auditor) findings(ctx context.Context) (findings []model.Finding) {
	var assessments []*assessment
	for _, t := range a.targets {
		found := a.assess(ctx, t)
		assessments = append(assessments, found...)
		if len(found) == 0 && (t.named || len(t.loaders) > 0) {
			findings = append(findings, a.unrelated(t))
		}
	}
	for _, r := range assessments {
		if r.old() && r.target.holder == nil {
			a.clearIfNoticed(r)
		}
	}
	for _, r := range assessments {
		if r.old() && r.target.holder == nil {
			a.clearIfSuperseded(r, assessments)
		}
	}
	for _, r := range assessments {
		findings = append(findings, a.finding(r))
	}
	return findings
}

// assess assesses a file for each kernel that it holds, by the strongest evidence there is.
func (a *auditor) assess(ctx context.Context, t *target) (assessments []*assessment) {
	kernels, sure := a.related(t)
	byCode := a.byCode(ctx, t, kernels)
	for _, k := range kernels {
		r := byCode[k]
		if r == nil && t.explained(k, byCode) && !slices.Contains(t.makers, k) {
			continue
		}
		if r == nil {
			r = a.byContent(ctx, t, k)
		}
		if r == nil && k.fresh && slices.Contains(t.makers, k) && k.lastCode() != nil && len(k.lastCode().Parts()) == 0 {
			r = &assessment{verdict: model.AuditCurrent, basis: model.ByCode, detail: "its source has no device code"}
		}
		if r == nil {
			r = a.byTime(t, k, sure)
		} else if r.verdict == model.AuditCurrent && r.basis == model.ByCode {
			r = a.withHostSide(ctx, t, k, r)
		}
		if h := t.holder; h != nil && h.hidden && r.verdict != model.AuditStale {
			r = a.byStart(ctx, t, k)
		} else if h != nil && r.verdict == model.AuditCurrent && a.overwritten(t, k) {
			r = suspicion("it is current, but was written after the process started, which may have loaded it earlier")
		}
		r.target, r.kernel = t, k
		assessments = append(assessments, r)
	}
	return assessments
}

// unrelated is the finding for a file that holds no kernel of the project.
func (a *auditor) unrelated(t *target) model.Finding {
	f := model.Finding{Path: a.w.Show(t.path), Verdict: model.AuditUnknown, Evidence: model.ByCode, Detail: "it has no function of a kernel that kdev could build"}
	if len(t.loaders) > 0 {
		f.Kernel, f.Detail = t.loaders[0].Name, "it has no function of the kernels that name it"
	}
	if t.code == nil {
		f.Evidence, f.Detail = model.ByContent, a.unreadable(t)
	}
	return f
}

// clearIfNoticed clears an old file whose program will notice that by itself.
func (a *auditor) clearIfNoticed(r *assessment) {
	t, k := r.target, r.kernel
	for _, path := range k.files() {
		edited := func() bool { return a.edited(path, t.modified, r.lacks[path] != nil) }
		switch {
		case t.ninja != nil && t.ninja.inputs[path] && statusOf(path).modified.After(t.modified):
			r.become(model.AuditWillRebuild, "ninja knows that "+a.w.Show(path)+" is newer, so "+t.cache.Name+" rebuilds it at the next start")
		case len(k.Covers) == 0 && t.cache != nil && t.cache.Hashes != nil && t.cache.Hashes(k.source(), path) && edited():
			r.become(model.AuditOrphan, t.cache.Name+"'s key covers "+a.w.Show(path)+", which has changed, so it no longer loads this entry")
		case workspace.MatchesAny(k.Covers, path) && edited():
			r.become(model.AuditWillRebuild, "the program's key covers "+a.w.Show(path)+", which has changed")
		default:
			continue
		}
		return
	}
}

func (r *assessment) become(verdict model.AuditVerdict, detail string) {
	r.verdict, r.detail, r.suspect = verdict, detail, false
}

// hashInPath takes a short run of digits for a size, not a hash.
var hashInPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)[0-9a-f]{8,}|\b[0-9a-f]{6,}\b`) })

// clearIfSuperseded clears an old entry of a content-keyed cache that has a later one in use.
func (a *auditor) clearIfSuperseded(r *assessment, all []*assessment) {
	t := r.target
	if t.cache != nil && !t.cache.Generations || t.cache == nil && len(t.loaders) == 0 {
		return
	}
	for _, other := range all {
		o := other.target
		inUse := other.verdict != model.AuditOrphan && other.verdict != model.AuditWillRebuild
		if other.kernel == r.kernel && o.holder == nil && inUse && o.modified.After(t.modified) && siblings(t, o) {
			r.become(model.AuditOrphan, "a later entry has taken its place: "+a.w.Show(o.path))
			return
		}
	}
}

// siblings reports whether two files differ in one hash of their paths, and have code for the same targets.
func siblings(x, y *target) bool {
	if hashInPath().ReplaceAllString(x.path, "\x00") != hashInPath().ReplaceAllString(y.path, "\x00") {
		return false
	}
	ours, theirs := strings.Split(x.path, "/"), strings.Split(y.path, "/")
	differing := 0
	for i := range ours {
		if ours[i] != theirs[i] {
			differing++
		}
	}
	return differing == 1 && (x.code == nil || y.code == nil || maps.Equal(newComparison(x.code).archs, newComparison(y.code).archs))
}
