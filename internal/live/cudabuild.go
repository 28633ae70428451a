package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func (cudaBackend) build(ctx context.Context, j *Judge, l *link) *build {
	k := j.ws.Kernel(l.kernel)
	if k == nil { // It may have been renamed, as when a second command for its source is recorded.
		failed := &build{kernel: l.kernel, source: l.kernel, failure: "the project no longer has the kernel " + l.kernel}
		l.base, l.kernel, l.tried = nil, "", ""
		return failed
	}
	b := j.buildKernel(ctx, k, l.running.Arch)
	for _, name := range l.rivals() {
		rival := j.ws.Kernel(name)
		if rival == nil || b.image == nil {
			continue
		}
		other := j.buildKernel(ctx, rival, l.running.Arch)
		for symbol := range l.running.Entries {
			if other.image == nil || other.image.Entries[symbol].Hash != b.image.Entries[symbol].Hash {
				return b.ambiguous(name)
			}
		}
	}
	return b
}

func (j *Judge) buildKernel(ctx context.Context, k *project.Kernel, arch string) *build {
	b := &build{kernel: k.Name, source: k.Source, origin: k.Origin, guessed: k.GuessedFlags}
	text, _ := os.ReadFile(k.Job.Source) // The compile says that it is gone.
	b.Sources = (source.Tree{filesys.Real(k.Job.Source): text})
	if recorded.KeptFolder(j.ws.StateDir, k.Job.Source) != "" {
		b.source, b.spelled, b.kept = k.Name, spelledPart(text), filesys.Real(k.Job.Source)
	}
	derived := retargeted(k, arch)
	result, err := j.compile(ctx, k, derived)
	if b.fail(j, k, result, err) {
		return b
	}
	if result.Record == nil || k.Job.Relocatable {
		b.failure = "the code of " + b.source + " is not final until it is linked, or kdev cannot see what its compiler reads"
		return b
	}
	key := buildKey{result.Artifact.Sum, result.Record.Identity(), k.Name + arch}
	if known := j.builds[key]; known != nil {
		return known
	}
	if derived == nil && j.effort == Compile { // A result that the program's own build stored joins the history, where previews start from.
		j.ws.Builder().Check(j.ws.Engine.NewChecker(), k)
	}
	var steady bool
	if b.Inputs, steady = j.inputsOf(k, result); !steady {
		b.failure = b.source + " is being saved"
		return b
	}
	if b.image, err = j.imageOf(result, arch); err != nil {
		b.failure = fmt.Sprintf("the build of %s has no code for %s, which the program runs", b.kernel, arch)
	}
	return j.remember(key, b)
}

func (cudaBackend) buildWith(ctx context.Context, j *Judge, l *link, current *build, read reader) *build {
	return j.buildKernelWith(ctx, j.ws.Kernel(l.kernel), l.running.Arch, current, read)
}

// buildKernelWith compiles a kernel with other texts for its files. It gives current if those are today's.
func (j *Judge) buildKernelWith(ctx context.Context, k *project.Kernel, arch string, current *build, read reader) *build {
	b := &build{kernel: current.kernel, source: current.source, failure: "kdev does not have the earlier text of " + current.source}
	path := filesys.Real(k.Job.Source)
	text, known := read(path)
	if recorded.KeptFolder(j.ws.StateDir, k.Job.Source) != "" { // A kept source never changes.
		text, known = readNow(path)
	}
	spelling := slices.IndexFunc(k.Job.Command.Args, func(arg string) bool { return k.Job.Command.Abs(arg) == k.Job.Source })
	if !known || spelling < 0 {
		return b
	}
	f := source.Flattener{Search: k.Job.Search, Inlines: j.isOwn, Read: read, Files: source.Tree{path: text}}
	flat := f.Flatten(text, k.Job.Command.Args[spelling], filepath.Dir(k.Job.Source))
	if f.Unknown != "" {
		return b
	}
	if !slices.ContainsFunc(f.Files.Paths(), func(path string) bool {
		now, _ := os.ReadFile(path) // One that is gone has changed.
		return !bytes.Equal(now, f.Files[path])
	}) {
		return current
	}
	folder, err := keep(j.ws.StateDir, map[string][]byte{filepath.Base(path): flat})
	cmd := cmp.Or(retargeted(k, arch), k.Job).Command
	cmd.Args = slices.Clone(cmd.Args)
	cmd.Args[spelling] = filepath.Join(folder, filepath.Base(path))
	job, parseErr := k.Job.Family.Parse(cmd)
	b.failure = ""
	if errors.Join(err, parseErr) != nil {
		b.fail(j, k, nil, errors.Join(err, parseErr))
		return b
	}
	result, err := j.compile(ctx, k, job)
	if b.fail(j, k, result, err) {
		return b
	}
	b.Inputs = j.describeInputs(k, result.Host, result.Record)
	b.Sources = f.Files
	for path, text := range current.Sources { // Those behind a computed include were read as they are now.
		if then, _ := read(path); b.Sources[path] == nil && then != nil && !bytes.Equal(then, text) {
			b.failure = "kdev cannot compile the earlier text of " + j.ws.Show(path)
			return b
		} else if b.Sources[path] == nil && then != nil {
			b.Sources[path] = text
		}
	}
	b.image, err = j.imageOf(result, arch)
	b.fail(j, k, result, err)
	return b
}

// retargeted returns a kernel's job for the target that a program runs, or nil if the kernel's own serves.
func retargeted(k *project.Kernel, arch string) *toolchain.Job {
	if len(k.Job.Targets) != 1 {
		return nil
	}
	cmd := k.Job.Command
	cmd.Args = slices.Clone(cmd.Args)
	toolchain.Retarget(cmd.Args[1:], k.Job.Targets[0], arch)
	if slices.Equal(cmd.Args, k.Job.Command.Args) {
		return nil
	}
	job, _ := k.Job.Family.Parse(cmd) // If it fails, the kernel's own build shows that it lacks the target.
	return job
}

func (j *Judge) imageOf(result *engine.Result, arch string) (*gpubin.Image, error) {
	data, err := j.ws.Store.ReadBlob(result.Artifact)
	if err != nil {
		return nil, err
	}
	return gpubin.ImageOf(data, arch)
}
