package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// need is an include that only an inferred root resolves.
type need struct {
	depgraph.Missing
	root string
}

func (n need) header() string { return filepath.Join(n.root, n.Name) }

// headerIndex finds the folders from which an include's name leads to a file.
type headerIndex struct {
	byBase map[string][]string
	byName map[string][]string
}

func newHeaderIndex(files []string) *headerIndex {
	index := &headerIndex{make(map[string][]string, len(files)), map[string][]string{}}
	for _, path := range files {
		base := filepath.Base(path)
		index.byBase[base] = append(index.byBase[base], path)
	}
	return index
}

// inferrer finds the include roots of guessed commands.
type inferrer struct {
	*loader
	// indexes are of the tree, then of the folders that discovery passed by. Each is made when first needed.
	indexes [2]*headerIndex
	hijacks map[string]string
}

// inferRoots adds roots until no more includes can be resolved, as each new header brings includes of its own.
func (l *loader) inferRoots() {
	in := inferrer{loader: l, hijacks: map[string]string{}}
	l.setGraph()
	for open := slices.Clone(l.guesses); len(open) > 0; {
		// The graph reuses its lookups from one kernel to the next while the search path stays.
		slices.SortStableFunc(open, func(a, b *guess) int { return slices.Compare(a.roots, b.roots) })
		if open = slices.DeleteFunc(open, func(g *guess) bool { return !in.extend(g) }); len(open) > 0 {
			l.setGraph()
		}
	}
}

// extend reports whether it gave g another root.
func (in *inferrer) extend(g *guess) bool {
	known := len(g.roots)
	g.unresolved = nil
	for _, missing := range in.graph.Unresolved(g.kernels[0].Name) {
		if !inferable(missing) {
			continue
		}
		in.watch.headerNames[filepath.Base(missing.Name)] = true
		g.unresolved = append(g.unresolved, missing.Name)
		if roots := in.candidates(missing.Name); len(roots) > 0 {
			n := need{missing, slices.MinFunc(roots, g.nearer)}
			if !slices.Contains(g.roots, n.root) {
				g.roots, g.needs = append(g.roots, n.root), append(g.needs, n)
			}
		}
	}
	if len(g.roots) == known {
		return false
	}
	// In this order, the nearest of two headers with one name wins whichever include brought the other's folder in.
	slices.SortFunc(g.roots, g.nearer)
	for _, k := range g.kernels {
		k.Job = in.defaultCommand(g.recipe, k)
	}
	return true
}

// nearer orders folders by the steps up from the source to reach them, then by the steps down.
func (g *guess) nearer(a, b string) int {
	steps := func(dir string) (up, down int) {
		common, _ := nearest(filepath.Dir(g.source), func(at string) bool { return filesys.Within(dir, at) })
		return -len(common), strings.Count(dir[len(common):], "/")
	}
	upA, downA := steps(a)
	upB, downB := steps(b)
	return cmp.Or(cmp.Compare(upA, upB), cmp.Compare(downA, downB), cmp.Compare(a, b))
}

func (in *inferrer) candidates(name string) []string {
	for tier := range in.indexes {
		index := in.index(tier)
		roots, known := index.byName[name]
		if !known {
			for _, path := range index.byBase[filepath.Base(name)] {
				in.watch.present[path] = true
				if root, ok := strings.CutSuffix(path, "/"+filepath.Clean(name)); ok && filesys.Within(root, in.Root) && in.harmless(root, name) {
					roots = append(roots, root)
				}
			}
			index.byName[name] = roots
		}
		if len(roots) > 0 {
			return roots
		}
	}
	return nil
}

func (in *inferrer) index(tier int) *headerIndex {
	if in.indexes[tier] == nil {
		files := in.tree.files
		if tier > 0 {
			// A walk that was cut short differs from run to run, so it is not used.
			files = nil
			for _, dir := range slices.DeleteFunc(slices.Clone(in.tree.passed), in.filter.foreign) {
				if passed, err := walk([]string{dir}, maxPassedEntries, in.filter.foreign); err == nil {
					files = append(files, passed.files...)
				}
				if len(files) > maxEntries {
					break
				}
			}
		}
		in.indexes[tier] = newHeaderIndex(files)
	}
	return in.indexes[tier]
}

// maxPassedEntries holds a vendored CUTLASS several times over, and gives up on a data set.
const maxPassedEntries = 50_000

// harmless refuses a root that would put its own copy of a basic header before the compiler's.
func (in *inferrer) harmless(root, wantedFor string) bool {
	stub, known := in.hijacks[root]
	if !known {
		if i := slices.IndexFunc(basicHeaders, func(name string) bool { return filesys.IsFile(filepath.Join(root, name)) }); i >= 0 {
			stub = basicHeaders[i]
			in.noticef("%s has %s, but is not used as an include root, as its %s would replace the compiler's; to use it, give flags in kdev.toml",
				in.relative(root), wantedFor, stub)
		}
		in.hijacks[root] = stub
	}
	return stub == ""
}

// reportRoots lists the roots that the final kernels have, and keeps what Reloads needs to check them.
func (l *loader) reportRoots() {
	roots := map[string]model.InferredRoot{}
	l.inferred = make(map[string]*guess, len(l.guesses))
	for _, g := range l.guesses {
		l.inferred[g.kernels[0].Name] = g
		for _, n := range g.needs {
			if _, known := roots[n.root]; !known {
				roots[n.root] = model.InferredRoot{Path: l.relative(n.root), Because: l.relative(n.From) + " includes " + n.Name}
			}
		}
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		l.IncludeRoots = append(l.IncludeRoots, roots[root])
	}
}
