package depgraph

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// resolver finds headers on one search path. Kernels with that path share its answers.
type resolver struct {
	tree       *tree
	search     toolchain.Search
	folders    []*node // those for quoted names only, then those for both forms
	sources    map[foundAt]*source
	lookups    map[query]*lookup
	expansions map[string][]*cpp.Expansion // by operand
	defines    []string
	macros     *cpp.File // of defines
}

// foundAt is where a file was found. Both parts decide what its own includes mean.
type foundAt struct {
	entry  *node // in a real folder, but perhaps a link: compilers look beside the link, not its target
	folder int   // index in the search path, or offPath
}

const offPath = -1

// source is a file at a place.
type source struct {
	foundAt
	file    *node     // real
	lookups []*lookup // for each of its includes; nil for a computed one
	visitID uint64    // of the last walk that met it
}

// query is an include, reduced to what decides its meaning.
type query struct {
	name   string
	beside *node // the folder to try first, or nil
	from   int   // the first search folder to try
	all    bool  // go on after a match
}

// lookup is the answer to a query.
type lookup struct {
	sources []*source
	found   []*node // as spelled
	absent  []*node
	visitID uint64 // of the last walk that followed it
}

func compareFolders(a, b toolchain.Search) int {
	byPath := func(a, b toolchain.Folder) int { return strings.Compare(a.Path, b.Path) }
	return cmp.Or(slices.CompareFunc(a.Angle, b.Angle, byPath), slices.CompareFunc(a.Quote, b.Quote, byPath))
}

func (g *Graph) resolverFor(search toolchain.Search) *resolver {
	r := g.resolver
	if r == nil || compareFolders(r.search, search) != 0 {
		r = &resolver{tree: g.tree, search: search, sources: map[foundAt]*source{}, lookups: map[query]*lookup{}, expansions: map[string][]*cpp.Expansion{}}
		for _, folder := range slices.Concat(search.Quote, search.Angle) {
			r.folders = append(r.folders, g.tree.intern(g.tree.root, folder.Path))
		}
		g.resolver = r
	}
	if r.macros == nil || !slices.Equal(r.defines, search.Defines) {
		r.defines, r.macros = search.Defines, cpp.Defines(search.Defines)
	}
	return r
}

// include resolves a header that from names.
func (r *resolver) include(from *source, header cpp.Header, next bool) *lookup {
	q := query{name: header.Name}
	switch {
	case next && from.folder != offPath:
		// Compilers drop repeated folders, each in its own way, so any later match may be the one.
		q.from, q.all = from.folder+1, true
	case next:
		q.beside, q.all = from.entry.parent, true
	case header.Angled:
		q.from = len(r.search.Quote)
	default:
		q.beside = from.entry.parent
	}
	return r.find(q)
}

func (r *resolver) find(q query) *lookup {
	if l := r.lookups[q]; l != nil {
		return l
	}
	l := &lookup{}
	r.lookups[q] = l
	if path.IsAbs(q.name) {
		r.tryFolder(l, r.tree.root, q.name, offPath)
		return l
	}
	if q.beside != nil {
		r.tryFolder(l, q.beside, q.name, offPath)
	}
	for i := q.from; i < len(r.folders) && (q.all || len(l.found) == 0); i++ {
		r.tryFolder(l, r.folders[i], q.name, i)
	}
	return l
}

func (r *resolver) tryFolder(l *lookup, folder *node, name string, index int) {
	n := r.tree.intern(folder, name)
	file := r.tree.resolveFile(n)
	if file.kind != kindFile {
		l.absent = append(l.absent, n)
		return
	}
	at := foundAt{r.tree.child(r.tree.resolve(n.parent), n.name), index}
	s := r.sources[at]
	if s == nil {
		s = &source{foundAt: at, file: file}
		r.sources[at] = s
	}
	l.found, l.sources = append(l.found, n), append(l.sources, s)
}

// keptExpansions is how many meanings of one operand are remembered. Most have one or two in a whole tree.
const keptExpansions = 8

func (r *resolver) expand(operand string, macros *cpp.Macros) *cpp.Expansion {
	known := r.expansions[operand]
	for _, x := range known {
		if x.HoldsFor(macros) {
			return x
		}
	}
	x := macros.Expand(operand)
	r.expansions[operand] = slices.Insert(lists.First(known, keptExpansions-1), 0, x)
	return x
}
