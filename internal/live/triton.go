package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

// tritonBackend compares a module with the kernel that its process recorded for it. Several specialisations
// may have had the same code, and the observer cannot tell which of them a module is.
type tritonBackend struct{ variants []*triton.Recorded }

// recordedFor returns the backend of a module that Triton made, or nil.
func (j *Judge) recordedFor(l *link) *tritonBackend {
	if l.Module.File != "" {
		return nil
	}
	runs, _ := triton.Runs(j.ws.StateDir)
	distance := func(r *triton.Run) time.Duration { return r.Started().Sub(l.Started).Abs() }
	slices.SortStableFunc(runs, func(a, b *triton.Run) int { return cmp.Compare(distance(a), distance(b)) })
	for _, r := range runs {
		variants := lists.Without(r.Kernels, func(k *triton.Recorded) bool {
			if _, named := l.running.Entries[k.Symbol]; !named {
				return true
			}
			data, _ := os.ReadFile(k.Binary())
			image, _ := gpubin.ImageOf(data, l.running.Arch)
			return !reproduces(image, l.running)
		})

		if len(variants) > 0 {
			return &tritonBackend{variants}
		}
	}
	return nil
}

func (t *tritonBackend) key(*link) unitKey {
	key := ""
	for _, v := range t.variants {
		key += fmt.Sprintln(v.Specialisation, v.Run.ID)
	}
	return unitKey(key)
}

// kernelOf goes by the arguments, since a kernel's name changes as the program adds variants.
func (j *Judge) kernelOf(r *triton.Recorded) *project.Kernel {
	for _, k := range j.ws.Project.Kernels {
		if k.Function == r.Function && triton.Of(k.Job).Is(r.Specialisation) {
			return k
		}
	}
	return nil
}

// resolve compiles the files as the process imported them, and else as they were when it compiled, as after a reload.
func (t *tritonBackend) resolve(ctx context.Context, j *Judge, l *link, _ string) {
	r := t.variants[0]
	k := j.kernelOf(r)
	l.compiledHere = !r.Cached && !r.Overridden
	if k == nil {
		l.trouble = "a later run has replaced its kernel, or kdev.toml excludes " + j.ws.Show(r.Source)
		return
	}
	l.kernel = k.Name
	if l.base != nil || k.Blocked != "" {
		return
	}
	for _, read := range []reader{r.Run.Text, j.asOf(l.date())} {
		texts := source.Tree{}
		for path := range r.Run.Texts {
			if text, known := read(path); known {
				texts[path] = text
			}
		}
		if in, image := j.inspect(ctx, k, r, texts, true); reproduces(image, l.running) {
			l.base = &capture.Baseline{Inputs: in, Kernel: k.Name}
			return
		}
	}
}

// inspect returns what some texts give a kernel, which is zero if they do not compile. Files that texts lacks are read from the disk.
func (j *Judge) inspect(ctx context.Context, k *project.Kernel, r *triton.Recorded, texts source.Tree, compile bool) (in capture.Inputs, image *gpubin.Image) {
	scratch, err := j.ws.Store.Scratch()
	if err != nil {
		return in, nil
	}
	defer scratch.Remove()
	found, err := triton.Inspect(ctx, k.Job, scratch.Dir, triton.Question{Texts: texts, Hosts: r.Run.Copies(), FrontEndOnly: !compile})
	if err != nil || found.Failed {
		return in, nil
	}
	in = capture.Inputs{Sources: source.Tree{}, Host: digest.OfFields(found.Host)}
	for _, path := range found.Read {
		if path = filesys.Real(path); texts[path] != nil {
			in.Sources[path] = texts[path]
		} else if text, known := readNow(path); known && j.isOwn(path) {
			in.Sources[path] = text
		}
	}
	data, _ := os.ReadFile(found.Artifact) // The front end alone writes none.
	image, _ = gpubin.ImageOf(data, r.Arch)
	return in, image
}

