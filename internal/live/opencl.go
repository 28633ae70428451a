package live

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// openCLBackend compares texts. A driver's binary cannot be read, so kdev compiles the text that the
// program built, and the one that it would build now, with the program's options.
type openCLBackend struct{}

func compileOf(m journal.Module) families.InProcess {
	return families.InProcess{Language: lang.OpenCL, Dir: m.Dir, Options: []string{m.Options}}
}

func (openCLBackend) key(l *link) unitKey {
	return unitKey(fmt.Sprint(l.Module.Dir, l.Module.Options, l.base.Pieces, l.base.Rivals))
}

func (openCLBackend) resolve(ctx context.Context, j *Judge, l *link, raw string) {
	if len(l.data) == 0 {
		l.trouble, l.library = "the program did not build it from source with clBuildProgram", true
		return
	}
	key := digest.OfFields(l.Module.Record, fmt.Sprint(l.Module.ID))
	if l.base = cmp.Or(l.base, j.storedBaseline(key)); l.base == nil {
		if l.base = j.traceText(l, raw); l.base == nil {
			return
		}
		j.keepBaseline(l, key, l.base)
	}
	b := j.buildText(ctx, l, l.base.Flat, l.base.Sources)
	l.running, l.trouble = b.image, b.failure
}

// traceText finds the files that a program's text came from, as they were when it was built.
func (j *Judge) traceText(l *link, name string) *capture.Baseline {
	then := j.index.Then(l.date())
	base := &capture.Baseline{Pieces: source.Split(l.data, then)}
	j.findRivals(l, base, then)
	flat, f := j.flatten(l, base.Pieces, j.asOf(l.date()))
	if f.Unknown != "" {
		l.trouble = j.ws.Show(f.Unknown) + " was saved before kdev had read what the program compiled"
		return nil
	}
	base.Flat, base.Sources = flat, f.Files
	inFile := slices.ContainsFunc(f.Files.Paths(), func(path string) bool { return j.isOwn(path) && cpp.HasWord(f.Files[path], name) })
	files := j.index.Now()
	defining := lists.Without(j.index.Mentioning(name), func(path string) bool {
		language, _ := lang.Of(path)
		return language != lang.OpenCL || !slices.Contains(source.Entries(files[path]), name)
	})

	switch {
	case inFile:
	case len(defining) == 1:
		base.Pieces, base.Copy = []source.Piece{{File: defining[0]}}, !source.SameTokens(l.data, then[defining[0]])
		base.Sources[defining[0]] = l.data
	case len(defining) > 1:
		l.trouble = "the program compiled a text that is none of the files which define this function"
		return nil
	case len(j.index.Mentioning(name)) == 0 && !slices.ContainsFunc(f.Files.Paths(), j.isOwn):
		l.trouble, l.library = "no file of the project has this function", true
		return nil
	}
	return base
}

// findRivals chooses among files with equal texts by the names that the program uses, and notes those that remain.
func (j *Judge) findRivals(l *link, base *capture.Baseline, then source.Tree) {
	for i, piece := range base.Pieces {
		alike := slices.DeleteFunc(then.Paths(), func(path string) bool {
			return piece.File == "" || !bytes.Equal(bytes.TrimSpace(then[path]), bytes.TrimSpace(then[piece.File]))
		})
		for _, isNamed := range []func(string) bool{
			func(path string) bool {
				return slices.ContainsFunc(l.Args, func(arg string) bool { return filesys.Real(filesys.Abs(l.Dir, arg)) == path })
			},
			func(path string) bool { return len(j.index.Mentioning(filepath.Base(path))) > 0 },
		} {
			if len(alike) > 1 && slices.ContainsFunc(alike, isNamed) {
				alike = slices.DeleteFunc(alike, func(path string) bool { return !isNamed(path) })
			}
		}
		if len(alike) > 0 {
			base.Pieces[i].File, base.Rivals = alike[0], append(base.Rivals, alike[1:]...)
		}
	}
}

// flatten gives the text of some pieces with all its headers.
func (j *Judge) flatten(l *link, pieces []source.Piece, read reader) ([]byte, *source.Flattener) {
	f := &source.Flattener{Files: source.Tree{}, Inlines: func(string) bool { return true }, Read: read}
	if job, err := j.textJob(l, "program"+lang.OpenCL.Traits().Extension); err == nil {
		f.Search = job.Search
	}
	name := ""
	text := source.Join(pieces, func(path string) []byte {
		text, known := f.Read(path)
		if !known {
			f.Unknown = path
		}
		f.Files[path] = text
		return text
	})
	if len(pieces) == 1 {
		name = pieces[0].File
	}
	return f.Flatten(text, name, ""), f
}

