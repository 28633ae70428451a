package audit

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// hostBuild is the host code of one version of a kernel.
type hostBuild struct {
	*version // nil for today's
	code     *gpubin.HostCode
	// sameSide says that its host fingerprint is today's, so that only line numbers can differ.
	sameSide bool
}

// withHostSide takes a file whose device code is current, and calls it current only if its host side is too.
// Grid, block and shared-memory sizes live there.
func (a *auditor) withHostSide(ctx context.Context, t *target, k *kernelHistory, device *assessment) *assessment {
	if !k.Job.Language.Traits().HasHostCode {
		return device
	}
	program, err := gpubin.OpenProgram(t.file)
	if program == nil && err == nil {
		return device
	}
	edit := a.hostEditAfter(t, k)
	var builds []hostBuild
	if err == nil {
		builds = a.hostBuilds(ctx, t, k, program)
	}
	var codes []*gpubin.HostCode
	for _, b := range builds {
		codes = append(codes, b.code)
	}
	matching := slices.DeleteFunc(builds, func(b hostBuild) bool { return !program.Has(b.code, codes...) })
	r := &assessment{verdict: model.AuditUnknown, basis: model.ByCode, deviceCurrent: true}
	switch today := slices.ContainsFunc(matching, func(b hostBuild) bool { return b.sameSide }); {
	case today && (edit == "" || !program.IsLinked()):
		device.detail += ", on the host and on the device"
		device.hostCurrent = true
		return device
	case !today && len(matching) > 0:
		r.verdict, r.lacks = model.AuditStale, matching[0].Changes
		r.detail = fmt.Sprintf("it lacks %s: its device code is current, but its host code matches %s", k.lacks(matching[0].version), matching[0].Name)
	case edit != "":
		r.basis, r.suspect = model.ByTime, true
		r.detail = fmt.Sprintf("its device code is current, but %s was edited after it, and kdev cannot show that its host code has that edit", a.w.Show(edit))
	default:
		r.detail = "its device code is current, and kdev saw no later edit to its host side; it has no build to compare its host code with"
		if k.GuessedFlags {
			r.detail += ", which `kdev run -- YOUR_BUILD` would record"
		}
	}
	return r
}

// hostEditAfter returns a source whose edit may have changed the host side after the file was written, or "".
func (a *auditor) hostEditAfter(t *target, k *kernelHistory) string {
	last := k.history.Last()
	if then := k.buildAt(t.modified); then != nil && then.Build.Host == last.Host && !last.Host.IsZero() &&
		(!then.Build.Time.After(t.modified) || a.wasOnDisk(then, t.changed)) {
		return ""
	}
	for _, path := range k.files() {
		if a.tokensEdited(path, t) {
			return path
		}
	}
	return ""
}

// hostBuilds returns the host code of today's sources, and of earlier ones. It compiles only what the
// history lacks, and earlier sources only if they could settle the question.
func (a *auditor) hostBuilds(ctx context.Context, t *target, k *kernelHistory, program *gpubin.Program) (builds []hostBuild) {
	last := k.history.Last()
	add := func(v *version, artifact string, sameSide bool) bool {
		code, err := gpubin.ReadHostCode(artifact)
		if err == nil {
			builds = append(builds, hostBuild{v, code, sameSide})
		}
		return err == nil
	}
	job := k.Job
	if add(nil, a.w.Store.Path(last.Artifact), true) {
		seen := map[digest.Sum]bool{last.Artifact.Sum: true}
		for _, v := range k.builds() {
			if !seen[v.Build.Artifact.Sum] && !v.Build.Host.IsZero() {
				seen[v.Build.Artifact.Sum] = add(v, a.w.Store.Path(v.Build.Artifact), v.Build.Host == last.Host)
			}
		}
	} else if job = a.jobWithHost(t, k); job == nil || !add(nil, a.objectOf(ctx, k, job, nil), true) {
		return nil
	}
	if !a.compileHosts || slices.ContainsFunc(builds, func(b hostBuild) bool { return program.Has(b.code) }) {
		return builds
	}
	// The file may also have been linked anew from an old object.
	earlier := slices.Concat([]*version{k.buildAt(t.modified)}, lists.First(k.builds(), 1), k.committed(ctx))
	earlier = slices.Compact(lists.Keep(earlier, func(v *version) bool {
		return v != nil && len(v.Edits(a.w.Root)) > 0 && (v.Build == nil || job != k.Job)
	}))
	for _, v := range lists.First(earlier, maxRecompiles) {
		if add(v, a.objectOf(ctx, k, job, v), v.Build != nil && v.Build.Host == last.Host) && program.Has(builds[len(builds)-1].code) {
			break
		}
	}
	return builds
}

// jobWithHost returns the kernel's command as it would compile both sides for the file's target, or nil.
func (a *auditor) jobWithHost(t *target, k *kernelHistory) *toolchain.Job {
	job := k.Job
	if t.code != nil && len(k.lastCode().Functions) > 0 {
		job = ownCommand(k, t)
	}
	compiler, able := k.Job.Family.(toolchain.HostCompiler)
	if !able || job == nil || !a.compileHosts || t.cache != nil {
		return nil
	}
	job, _ = k.Job.Family.Parse(compiler.WithHost(job))
	return job
}

// objectOf returns the path of what a job gives for a version of the kernel, or for today's if v is nil. It is "" on any failure.
func (a *auditor) objectOf(ctx context.Context, k *kernelHistory, job *toolchain.Job, v *version) string {
	variant := *k.Kernel
	variant.Job = job
	if v == nil { // Outside a sandbox, __FILE__ is as the user's build spells it.
		result, err := a.w.Engine.Build(ctx, a.w.Request(&variant))
		if err != nil || result.Status != engine.Good {
			slog.Debug("cannot compile the host side", "kernel", k.Name, "error", err)
			return ""
		}
		return a.w.Store.Path(result.Artifact)
	}
	if result := k.compileIn(ctx, job, v.Changes); result != nil {
		return result.Artifact
	}
	return ""
}
