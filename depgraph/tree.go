package depgraph

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// kind is what a path was found to be.
type kind uint8

const (
	kindAbsent kind = iota
	kindFile        // anything that is no folder or link
	kindFolder
	kindLink
	kindLoop   // a link that leads back to itself
	kindDenied // in a folder that we may not search
)

// node is a path as someone spelled it: it may pass through links and "..", and need not exist.
// What a node means depends only on its parent and its target, so a change travels along children and aliases.
type node struct {
	parent     *node
	name       string
	children   map[string]*node
	target     *node   // the same file, one link nearer to its real path
	aliases    []*node // the nodes whose target this is
	real       *node   // nil until resolved
	content    *content
	nextInList *node  // what followed it in the last list of paths
	prefix     string // its path and a slash, once a child has needed that
	id         uint32
	references int32 // input sets that contain it
	kind       kind  // of a node that is its own real
	watched    bool  // counted in tree.folders
}

// tree interns paths and remembers what the disk said of them. It keeps only what input sets need,
// so all that it remembers is under watch.
type tree struct {
	root       *node
	nodes      []*node // by id
	freeIDs    []uint32
	freed      map[uint32]int // how many ids of each block are out of use
	unused     []*node        // candidates for collect
	folders    map[*node]int  // real folders, with how many entries of each matter
	generation uint64         // changes with the keys of folders
}

func newTree() *tree {
	root := &node{kind: kindFolder, prefix: "/"}
	root.real = root
	return &tree{root: root, nodes: []*node{root}, folders: map[*node]int{}, freed: map[uint32]int{}}
}

func (n *node) path() string {
	if n.parent == nil {
		return "/"
	}
	return n.parent.childPrefix() + n.name
}

func (n *node) childPrefix() string {
	if n.prefix == "" {
		n.prefix = n.path() + "/"
	}
	return n.prefix
}

func (n *node) isSpelled(path string) bool {
	folder, ok := strings.CutSuffix(path, n.name)
	return ok && n.parent != nil && folder == n.parent.childPrefix()
}

func (n *node) isWithin(folder *node) bool {
	for n != nil && n != folder {
		n = n.parent
	}
	return n != nil
}

func (t *tree) child(parent *node, name string) *node {
	if n := parent.children[name]; n != nil {
		return n
	}
	n := &node{parent: parent, name: strings.Clone(name), id: uint32(len(t.nodes))}
	if last := len(t.freeIDs) - 1; last >= 0 {
		n.id, t.freeIDs = t.freeIDs[last], t.freeIDs[:last]
		t.nodes[n.id] = n
	} else {
		t.nodes = append(t.nodes, n)
	}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[n.name] = n
	t.unused = append(t.unused, n)
	return n
}

// maxPath is Linux's PATH_MAX. No longer path can be opened.
const maxPath = 4096

// intern returns the node of path, which starts at from unless it is absolute.
func (t *tree) intern(from *node, path string) *node {
	if strings.HasPrefix(path, "/") {
		from = t.root
	}
	if len(path) > maxPath {
		return t.child(from, strings.ReplaceAll(path[:maxPath], "/", "_"))
	}
	for name := range strings.SplitSeq(path, "/") {
		if name != "" && name != "." {
			from = t.child(from, name)
		}
	}
	return from
}

// internAll calls visit with the node of each path. Kernels list mostly the same paths in the
// same order, so it first tries the one that came next last time.
func (t *tree) internAll(paths []string, visit func(*node)) {
	previous := t.root
	for _, path := range paths {
		n := previous.nextInList
		if n == nil || !n.isSpelled(path) {
			n = t.intern(t.root, path)
			previous.nextInList = n
		}
		visit(n)
		previous = n
	}
}

// resolve returns the node of n's real path, which need not exist.
func (t *tree) resolve(n *node) *node {
	if n.real != nil {
		return n.real
	}
	n.real, n.kind = n, kindLoop // what a link finds if it comes back here
	switch folder := t.resolve(n.parent); {
	case folder != n.parent:
		t.setTarget(n, t.child(folder, n.name))
	case folder.kind == kindFolder && n.name == "..":
		t.watch(n) // the path breaks if the folder goes
		n.real, n.kind = cmp.Or(folder.parent, t.root), kindLink
	case folder.kind == kindFolder:
		t.readFromDisk(n)
	case folder.kind != kindLoop:
		n.kind = kindAbsent
	}
	return n.real
}