func (j *Judge) textJob(l *link, path string) (*toolchain.Job, error) {
	return families.Parse(compileOf(l.Module).Command(j.ws.Env, path, path+".out"))
}

func (o openCLBackend) build(ctx context.Context, j *Judge, l *link) *build {
	return o.buildWith(ctx, j, l, nil, readNow)
}

func (openCLBackend) buildWith(ctx context.Context, j *Judge, l *link, _ *build, read reader) *build {
	flat, f := j.flatten(l, l.base.Pieces, read)
	if f.Unknown != "" {
		b := j.describeText(l, f.Files)
		b.failure = "cannot read " + j.ws.Show(f.Unknown)
		return b
	}
	b := j.buildText(ctx, l, flat, f.Files)
	for _, rival := range l.base.Rivals {
		text, exists := read(rival)
		if exists && !slices.ContainsFunc(l.base.Pieces, func(p source.Piece) bool { return p.File != "" && source.SameTokens(f.Files[p.File], text) }) {
			return b.ambiguous(j.ws.Show(rival))
		}
	}
	return b
}

func (j *Judge) describeText(l *link, files source.Tree) *build {
	b := &build{Inputs: capture.Inputs{Sources: files}}
	for _, p := range l.base.Pieces {
		b.spelled = append(b.spelled, p.Text...)
		if p.File != "" && (b.source == "" || len(source.Entries(files[p.File])) > 0) {
			b.source = j.ws.Show(p.File)
		}
	}
	for _, name := range source.Entries(b.spelled) {
		if holders := j.index.Mentioning(name); b.source == "" && len(holders) > 0 {
			b.source = j.ws.Show(holders[0])
		}
	}
	if own := slices.IndexFunc(files.Paths(), j.isOwn); b.source == "" && own >= 0 {
		b.source = j.ws.Show(files.Paths()[own])
	}
	b.kernel = b.source
	return b
}

// buildText compiles a flat text. The image's data is that text, which is what a driver takes.
func (j *Judge) buildText(ctx context.Context, l *link, flat []byte, files source.Tree) *build {
	key := buildKey{inputs: digest.Of(flat), unit: string(l.backend.key(l))}
	if known := j.builds[key]; known != nil {
		return known
	}
	b, name := j.describeText(l, files), "program"+lang.OpenCL.Traits().Extension
	folder, err := keep(j.ws.StateDir, map[string][]byte{name: flat})
	var job *toolchain.Job
	if err == nil {
		job, err = j.textJob(l, filepath.Join(folder, name))
	}
	if err != nil {
		b.fail(j, nil, nil, err)
		return b
	}
	k := &project.Kernel{Job: job}
	result, err := j.compile(ctx, k, job)
	if b.fail(j, k, result, err) {
		if b.broken {
			j.remember(key, b)
		}
		return b
	}
	code, err := gpubin.ReadFile(j.ws.Store.Path(result.Artifact))
	if b.fail(j, k, result, err) {
		return b
	}
	// Where the driver may take another branch than kdev's compiler, every token counts for every function.
	var unseen digest.Sum
	if source.AsksDriver(flat) {
		unseen = source.CodeFingerprint(flat)
	}
	b.image = &gpubin.Image{Data: flat, Entries: map[string]gpubin.Entry{}}
	for _, f := range code.Functions {
		b.image.Entries[f.Symbol] = gpubin.Entry{Raw: f.Symbol, Hash: digest.OfFields(f.Hash.String(), unseen.String())}
	}
	if slices.ContainsFunc(cpp.Scan(flat).Includes, func(include cpp.Include) bool { return include.Form == cpp.Computed && !include.Dead }) {
		b.image, b.failure = nil, b.source+" has an #include that a macro names, so kdev cannot tell which text the driver compiled"
	} else if read := j.ownHeaders(result); len(read) > 0 {
		b.image, b.failure = nil, "kdev cannot follow how "+b.source+" includes "+j.ws.Show(read[0])+", so it cannot tell which text the driver compiled"
	}
	return j.remember(key, b)
}

// ownHeaders lists the project's files that the compile of a flat text still read, as through #include_next.
func (j *Judge) ownHeaders(result *engine.Result) (paths []string) {
	for _, f := range cmp.Or(result.Record, &record.Record{}).Inside {
		if path := filesys.Real(f.Path); (f.Kind == record.Source || f.Kind == record.Data) && j.isOwn(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
