package audit

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// commandGuess returns a job that may compile a kernel as a file's maker did, or nil.
// Code can be compared only under one command: another target, or one flag, changes every hash.
type commandGuess func(k *kernelHistory, t *target) *toolchain.Job

// ownCommand is the kernel's own command, for the file's target and with its cache's flags.
func ownCommand(k *kernelHistory, t *target) *toolchain.Job {
	cmd, arch := k.Job.Command, k.archOf(t)
	cmd.Args = slices.Clone(cmd.Args)
	if arch != "" && len(k.Job.Targets) == 1 && arch != k.lastCode().Functions[0].Arch {
		toolchain.Retarget(cmd.Args[1:], k.Job.Targets[0], arch)
	}
	if t.cache != nil && (t.cache.Compiler == "" || k.Job.Language == lang.CUDA) {
		cmd.Args = append(cmd.Args, t.cache.Flags...)
	}
	if slices.Equal(cmd.Args, k.Job.Command.Args) {
		return k.Job
	}
	job, _ := k.Job.Family.Parse(cmd)
	return job
}

// cacheCommand is the plain command of the cache's own compiler, with the kernel's folders and macros.
func cacheCommand(k *kernelHistory, t *target) *toolchain.Job {
	if t.cache == nil || t.cache.Compiler == "" || k.Job.Language != lang.CUDA {
		return nil
	}
	flags := slices.Concat(t.cache.OwnFlags, t.cache.Flags)
	for _, folder := range slices.Concat(k.Job.Search.Quote, k.Job.Search.Angle) {
		flags = append(flags, "-I"+folder.Path)
	}
	for _, macro := range k.Job.Search.Defines {
		flags = append(flags, "-D"+macro)
	}
	family, err := families.Choose(k.Job.Language, t.cache.Compiler, k.Job.Command.Env)
	if err != nil {
		return nil
	}
	spec := toolchain.Spec{Language: k.Job.Language, Source: k.Job.Source, Output: k.Job.Output, Arch: k.archOf(t), Flags: flags}
	job, _ := family.Parse(family.Default(k.Job.Command.Dir, k.Job.Command.Env, spec))
	return job
}

// archOf returns the target for which the file has the kernel's functions: the kernel's own if it can.
func (k *kernelHistory) archOf(t *target) (arch string) {
	for _, ours := range k.lastCode().Functions {
		for _, theirs := range t.code.Functions {
			vendor, _ := gpu.VendorOf(theirs.Arch)
			if ourVendor, _ := gpu.VendorOf(ours.Arch); ours.Symbol != theirs.Symbol || vendor != ourVendor {
				continue
			}
			if arch = theirs.Arch; arch == ours.Arch {
				return arch
			}
		}
	}
	return arch
}

type compileKey struct {
	command string
	version *version
}

// codeOf returns what a job gives for a version of the kernel, or for today's if v is nil. It is nil on any failure.
func (k *kernelHistory) codeOf(ctx context.Context, job *toolchain.Job, v *version) *gpubin.Binary {
	switch {
	case job == nil || job.Program == "":
		return nil
	case job == k.Job && v == nil:
		return k.lastCode()
	case job == k.Job && v.SameCommand:
		return v.code
	}
	key := compileKey{strings.Join(job.Command.Args, "\x00"), v}
	if code, tried := k.compiled[key]; tried {
		return code
	}
	var changes sandbox.Changes
	if v != nil {
		changes = v.Changes
	}
	k.compiled[key] = nil
	if result := k.compileIn(ctx, job, changes); result != nil {
		k.compiled[key] = result.Code
	}
	return k.compiled[key]
}

// compileIn runs a job in a sandbox with some files changed. It returns nil if that cannot be done.
func (k *kernelHistory) compileIn(ctx context.Context, job *toolchain.Job, changes sandbox.Changes) *sandbox.Result {
	variant := *k.Kernel
	variant.Job = job
	box, err := sandbox.Open(ctx, k.w, &variant, k.files())
	if err != nil {
		slog.Debug("cannot open a sandbox", "kernel", k.Name, "error", err)
		return nil
	}
	defer box.Close()
	result, err := box.Compile(ctx, changes)
	if err != nil {
		slog.Debug("cannot compile for the audit", "kernel", k.Name, "error", err)
		return nil
	}
	return result
}
