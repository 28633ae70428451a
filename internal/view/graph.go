package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Graph is the view of the include chains of one file or kernel.
type Graph struct {
	Picker
	Subject  string // "" while none is chosen
	OfKernel bool
	Tree     Answer[*Tree]
}

func (*Graph) heading() (Path, string) { return GraphPath, "Graph" }

// Tree is chains of includes that start at one node, with their common beginnings merged.
type Tree struct {
	Node
	children []*Tree
	index    map[Node]*Tree
}

// Node is a file or a kernel.
type Node struct {
	Name   string
	Kernel bool
}

// Child returns the subtree of a node, which it adds if it is new.
func (t *Tree) Child(n Node) *Tree {
	if t.index == nil {
		t.index = map[Node]*Tree{}
	}
	if t.index[n] == nil {
		t.index[n] = &Tree{Node: n}
		t.children = append(t.children, t.index[n])
	}
	return t.index[n]
}

// Size counts the nodes below the root: all of them, and the kernels.
func (t *Tree) Size() (nodes, kernels int) {
	for _, child := range t.children {
		n, k := child.Size()
		nodes, kernels = nodes+n+1, kernels+k
		if child.Kernel {
			kernels++
		}
	}
	return nodes, kernels
}

// Caption says what a picture shows.
func (v *Graph) Caption() string {
	nodes, kernels := v.Tree.Value.Size()
	if v.OfKernel {
		return "includes " + model.Plural(nodes, "file") + " besides the compiler's own; those that lead to the last save are marked"
	}
	return "reaches " + model.Plural(kernels, "kernel") + ", each by its shortest chain; a file has the most urgent state beyond it"
}

// The measures of a picture, in pixels. Labels are in a fixed-width font.
const (
	BoxHeight = 26
	rowPitch  = 32
	columnGap = 32
	charWidth = 7.25
	boxMargin = 38 // the icon, and space on both sides
	maxLabel  = 30
)

const (
	// maxFan is how many children show before the rest are folded, and fanStep how many each click adds.
	maxFan  = 8
	fanStep = 50
	// maxBoxes is where a picture stops unfolding by itself.
	maxBoxes = 60
)

// Picture is a tree in layers, its root on the left.
type Picture struct {
	Width, Height int
	Boxes         []*Box
	Edges         []string // SVG paths
}

// Box is a node, or a fold that stands for several.
type Box struct {
	X, Y, Width  int
	Label, Title string
	Mark         Mark
	Class        BoxClass
	Address      Address

	tree     *Tree
	depth    int
	children []*Box
}

// Icon names the symbol that a box shows.
func (b *Box) Icon() string { return cmp.Or(string(b.Mark), string(b.Class)) }

// BoxClass is what a box stands for.
type BoxClass string

// The classes of box.
const (
	fileBox   BoxClass = "file"
	kernelBox BoxClass = "kernel"
	foldBox   BoxClass = "fold"
)

// drawing is a picture under way.
type drawing struct {
	Picture
	page    *Page
	address Address
	marks   map[*Tree]Mark
	labels  map[string]string // by path
	rows    int
}

// Picture folds the tree and lays it out.
func (v *Graph) Picture(p *Page) Picture {
	d := &drawing{page: p, address: v.Address, marks: map[*Tree]Mark{}}
	d.labels = shortPaths(d.paths(v.Tree.Value, nil))
	d.mark(v.Tree.Value)
	root := d.addNode(v.Tree.Value, 0)
	// Breadth first, so that what stays folded is what is furthest away.
	for i := 0; i < len(d.Boxes); i++ {
		if b := d.Boxes[i]; b.tree != nil {
			d.unfold(b)
		}
	}
	widths := make([]int, d.Boxes[len(d.Boxes)-1].depth+1)
	for _, b := range d.Boxes {
		if b.children != nil { // A leaf has the rest of its row to itself.
			widths[b.depth] = max(widths[b.depth], b.Width)
		}
	}
	d.Boxes = nil
	d.place(root, 1, widths)
	return d.Picture
}

// paths appends the files of a tree, and the sources of its kernels.
func (d *drawing) paths(t *Tree, paths []string) []string {
	if k := d.page.Kernel(t.Name); t.Kernel && k != nil {
		paths = append(paths, k.Source)
	} else {
		paths = append(paths, t.Name)
	}
	for _, child := range t.children {
		paths = d.paths(child, paths)
	}
	return paths
}

