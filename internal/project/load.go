package project

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// maxKernels is some fifty times the largest known project; past it, a glob or a matrix is wrong.
const maxKernels = 100_000

// Options is what Load needs to know.
type Options struct {
	Root     string                // a real path, as from FindRoot
	Config   *config.Config        // nil: there is none
	Arch     []string              // from the flag or KDEV_ARCH; beats the config
	Devices  func() []model.Device // called at most once, and only if a kernel needs a target
	Env      []string
	Graph    *depgraph.Graph
	StateDir string   // holds the recorded commands; "" for none
	Skip     []string // folders to stay out of, such as the cache
	Named    []string // absolute sources that are kernels even if they are fragments or ignored
	// Previous is the project that this one replaces, if any. While a compile database is
	// half written or broken, its last good entries stay in use.
	Previous *Project
}

// loader holds the work of one Load. Its paths are absolute.
type loader struct {
	Options
	*Project
	tree        walk.Listing
	filesByBase func() map[string][]string // those of tree
	commands    map[string][]*Kernel       // recorded and imported, by source
	builds      []buildScope               // one for each database in use
	decided     map[string]bool            // sources that are not to be guessed
	refused     map[string]bool            // sources that a ! pattern took out of src
	bundled     map[string]bool            // the parts and helpers of bundles
	joined      map[string]bool            // where bundles are published
	guesses     []*guess                   // the sources that still need include roots
	quoting     []string                   // host sources that have a kernel in a string
	hostKernels map[string]lang.Language   // sources that are named as host code, and define a kernel
	targets     targetChooser
	families    map[familyKey]toolchain.Family
	real        realFolders
	programs    toolchain.Programs
	user        *userPrograms
	shadows     map[string][]string // by the folder that a command runs in
}

// Load finds the kernels of a tree, and leaves opts.Graph set to them by name.
// A fault of kdev.toml is a *config.Error. After an error, the graph is as it was.
func Load(opts Options) (*Project, error) {
	opts.Config = cmp.Or(opts.Config, config.Default())
	programs, forget := toolchain.RememberPrograms()
	defer forget()
	l := &loader{
		Options:  opts,
		Project:  &Project{env: opts.Env, root: opts.Root, graph: opts.Graph, filter: walk.NewFilter(opts.Root, opts.Config.Exclude, opts.Skip), uncertain: map[string]bool{}},
		commands: map[string][]*Kernel{},
		decided:  map[string]bool{},
		refused:  map[string]bool{},
		bundled:  map[string]bool{},
		joined:   map[string]bool{},
		families: map[familyKey]toolchain.Family{},
		real:     realFolders{},
		programs: programs,
		user:     newUserPrograms(opts.Root, opts.Env),
		shadows:  map[string][]string{},
	}
	l.Consent = trust.Load(l.Root, l.getenv)
	l.watch = newWatchSet(l.filter)
	// An earlier step takes a source from the later ones.
	steps := []func() error{l.checkArch, l.walkTree, l.importCommands, l.adoptRecorded, l.configure, l.adoptPython, l.addBundles, l.discover, l.listPython, l.checkPublish}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	// Guesses go by the scan alone, so that a server and a one-shot command agree on them.
	// A graph that is in use also holds what compilers read, which trying out roots would discard.
	if len(l.guesses)+len(l.LeftOut) > 0 && opts.Graph.Generation() != 0 {
		l.graph = depgraph.New()
	}
	l.inferRoots()
	l.findSpecific()
	l.dropFragments()
	if l.graph != opts.Graph || len(l.Fragments) > 0 {
		l.graph = opts.Graph
		l.setGraph()
	}
	l.finish()
	return l.Project, nil
}

func (l *loader) walkTree() (err error) {
	if l.tree, err = walk.Tree(l.Root, walk.MaxEntries, l.filter.SkipFolder); err != nil {
		return err
	}
	if len(l.tree.Folders) == 0 {
		return fmt.Errorf("cannot read the folder %s; check its name and permissions", l.Root)
	}
	for _, dir := range l.tree.Folders {
		l.watch.walked[dir] = true
	}
	l.filesByBase = sync.OnceValue(func() map[string][]string { return byBaseName(l.tree.Files) })
	l.findHostKernels()
	if dirs := l.tree.Unreadable; len(dirs) > 0 {
		l.noticef("no permission to look for kernels in %s; grant it, or list the folder under exclude", l.some(dirs))
	}
	if dirs := l.tree.Failed; len(dirs) > 0 {
		l.doubtf("the system failed to list %s, so kernels may be missing; mend the folder, or list it under exclude", l.some(dirs))
	}
	return nil
}

func (l *loader) add(kernels ...*Kernel) error {
	l.Kernels = append(l.Kernels, kernels...)
	if len(l.Kernels) > maxKernels {
		return fmt.Errorf("%w: it has more than %d kernels; narrow src, matrix or arch, or use exclude", walk.ErrTooLarge, maxKernels)
	}
	return nil
}

// setGraph names the kernels and hands them to the graph.
func (l *loader) setGraph() {
	nameKernels(l.Kernels)
	units := make(map[string]depgraph.Unit, len(l.Kernels))
	l.byName = make(map[string]*Kernel, len(l.Kernels))
	for _, k := range l.Kernels {
		units[k.Name] = depgraph.UnitOf(k.Job)
		l.byName[k.Name] = k
	}
	l.graph.Set(units)
}

// finish does what needs the final list of kernels.
func (l *loader) finish() {
	slices.SortFunc(l.Kernels, func(a, b *Kernel) int { return cmp.Compare(a.Name, b.Name) })
	l.Targets = l.targets.used
	l.reportRoots()
	l.advise()
	for _, k := range l.Kernels {
		l.watch.kernel(k)
	}
	l.applyConsent()
	l.applyRemedies()
	l.watch.noteExistence()
}

func (l *loader) getenv(name string) string { return toolchain.Command{Env: l.Env}.Getenv(name) }

func (p *Project) relative(path string) string { return filesys.Shorten(p.root, path) }

// noticef adds something that the user should know.
func (l *loader) noticef(format string, args ...any) {
	l.Notices = append(l.Notices, fmt.Sprintf(format, args...))
}

// doubtf adds a reason why no result can be vouched for.
func (l *loader) doubtf(format string, args ...any) {
	l.Doubts = append(l.Doubts, fmt.Sprintf(format, args...))
}

// noticeAt adds a mistake in a line of kdev.toml that does not stop the load.
func (l *loader) noticeAt(line int, format string, args ...any) {
	text := fmt.Sprintf("%s:%d: %s", l.relative(l.Config.Path), line, fmt.Sprintf(format, args...))
	l.noticef("%s", text)
	l.Mistakes = append(l.Mistakes, text)
}

// some names the first of several paths.
func (l *loader) some(paths []string) string {
	if len(paths) == 1 {
		return l.relative(paths[0])
	}
	return fmt.Sprintf("%s and %d more", l.relative(paths[0]), len(paths)-1)
}