// resolveFile is resolve for a path where a file is wanted, so that even a folder there needs watching.
func (t *tree) resolveFile(n *node) *node {
	file := t.resolve(n)
	if file.kind == kindFolder && file != t.root {
		t.watch(file)
	}
	return file
}

func (t *tree) readFromDisk(n *node) {
	path := n.path()
	found := kindOf(path)
	if found != kindFolder {
		t.watch(n)
	}
	if found != kindLink {
		n.kind = found
	} else if target, err := os.Readlink(path); err != nil {
		n.kind = kindAbsent
	} else {
		t.setTarget(n, t.intern(n.parent, target))
	}
}

func kindOf(path string) kind {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrPermission):
		return kindDenied
	case err != nil:
		return kindAbsent
	case info.IsDir():
		return kindFolder
	case info.Mode()&fs.ModeSymlink != 0:
		return kindLink
	}
	return kindFile
}

func (t *tree) setTarget(n, next *node) {
	n.target, next.aliases = next, append(next.aliases, n)
	if target := t.resolve(next); target.kind != kindLoop {
		n.real, n.kind = target, kindLink
	}
}

// watch notes that n's folder must be watched.
func (t *tree) watch(n *node) {
	if n.watched {
		return
	}
	n.watched = true
	if t.folders[n.parent]++; t.folders[n.parent] == 1 {
		t.generation++
	}
}

// forget drops what the disk said of n.
func (t *tree) forget(n *node) {
	if n == t.root {
		return
	}
	if n.watched {
		if t.folders[n.parent]--; t.folders[n.parent] == 0 {
			delete(t.folders, n.parent)
			t.generation++
		}
	}
	if next := n.target; next != nil {
		i := slices.Index(next.aliases, n)
		next.aliases = slices.Delete(next.aliases, i, i+1)
		t.unused = append(t.unused, next)
	}
	n.target, n.real, n.content, n.watched = nil, nil, nil, false
}

// dependents returns n and every node whose meaning rests on it.
func (t *tree) dependents(n *node) []*node {
	if len(n.children) == 0 && len(n.aliases) == 0 {
		return []*node{n}
	}
	found, seen := []*node{n}, map[*node]bool{n: true}
	add := func(n *node) {
		if !seen[n] {
			seen[n] = true
			found = append(found, n)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range found[i].children {
			add(child)
		}
		for _, alias := range found[i].aliases {
			add(alias)
		}
	}
	return found
}

// find returns the node of a clean absolute path, or nil. It follows known links, but not a final one.
func (t *tree) find(path string) *node {
	if !strings.HasPrefix(path, "/") {
		return nil
	}
	n := t.root
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if n.real != nil {
			n = n.real
		}
		if n = n.children[name]; n == nil {
			return nil
		}
	}
	return n
}

func isSlash(r rune) bool { return r == '/' }

// collect removes the nodes that nothing needs any more, and reports whether there were any.
func (t *tree) collect() (removed bool) {
	for i := 0; i < len(t.unused); i++ {
		n := t.unused[i]
		if n.parent == nil || n.references > 0 || len(n.children) > 0 || len(n.aliases) > 0 {
			continue
		}
		t.forget(n)
		delete(n.parent.children, n.name)
		t.release(n.id)
		t.unused = append(t.unused, n.parent)
		*n, removed = node{}, true
	}
	t.unused = nil
	return removed
}

// release reuses ids only a block of one word at a time. Scattered ones would put shared headers into every
// word of the index, and each query would meet every kernel.
func (t *tree) release(id uint32) {
	const size = 64
	block := id / size
	t.nodes[id] = nil
	if t.freed[block]++; t.freed[block] == size {
		delete(t.freed, block)
		for i := range uint32(size) {
			t.freeIDs = append(t.freeIDs, (block+1)*size-1-i)
		}
	}
}