// mark gives a kernel its state, and a file the most urgent state that lies beyond it.
func (d *drawing) mark(t *Tree) Mark {
	var mark Mark
	for _, child := range t.children {
		if beyond := d.mark(child); rank(beyond) < rank(mark) {
			mark = beyond
		}
	}
	if k := d.page.Kernel(t.Name); t.Kernel && k != nil {
		mark = Mark(k.State)
	} else if save := d.page.LastSave(); mark == "" && save != nil && slices.Contains(save.Files, t.Name) {
		mark = Info
	}
	d.marks[t] = mark
	return mark
}

func rank(m Mark) int {
	return slices.Index([]Mark{Bad, Working, Mark(model.Queued), Warning, Absent, Good, Info, ""}, m)
}

func (d *drawing) add(b *Box) *Box {
	if runes := []rune(b.Label); len(runes) > maxLabel {
		b.Label = string(runes[:maxLabel/2-1]) + "…" + string(runes[len(runes)-maxLabel/2:])
	}
	b.Width = boxMargin + int(charWidth*float64(utf8.RuneCountInString(b.Label)))
	d.Boxes = append(d.Boxes, b)
	return b
}

func (d *drawing) addNode(t *Tree, depth int) *Box {
	b := &Box{Label: d.labels[t.Name], Title: t.Name, Mark: d.marks[t], Class: fileBox, Address: FilePath.OfFile(t.Name), tree: t, depth: depth}
	if k := d.page.Kernel(t.Name); t.Kernel && k != nil {
		b.Label, b.Title = d.labels[k.Source]+strings.TrimPrefix(k.Name, k.Source), fmt.Sprintf("%s: %s", k.Name, k.State)
		b.Class, b.Address = kernelBox, KernelPath.OfKernel(k.Name)
	} else if b.Mark == Info {
		b.Title += ": leads to the last save"
	}
	return d.add(b)
}

// unfold adds a box's children, the most urgent first, and one fold for the rest.
func (d *drawing) unfold(b *Box) {
	outside := func(t *Tree) bool { return !t.Kernel && filepath.IsAbs(t.Name) && d.marks[t] == "" }
	all := slices.Clone(b.tree.children)
	slices.SortStableFunc(all, func(x, y *Tree) int {
		return cmp.Or(lists.TrueFirst(outside(y), outside(x)), cmp.Compare(rank(d.marks[x]), rank(d.marks[y])), cmp.Compare(len(y.children), len(x.children)))
	})
	inside := len(all)
	if i := slices.IndexFunc(all, outside); i >= 0 {
		inside = i
	}
	shown := min(inside, maxFan, max(maxBoxes-len(d.Boxes), 0))
	opened := d.address.Query["open"]
	for _, name := range opened {
		if name == b.tree.Name {
			shown += fanStep
		}
	}
	if shown+1 == inside { // A fold would take as much room.
		shown++
	}
	children := First(all, shown)
	for _, t := range children.Shown {
		b.children = append(b.children, d.addNode(t, b.depth+1))
	}
	if children.More == 0 {
		return
	}
	fold := &Box{Label: Number(children.More) + " more", Title: "Show more of " + b.tree.Name, Class: foldBox, Mark: d.marks[all[shown]], depth: b.depth + 1}
	if _, kernels := (&Tree{children: all[shown:]}).Size(); kernels > children.More {
		fold.Label += ", to " + model.Plural(kernels, "kernel")
	} else if shown >= inside {
		fold.Label = Number(children.More) + " external"
	}
	fold.Address = d.address.adding("open", b.tree.Name)
	b.children = append(b.children, d.add(fold))
}

// place gives each leaf a row, and each parent that of its first child: no edges cross, and the root is at the top.
func (d *drawing) place(b *Box, x int, widths []int) {
	b.X, b.Y, d.Boxes = x, 1+d.rows*rowPitch, append(d.Boxes, b)
	d.Width, d.Height = max(d.Width, b.X+b.Width+1), b.Y+BoxHeight+1
	if b.children == nil {
		d.rows++
	}
	const bend = 8
	next, y := x+widths[b.depth]+columnGap, b.Y+BoxHeight/2
	for i, child := range b.children {
		d.place(child, next, widths)
		if i == 0 {
			d.Edges = append(d.Edges, fmt.Sprintf("M%d %dH%d", b.X+b.Width, y, next))
		} else {
			d.Edges = append(d.Edges, fmt.Sprintf("M%d %dV%dq0 %d %[4]d %[4]dH%d", next-columnGap/2, y, child.Y+BoxHeight/2-bend, bend, next))
		}
	}
}
