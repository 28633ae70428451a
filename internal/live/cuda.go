package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	candidates = lists.First(candidates, maxCandidates)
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
	return lists.Without(j.ws.Project.Kernels, func(k *project.Kernel) bool {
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
			if then, known := j.index.At(path, l.date()); l.Module.Embedded && (!known || !source.SameTokens(then, in.Sources[path])) {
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
	if then := j.buildKernelWith(ctx, k, l.running.Arch, current, j.asOf(l.date())); then != current && reproduces(then.image, l.running) {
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

// isSpelledInC tells a function that the project may write in CUDA C from one in a Python kernel language.
func isSpelledInC(index *source.Index, name string) bool {
	files := index.Now()
	return slices.ContainsFunc(index.Mentioning(name), func(path string) bool { return source.MayHaveEntries(files[path]) })
}
