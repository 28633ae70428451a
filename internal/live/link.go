package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// link joins a module of a process to its source in the project.
type link struct {
	capture.Origin
	backend backend
	data    []byte // as it was loaded
	// running is the module's code. For OpenCL that is kdev's own compile of its text.
	running *gpubin.Image
	// base is nil while no sources are shown to give running.
	base *capture.Baseline
	// kernel is the one that has the module's functions, even without a baseline. OpenCL needs none.
	kernel string
	// trouble is why there is nothing to compare the module with, or "".
	trouble string
	// library says that nothing ties the module to the project.
	library bool
	// compiledHere says that the process compiled a source with the module's function.
	compiledHere bool
	// tried is the state of the project in which resolving last gave no baseline.
	tried string
	// decided is the last decision on a swap.
	decided *decision
}

// made is the time at which the module's sources had the text that it was made from, at the latest.
func (l *link) made() time.Time {
	if l.Module.File != "" {
		return l.Module.Modified.Time()
	}
	return l.Module.Time.Time()
}

// date is made, for comparison with the dates of sources. Those may have been copied here along with the module's file.
func (l *link) date() source.Date {
	if now := source.DateOf(l.Module.File); now.Written.Equal(l.made()) {
		return now
	}
	return source.On(l.made())
}

// backend is what differs between CUDA, OpenCL and Triton.
type backend interface {
	// resolve sets the link's running code and its baseline, as far as they can be known. raw is one of its functions.
	resolve(ctx context.Context, j *Judge, l *link, raw string)
	// key is the same for links whose current build is.
	key(l *link) unitKey
	// build returns what the module's source gives now.
	build(ctx context.Context, j *Judge, l *link) *build
	// buildWith returns what it gives if its files have other texts.
	buildWith(ctx context.Context, j *Judge, l *link, current *build, read reader) *build
}

// reader returns a file's text, or false if that is not known.
type reader func(path string) ([]byte, bool)

func (j *Judge) asOf(when source.Date) reader {
	return func(path string) ([]byte, bool) { return j.index.At(path, when) }
}

func readNow(path string) ([]byte, bool) {
	text, err := os.ReadFile(path)
	return text, err == nil
}

var backends = map[journal.API]backend{journal.CUDA: cudaBackend{}, journal.OpenCL: openCLBackend{}}

type unitKey string

// reproduces reports whether each function of a running module has the same code in an image.
func reproduces(image, running *gpubin.Image) bool {
	for symbol, entry := range running.Entries {
		if image == nil || image.Entries[symbol].Hash != entry.Hash {
			return false
		}
	}
	return len(running.Entries) > 0
}

// linkOf returns nil for a library's function.
func (j *Judge) linkOf(ctx context.Context, p *journal.Process, f *journal.Function) *link {
	m, key := p.Modules[f.Module], linkKey{p.Folder, f.Module}
	l := j.links[key]
	if l == nil || l.base == nil && l.kernel == "" {
		if !mayBeProjects(j.index, m, f.Name) {
			return nil
		}
	}
	if l == nil {
		l = &link{Origin: capture.Origin{Module: *m, Capability: f.Capability, Args: p.Args(), Dir: p.Dir, Started: p.Started.Time()}, backend: backends[m.API]}
		l.data, _ = p.Image(m) // Resolving says that there is none.
		name := gpubin.PlainName(gpubin.Symbol(f.Name))
		l.compiledHere = slices.ContainsFunc(p.Compiles, func(c journal.Compile) bool { return cpp.HasWord([]byte(c.Source), name) })
		j.links[key] = l
	}
	j.resolve(ctx, l, f.Name)
	if l.library && len(j.index.Mentioning(gpubin.PlainName(gpubin.Symbol(f.Name)))) == 0 {
		return nil
	}
	return l
}

// resolve looks for a baseline, unless nothing has changed since it last found none.
func (j *Judge) resolve(ctx context.Context, l *link, raw string) {
	state := fmt.Sprintf("%p %d %d", j.ws, j.index.Generation(), j.builtElsewhere)
	if l.running != nil && l.base != nil || l.tried == state {
		return
	}
	l.trouble, l.library = "", false
	if l.backend == nil {
		l.trouble, l.library = "the observer did not see it loaded", true
		return
	}
	l.backend.resolve(ctx, j, l, raw)
	if ctx.Err() == nil {
		l.tried = state
	}
}

// current returns nil for a link with nothing to compare. now holds the builds that are known to be current.
func (j *Judge) current(ctx context.Context, l *link, now map[unitKey]*build) *build {
	if l.trouble != "" {
		return nil
	}
	key := l.backend.key(l)
	if now[key] == nil {
		now[key] = l.backend.build(ctx, j, l)
	}
	return now[key]
}

func (j *Judge) store() (*capture.Store, error) { return capture.Open(j.ws.Store, j.ws.StateDir) }

func (j *Judge) storedBaseline(key digest.Sum) *capture.Baseline {
	if store, err := j.store(); err == nil {
		return store.Baseline(key)
	}
	return nil
}

// keepBaseline lets a later run, or another command, know a module after its sources have moved on.
// It also gives `why` the text that the next edit replaces.
func (j *Judge) keepBaseline(l *link, key digest.Sum, b *capture.Baseline) {
	store, err := j.store()
	if err == nil {
		err = store.KeepBaseline(key, b)
	}
	for path, text := range b.Sources {
		if j.isOwn(path) && !b.Copy {
			err = errors.Join(err, j.ws.History.SeeEarlier(path, text, l.made()))
		}
	}
	debuglog.Ignore(err, "store a baseline")
}

func (l *link) rivals() []string {
	if l.base == nil {
		return nil
	}
	return l.base.Rivals
}

func (l *link) doubt() string {
	if l.base == nil {
		return ""
	}
	return l.base.Doubt
}
