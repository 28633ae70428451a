package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// need is an include that only an inferred root resolves.
type need struct {
	depgraph.Missing
	root string
}

func (n need) header() string { return filepath.Join(n.root, n.Name) }

func byBaseName(files []string) map[string][]string {
	index := make(map[string][]string, len(files))
	for _, path := range files {
		base := filepath.Base(path)
		index[base] = append(index[base], path)
	}
	return index
}

// inferrer finds the include roots of guessed commands.
type inferrer struct {
	*loader
	passedByBase  func() map[string][]string // the files of the folders that discovery passed by
	rootsOf       map[cpp.Header][]string    // what candidates has found
	hijacks       map[string]string          // by root, the basic header that it has, or ""
	needed        map[string]bool            // roots that are the only way to some header
	kernelFolders map[string]bool            // a header there is likely to be private
}

// inferRoots adds roots until no more includes can be resolved, as each new header brings includes of its own.
func (l *loader) inferRoots() {
	in := inferrer{loader: l, rootsOf: map[cpp.Header][]string{}, hijacks: map[string]string{}, needed: map[string]bool{}, kernelFolders: map[string]bool{}}
	in.passedByBase = sync.OnceValue(func() map[string][]string { return byBaseName(l.passedFiles()) })
	for _, k := range l.Kernels {
		in.kernelFolders[filepath.Dir(k.Job.Source)] = true
	}
	l.setGraph()
	for open := slices.Clone(l.guesses); len(open) > 0; {
		// The graph reuses its lookups from one kernel to the next while the search path stays.
		slices.SortStableFunc(open, func(a, b *guess) int { return slices.Compare(a.roots, b.roots) })
		choices := make(map[*guess][]choice, len(open))
		for _, g := range open {
			choices[g] = in.choices(g)
		}
		open = slices.DeleteFunc(open, func(g *guess) bool { return !in.extend(g, choices[g]) })
		if len(open) > 0 {
			l.setGraph()
		}
	}
}

// choice is an include, and the roots that would resolve it.
type choice struct {
	depgraph.Missing
	roots []string
}

// choices lists the includes of g that a root can resolve. Those with the fewest candidates go first,
// as a root that they need may serve the others too.
func (in *inferrer) choices(g *guess) (choices []choice) {
	g.unresolved = nil
	for _, missing := range in.graph.Unresolved(g.kernels[0].Name) {
		if !inferable(missing) {
			continue
		}
		in.watch.headerNames[filepath.Base(missing.Name)] = true
		g.unresolved = append(g.unresolved, missing.Name)
		if roots := in.candidates(cpp.Header{Name: missing.Name, Angled: missing.Angled}); len(roots) > 0 {
			choices = append(choices, choice{missing, roots})
			in.needed[roots[0]] = in.needed[roots[0]] || len(roots) == 1
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(len(a.roots), len(b.roots)) })
	return choices
}

// pick prefers a root of the source's own module, then one that it has, then one that another source needs, then the nearest.
func (in *inferrer) pick(g *guess, roots []string) string {
	roots = slices.SortedFunc(slices.Values(roots), g.nearer)
	for _, fits := range []func(string) bool{
		func(root string) bool { return root == roots[0] && g.owns(root) },
		func(root string) bool { return slices.Contains(g.roots, root) },
		func(root string) bool { return in.needed[root] && !in.kernelFolders[root] },
	} {
		if i := slices.IndexFunc(roots, fits); i >= 0 {
			return roots[i]
		}
	}
	return roots[0]
}

// extend reports whether it gave g another root.
func (in *inferrer) extend(g *guess, choices []choice) bool {
	known := len(g.roots)
	for _, c := range choices {
		if root := in.pick(g, c.roots); !slices.Contains(g.roots, root) {
			g.roots, g.needs = append(g.roots, root), append(g.needs, need{c.Missing, root})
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

// owns reports whether a folder belongs to the source's own module: it is above the source or below its folder,
// or is the include folder of one above. Any other may be a sibling's.
func (g *guess) owns(root string) bool {
	if isIncludeFolder(root) {
		root = filepath.Dir(root)
	}
	return filesys.Within(g.source, root) || filesys.Within(root, filepath.Dir(g.source))
}

// nearer orders folders by the steps up from the source to reach them, then by the steps down.
func (g *guess) nearer(a, b string) int {
	steps := func(dir string) (up, down int) {
		common, _ := filesys.Nearest(filepath.Dir(g.source), func(at string) bool { return filesys.Within(dir, at) })
		return -len(common), strings.Count(dir[len(common):], "/")
	}
	upA, downA := steps(a)
	upB, downB := steps(b)
	return cmp.Or(cmp.Compare(upA, upB), cmp.Compare(downA, downB), cmp.Compare(a, b))
}

// candidates returns the folders from which an include leads to a file: those of the tree, or else those that discovery passed by.
func (in *inferrer) candidates(header cpp.Header) []string {
	roots, known := in.rootsOf[header]
	if !known {
		if roots = in.candidatesAmong(in.filesByBase(), header); roots == nil {
			roots = in.candidatesAmong(in.passedByBase(), header)
		}
		in.rootsOf[header] = roots
	}
	return roots
}

func (in *inferrer) candidatesAmong(byBase map[string][]string, header cpp.Header) (roots []string) {
	for _, path := range byBase[filepath.Base(header.Name)] {
		in.watch.present[path] = true
		root, leads := strings.CutSuffix(path, "/"+filepath.Clean(header.Name))
		if leads && filesys.Within(root, in.Root) && !in.isNamesake(root, header) && in.harmless(root, header.Name) {
			roots = append(roots, root)
		}
	}
	return roots
}

// isNamesake reports whether the file that root has for <x.h> only shares its name with another library's header.
// It does if it includes <x.h> itself, or if it lies in include/NAME, and its own includes show that it goes by NAME/x.h.
func (in *inferrer) isNamesake(root string, header cpp.Header) bool {
	if !header.Angled || strings.Contains(header.Name, "/") {
		return false
	}
	return in.textHas(filepath.Join(root, header.Name), func(text []byte) bool {
		return slices.ContainsFunc(cpp.Scan(text).Includes, func(include cpp.Include) bool {
			wraps := include.Name == header.Name && include.Form == cpp.Angled && !include.Next
			return wraps || isIncludeFolder(filepath.Dir(root)) && strings.HasPrefix(include.Name, filepath.Base(root)+"/")
		})
	})
}

func isIncludeFolder(dir string) bool {
	return filepath.Base(dir) == "include" || filepath.Base(dir) == "inc"
}

// passedFiles lists what is in the ignored and excluded folders.
func (l *loader) passedFiles() (files []string) {
	for _, dir := range lists.Without(l.tree.Passed, l.filter.Foreign) {
		// A walk that was cut short differs from run to run, so it is not used.
		if passed, err := walk.Tree(dir, maxPassedEntries, l.filter.Foreign); err == nil {
			files = append(files, passed.Files...)
		}
		if len(files) > walk.MaxEntries {
			break
		}
	}
	return files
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