func (t *tritonBackend) build(ctx context.Context, j *Judge, l *link) *build {
	first := j.buildVariant(ctx, l, t.variants[0])
	for _, v := range t.variants[1:] {
		if first.image != nil && j.buildVariant(ctx, l, v).id() != first.id() {
			return &build{kernel: first.kernel, source: first.source, failure: "several specialisations of " + v.Function + " had the same code, and the edit makes them differ"}
		}
	}
	return first
}

func (t *tritonBackend) buildWith(ctx context.Context, j *Judge, _ *link, current *build, read reader) *build {
	r := t.variants[0]
	b, texts := &build{kernel: current.kernel, source: current.source, recorded: r}, source.Tree{}
	for _, path := range slices.Concat(current.Sources.Paths(), slices.Collect(maps.Keys(r.Run.Texts))) {
		if text, known := read(path); known {
			texts[path] = text
		} else if current.Sources[path] != nil {
			b.failure = "kdev does not have the earlier text of " + j.ws.Show(path)
			return b
		}
	}
	if b.Inputs, b.image = j.inspect(ctx, j.kernelOf(r), r, texts, true); b.image == nil {
		b.failure = current.source + " does not compile"
	}
	return b
}

func (j *Judge) buildVariant(ctx context.Context, l *link, r *triton.Recorded) *build {
	b, k := &build{kernel: l.kernel, source: j.ws.Show(r.Source)}, j.kernelOf(r)
	if k == nil {
		b.failure = "the project no longer has the kernel " + l.kernel
		return b
	}
	b.kernel, b.origin, b.recorded = k.Name, k.Origin, r
	result, err := j.compile(ctx, k, nil)
	if b.fail(j, k, result, err) {
		return b
	}
	key := buildKey{result.Artifact.Sum, result.Record.Identity(), k.Name + r.Run.ID}
	if known := j.builds[key]; known != nil {
		return known
	}
	texts := source.Tree{}
	for _, f := range result.Record.Inside {
		if f.Kind == record.Data {
			texts[filesys.Real(f.Path)], _ = readNow(f.Path)
		}
	}
	steady := j.ws.Engine.NewChecker().Compare(result.Record.Inside, k.Job.Command).Level <= record.Restamped
	b.Inputs, _ = j.inspect(ctx, k, r, texts, false)
	if !steady || b.Host.IsZero() {
		b.failure = b.source + " is being saved"
		return b
	}
	if b.image, err = j.imageOf(result, l.running.Arch); err != nil {
		b.failure = fmt.Sprintf("the build of %s has no code for %s, which the program runs", b.kernel, l.running.Arch)
	}
	return j.remember(key, b)
}

// checkLauncher stands in for checkParameters. Triton makes a launcher for each build, and the program keeps the old one.
func (e *edit) checkLauncher(symbol string) string {
	r, image := e.current.recorded, e.current.image
	if _, exists := image.Entries[symbol]; !exists {
		return fmt.Sprintf("%s no longer has %s", e.current.source, symbol)
	} else if image.Notes == nil || image.Notes.Launch != r.Launch {
		return "the new " + symbol + " needs other warps, scratch memory or tensor descriptors than its launcher passes"
	}
	return ""
}

// sharedOf returns the dynamic shared memory that an image needs, or nil if that is for the host to say.
func sharedOf(image *gpubin.Image) *uint32 {
	if image.Notes == nil {
		return nil
	}
	return &image.Notes.Shared
}

// recordedParameters names the arguments of a launch. Triton appends pointers of its own.
func recordedParameters(r *triton.Recorded, count int) []source.Parameter {
	var list []source.Parameter
	for name, kind := range r.Parameters() {
		list = append(list, source.Parameter{Name: name, Type: kind})
	}
	if count-len(list) != triton.HiddenParameters {
		return nil
	}
	return append(list, make([]source.Parameter, triton.HiddenParameters)...)
}
