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
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// cudaBackend compares a module with the builds of the project's kernels.
type cudaBackend struct{}

// maxCandidates is how many kernels are compiled to find the one that a module came from.
const maxCandidates = 6

func (cudaBackend) key(l *link) unitKey {
	return unitKey(fmt.Sprint(l.kernel, "\n", l.running.Arch, l.rivals()))
}

func (cudaBackend) resolve(ctx context.Context, j *Judge, l *link, raw string) {
	if l.running == nil {
		var err error
		if l.running, err = gpubin.ImageFor(l.data, l.Capability); err != nil {
			l.trouble, l.library = "kdev cannot read its module: "+err.Error(), true
			return
		}
	}
	if recorded := j.recordedFor(l); recorded != nil {
		l.backend = recorded
		recorded.resolve(ctx, j, l, raw)
		return
	}
	key := digest.OfFields(digest.Of(l.running.Data).String(), l.Module.File, fmt.Sprint(l.Module.Modified))
	if base := cmp.Or(l.base, j.storedBaseline(key)); base != nil && j.ws.Kernel(base.Kernel) != nil {
		l.base, l.kernel = base, base.Kernel
		return
	}
	symbol := gpubin.Symbol(raw)
	candidates := j.candidates(l, symbol)
	l.base, l.kernel = nil, ""
	candidates = candidates[:min(len(candidates), maxCandidates)]
	for _, k := range candidates {
		current := j.buildKernel(ctx, k, l.running.Arch)
		if base := j.findBaseline(ctx, l, k, current); base != nil {
			base.Rivals = j.rivalsOf(ctx, l, k, candidates)
			if ctx.Err() != nil {
				l.kernel = k.Name
				return
			}
			l.base, l.kernel = base, k.Name
			if base.Doubt == "" {
				j.keepBaseline(l, key, base)
			}
			return
		}
		if l.kernel == "" && current.defines(symbol) {
			l.kernel = k.Name
		}
	}
	if l.kernel == "" {
		l.library, l.trouble = true, "no kernel of the project gives this function"
		if l.Module.File == "" && isSpelledInC(j.index, gpubin.PlainName(symbol)) && !l.compiledHere {
			l.trouble += "; if a JIT's cache served it, clear that cache once, so that kdev sees the compile"
		}
	}
}

// rivalsOf lists the kernels that a module may have come from just as well as from k, such as a copy of its source.
func (j *Judge) rivalsOf(ctx context.Context, l *link, k *project.Kernel, candidates []*project.Kernel) (rivals []string) {
	named := func(k *project.Kernel) bool { return filesys.Stem(k.Job.Source) == filesys.Stem(l.Module.File) }
	for _, other := range candidates {
		if other == k || named(k) && !named(other) || k.Origin == model.Recorded && other.Origin != model.Recorded {
			continue
		}
		if j.earlierBuild(other, l.running, time.Now()) != nil || reproduces(j.buildKernel(ctx, other, l.running.Arch).image, l.running) {
			rivals = append(rivals, other.Name)
		}
	}
	return rivals
}

// defines reports whether a build has a function of a symbol's name. Without an image, its source has to show it.
func (b *build) defines(symbol string) bool {
	name := gpubin.PlainName(symbol)
	if b.image == nil {
		return slices.ContainsFunc(b.Sources.Paths(), func(path string) bool { return slices.Contains(source.Entries(b.Sources[path]), name) })
	}
	for other := range b.image.Entries {
		if gpubin.PlainName(other) == name {
			return true
		}
	}
	return false
}

// kernelsWith lists, without compiling, the kernels that may have a function of a name: those declared for it, and
// those that read a file which mentions it. If none does, a macro may make the name, and with orAll any CUDA kernel may have it.
func (j *Judge) kernelsWith(name string, orAll bool) []*project.Kernel {
	files, mentions := j.index.Now(), slices.Clone(j.index.Mentioning(name))
	for _, k := range j.ws.Project.Kernels {
		if k.Job.Language == lang.CUDA && files[k.Job.Source] == nil {
			if files[k.Job.Source], _ = readNow(k.Job.Source); cpp.HasWord(files[k.Job.Source], name) {
				mentions = append(mentions, k.Job.Source)
			}
		}
	}
	reaches := source.Includers(files, mentions)
	return slices.DeleteFunc(slices.Clone(j.ws.Project.Kernels), func(k *project.Kernel) bool {
		if k.Job.Language != lang.CUDA {
			return !strings.HasSuffix("."+k.Function, "."+name)
		}
		return !reaches[k.Job.Source] && !reaches[filesys.Real(k.Job.Source)] && (len(mentions) > 0 || !orAll)
	})
}

