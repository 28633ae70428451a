// Package workspace joins a project's kernels to the engine and the history. Every command
// works through one, with or without a server.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/generate"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Options says which project to open, and how.
type Options struct {
	Root  string // a real path, as from FindRoot
	Store *cache.Store
	Env   []string
	Arch  []string // from the flag or the environment
	Jobs  int      // 0: as configured
	Extra []string // absolute sources that are kernels even if discovery passes them over
	Focus []string // absolute paths, from the flag; they beat the config's
	// Terse leaves the functions out of the report on a hit that is no news, for a command that would not show them.
	Terse bool
	// TryCommitted tells a guess that never worked from one that an edit broke. If it is nil, the error alone decides.
	TryCommitted TryCommitted
}

// Workspace is a project as it was loaded. Only the remedies of its guesses change: Reload gives a new one.
// It is safe for concurrent use. Each job that is done on it has a type of its own: [Builder], [Publisher],
// [Results], [Finder], [Overview], [Upkeep] and [Stored].
type Workspace struct {
	Options
	StateDir string
	Engine   *engine.Engine
	History  *history.History
	Devices  func() []model.Device

	Config  *config.Config
	Project *project.Project
	Graph   *depgraph.Graph
	// Shared is the cache that a team shares; nil if there is none.
	Shared engine.Shared

	amended      *sync.Map       // from a kernel of Project to the same with remedies: see Current
	focused      map[string]bool // by name; nil if there is no focus
	focusNotices []string
}

// Open loads a project. A fault of kdev.toml is a *config.Error.
func Open(opts Options) (*Workspace, error) {
	w := &Workspace{Options: opts, StateDir: StateDir(opts.Store, opts.Root), Engine: engine.New(opts.Store)}
	w.Devices = sync.OnceValue(func() []model.Device {
		return gpu.DetectCached(context.Background(), opts.Env, opts.Store.StateDir("gpu"))
	})
	var err error
	if w.History, err = history.Open(w.Store, filepath.Join(w.StateDir, "history")); err != nil {
		return nil, err
	}
	return w.Reload(depgraph.New())
}

// Reload reads the project again, into graph.
func (w *Workspace) Reload(graph *depgraph.Graph) (*Workspace, error) {
	cfg, err := LoadConfig(w.Root)
	if err != nil {
		return nil, err
	}
	return w.ReloadWith(cfg, graph)
}

// ReloadWith is Reload with a configuration in place of the one on disk.
func (w *Workspace) ReloadWith(cfg *config.Config, graph *depgraph.Graph) (*Workspace, error) {
	next := *w
	next.Config, next.Graph, next.amended = cfg, graph, &sync.Map{}
	var err error
	next.Project, err = project.Load(project.Options{
		Root: w.Root, Config: cfg, Arch: w.Arch, Devices: w.Devices, Env: w.Env, Graph: graph,
		StateDir: w.StateDir, Skip: []string{w.Store.Dir()}, Named: w.Extra, Previous: w.Project,
	})
	if err != nil {
		return nil, err
	}
	next.findFocus()
	next.Shared = connect(w, next.Project.Remote)
	return &next, nil
}

// Builder returns the part that checks and builds.
func (w *Workspace) Builder() Builder { return Builder{w} }

// Results returns the part that reads earlier builds.
func (w *Workspace) Results() Results { return Results{w} }

// Finder returns the part that finds kernels.
func (w *Workspace) Finder() Finder { return Finder{w} }

// Overview returns the part that describes the project.
func (w *Workspace) Overview() Overview { return Overview{w} }

// Upkeep returns the part that looks after the caches.
func (w *Workspace) Upkeep() Upkeep { return Upkeep{w} }

// Stored returns the pins and the session.
func (w *Workspace) Stored() Stored { return Stored{w.StateDir} }

// LoadConfig reads a project's kdev.toml, which may be missing.
func LoadConfig(root string) (*config.Config, error) {
	cfg, err := config.Load(filepath.Join(root, config.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return config.Default(), nil
	}
	return cfg, err
}

// Slots is how many compiles may run here at once.
func (w *Workspace) Slots() int { return cmp.Or(w.Jobs, w.Config.Jobs, runtime.GOMAXPROCS(0)) }

// CacheLimit is the cache's size cap.
func (w *Workspace) CacheLimit() (int64, error) { return CacheLimit(w.Env, w.Config) }

// CacheLimit is the size cap that an environment and a configuration give.
func CacheLimit(env []string, cfg *config.Config) (int64, error) {
	getenv := toolchain.Command{Env: env}.Getenv
	if cfg.CacheSize > 0 && getenv("KDEV_CACHE_SIZE") == "" {
		return cfg.CacheSize, nil
	}
	return cache.Limit(getenv)
}

// Show returns an absolute path as people know it.
func (w *Workspace) Show(path string) string { return record.Show(w.Root, path) }

// Abs undoes Show.
func (w *Workspace) Abs(path string) string { return toolchain.Command{Dir: w.Root}.Abs(path) }

// Kernel returns the kernel with a name, or nil.
func (w *Workspace) Kernel(name string) *project.Kernel {
	all := w.Project.Kernels
	if i, found := slices.BinarySearchFunc(all, name, func(k *project.Kernel, name string) int { return cmp.Compare(k.Name, name) }); found {
		return all[i]
	}
	return nil
}

// Request asks the engine for a kernel, in the foreground.
func (w *Workspace) Request(k *project.Kernel) engine.Request {
	return engine.Request{
		Job: w.Current(k).Job, Paths: record.PathMap{Root: w.Root, Temp: recorded.KeptFolder(w.StateDir, k.Job.Source)}, Deps: k.Deps, Shared: w.Shared,
		Timeout: w.Config.Timeout, Parallel: w.Slots(),
	}
}

// SameKernel reports whether a kernel of one workspace is built and published just as one of another is.
func SameKernel(wsA *Workspace, a *project.Kernel, wsB *Workspace, b *project.Kernel) bool {
	a, b = wsA.Current(a), wsB.Current(b)
	return a.Name == b.Name && a.Origin == b.Origin && a.Blocked == b.Blocked && a.Tuning == b.Tuning && a.GuessedFlags == b.GuessedFlags && a.Publish == b.Publish &&
		slices.Equal(a.Job.Command.Args, b.Job.Command.Args) && slices.Equal(wsA.Request(a).Recipe(), wsB.Request(b).Recipe())
}

// Generators returns the project's [[generate]] entries.
func (w *Workspace) Generators() *generate.Set {
	return &generate.Set{
		Root: w.Root, Config: w.Config, Env: w.Env, Store: w.Store, StateDir: w.StateDir,
		Skip: w.Project.SkipFolder, Quote: Quote, Allowed: w.Project.MayGenerate,
	}
}
