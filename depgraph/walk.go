package depgraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// maxFiles bounds one kernel's scan. A CUTLASS kernel reads about 2,000 files.
const maxFiles = 100_000

// sourcesAhead is how many kernels' sources are read ahead: enough to keep the workers busy,
// and few enough that the headers of the kernel in hand do not wait long behind them.
const sourcesAhead = 64

// scanPending runs the scans that are in effect, and missing or outdated.
func (g *Graph) scanPending() {
	g.scan(slices.Collect(maps.Keys(g.pending)))
	if len(g.pending) > 0 {
		g.pending = map[*kernel]struct{}{} // a cleared map is as slow to range over as when it was full
	}
}

// scan brings the scans of kernels up to date.
func (g *Graph) scan(kernels []*kernel) {
	kernels = slices.DeleteFunc(kernels, (*kernel).isScanned)
	slices.SortFunc(kernels, func(a, b *kernel) int {
		return cmp.Or(compareFolders(a.unit.Search, b.unit.Search), strings.Compare(a.name, b.name))
	})
	var files loader
	started := 0
	for i, k := range kernels {
		for ; started < min(i+sourcesAhead, len(kernels)); started++ {
			if file := g.tree.resolve(g.tree.intern(g.tree.root, kernels[started].unit.Source)); file.kind == kindFile {
				files.start(file)
			}
		}
		g.replace(&k.scan, g.walk(k, &files, nil))
	}
	files.stop()
	g.collect()
}

// step leads from an include to a path where it looked, whether or not a file is there.
type step struct {
	from, to *node // real
	line     int
}

// trace is the detail of a walk. It is made on demand, since keeping it for every kernel would cost too much.
type trace struct {
	source  *node // real
	steps   []step
	missing []Missing
}

// walker follows the includes of one kernel, breadth first.
type walker struct {
	*Graph
	resolver *resolver
	files    *loader
	inputs   *inputSet
	trace    *trace // or nil
	queue    []*source
	visited  []*cpp.File // of the start of queue
	computed []computedInclude
}

func (g *Graph) walk(k *kernel, files *loader, t *trace) *inputSet {
	g.visitID++
	w := walker{Graph: g, resolver: g.resolverFor(k.unit.Search), files: files, inputs: &inputSet{kernel: k}, trace: t}
	root := w.resolver.find(query{name: k.unit.Source, beside: g.tree.root, from: len(w.resolver.folders)})
	w.enqueue(root)
	if len(root.sources) == 0 {
		w.problem(fmt.Errorf("%s is not there: restore it, or remove its kernel", k.unit.Source))
	}
	for _, s := range root.sources {
		if t != nil {
			t.source = s.file
		}
		for _, name := range k.unit.Search.Forced {
			l := w.resolver.find(query{name: name, beside: g.tree.intern(g.tree.root, k.unit.Dir)})
			w.follow(s, cpp.Include{Name: name}, l)
			w.noteMissing(s, cpp.Include{Name: name}, l)
		}
	}
	w.visitQueued()
	w.followComputed()
	w.inputs.read, w.inputs.absent, w.inputs.inactive = g.read.take(), g.absent.take(), g.inactive.take()
	return w.inputs
}

func (w *walker) problem(err error) { w.inputs.problems = append(w.inputs.problems, err) }

// visitQueued visits all that is queued, and what that includes by name.
func (w *walker) visitQueued() {
	for len(w.visited) < len(w.queue) {
		if len(w.visited) == maxFiles {
			w.problem(fmt.Errorf("%s includes more than %d files, so the rest are unknown until it is compiled: narrow its search path", w.inputs.kernel.unit.Source, maxFiles))
			w.queue = w.queue[:maxFiles]
			return
		}
		w.visit(w.queue[len(w.visited)])
	}
}

func (w *walker) visit(s *source) {
	c := w.files.get(s.file)
	w.visited = append(w.visited, c.file)
	if c.problem != nil {
		w.problem(c.problem)
	}
	if s.lookups == nil {
		s.lookups = make([]*lookup, len(c.file.Includes))
		for i, include := range c.file.Includes {
			if include.Form != cpp.Computed {
				s.lookups[i] = w.resolver.include(s, cpp.Header{Name: include.Name, Angled: include.Form == cpp.Angled}, include.Next)
			}
		}
	}
	for i, include := range c.file.Includes {
		switch l := s.lookups[i]; {
		case l != nil && include.Dead:
			addAll(&w.inactive, l.found)
			addAll(&w.inactive, l.absent)
		case l != nil:
			w.follow(s, include, l)
			if !c.imports {
				w.noteMissing(s, include, l)
			}
		case !include.Dead:
			w.computed = append(w.computed, computedInclude{from: s, include: include})
		}
	}
}

func addAll(b *setBuilder, nodes []*node) {
	for _, n := range nodes {
		b.add(n)
	}
}

func (w *walker) follow(from *source, include cpp.Include, l *lookup) {
	if w.trace != nil {
		for _, nodes := range [][]*node{l.found, l.absent} {
			for _, n := range nodes {
				w.trace.steps = append(w.trace.steps, step{from.file, n.real, include.Line})
			}
		}
	}
	if include.Embed {
		addAll(&w.read, l.found)
		addAll(&w.absent, l.absent)
	} else if l.visitID != w.visitID {
		w.enqueue(l)
	}
}

// enqueue queues the files of a lookup.
func (w *walker) enqueue(l *lookup) {
	l.visitID = w.visitID
	addAll(&w.read, l.found)
	for _, n := range l.absent {
		if w.absent.add(n) && n.real.kind == kindDenied {
			w.problem(fmt.Errorf("%s may not be searched, so the headers in it are unknown: change its permissions", n.real.parent.path()))
		}
	}
	for _, s := range l.sources {
		if s.visitID != w.visitID {
			s.visitID = w.visitID
			w.files.start(s.file)
			w.queue = append(w.queue, s)
		}
	}
}

func (w *walker) noteMissing(from *source, include cpp.Include, l *lookup) {
	if w.trace != nil && len(l.found) == 0 {
		w.trace.missing = append(w.trace.missing, Missing{
			From: from.file.path(), Line: include.Line, Name: include.Name,
			Angled: include.Form == cpp.Angled, Computed: include.Form == cpp.Computed,
		})
	}
}