// candidates lists the CUDA kernels that may have a function, the likeliest first.
func (j *Judge) candidates(l *link, symbol string) []*project.Kernel {
	name, scores := gpubin.PlainName(symbol), map[*project.Kernel]int{}
	all := slices.DeleteFunc(j.kernelsWith(name, l.Module.File != ""), func(k *project.Kernel) bool { return k.Job.Language != lang.CUDA })
	for _, k := range all {
		text, _ := readNow(k.Job.Source)
		signs := []bool{
			j.earlierBuild(k, l.running, time.Now()) != nil, k.Origin == model.Recorded, slices.Contains(source.Entries(text), name),
			filesys.Stem(k.Job.Source) == filesys.Stem(l.Module.File), !k.GuessedFlags,
		}
		for i, sign := range signs {
			if sign {
				scores[k] += 1 << (len(signs) - i)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *project.Kernel) int { return cmp.Compare(scores[b], scores[a]) })
	return all
}

// earlierBuild returns the latest build of a kernel, up to a time, that has the running code.
func (j *Judge) earlierBuild(k *project.Kernel, running *gpubin.Image, until time.Time) *history.Build {
	for _, b := range slices.Backward(j.ws.History.Kernel(k.Name).Builds) {
		code, err := j.ws.Results().Code(k, &b)
		if err != nil || b.Time.After(until) {
			continue
		}
		image := &gpubin.Image{Entries: map[string]gpubin.Entry{}}
		for _, f := range code.Parts() {
			if f.Arch == running.Arch {
				image.Entries[f.Symbol] = gpubin.Entry{Hash: f.Hash}
			}
		}
		if reproduces(image, running) {
			return &b
		}
	}
	return nil
}

// findBaseline looks for sources that give the running code. Where the module lies in a program or
// a library, they must also be those that its host side was built from, and only dates can tell that.
func (j *Judge) findBaseline(ctx context.Context, l *link, k *project.Kernel, current *build) *capture.Baseline {
	var doubtful *capture.Baseline
	certain := func(in capture.Inputs) bool {
		for _, path := range in.Sources.Paths() {
			if then, known := j.index.At(path, l.made()); l.Module.Embedded && (!known || !source.SameTokens(then, in.Sources[path])) {
				doubtful = cmp.Or(doubtful, &capture.Baseline{Inputs: in, Kernel: k.Name, Doubt: j.savedAfterBuild(j.ws.Show(path), l)})
				return false
			}
		}
		return true
	}
	if reproduces(current.image, l.running) && certain(current.Inputs) {
		return &capture.Baseline{Inputs: current.Inputs, Kernel: k.Name}
	}
	// An edit may have come before kdev had compiled the sources that it replaced.
	if then := j.buildKernelWith(ctx, k, l.running.Arch, current, j.asOf(l.made())); then != current && reproduces(then.image, l.running) {
		return &capture.Baseline{Inputs: then.Inputs, Kernel: k.Name}
	}
	// That a build was kdev's last before the program's proves nothing: the host side may have been edited and built unseen.
	for _, until := range []time.Time{l.made(), time.Now()} {
		b := j.earlierBuild(k, l.running, until)
		if in, ok := j.inputsOfEarlier(k, b); ok && certain(in) {
			return &capture.Baseline{Inputs: in, Kernel: k.Name}
		}
	}
	return doubtful
}

func (j *Judge) inputsOfEarlier(k *project.Kernel, b *history.Build) (capture.Inputs, bool) {
	if b == nil {
		return capture.Inputs{}, false
	}
	stored, found := j.ws.History.Inputs(b.Inputs)
	rec, err := j.ws.History.Record(stored)
	if !found || err != nil {
		return capture.Inputs{}, false
	}
	in := j.describeInputs(k, b.Host, rec)
	in.Recipe = digest.OfFields(stored.Recipe...)
	for path, blob := range stored.Sources {
		if in.Sources[path], err = j.ws.History.Text(blob); err != nil {
			return in, false
		}
	}
	return in, true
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

// isSpelledInC tells a function that the project may write in CUDA C from one in a Python kernel language.
func isSpelledInC(index *source.Index, name string) bool {
	files := index.Now()
	return slices.ContainsFunc(index.Mentioning(name), func(path string) bool { return source.MayHaveEntries(files[path]) })
}
