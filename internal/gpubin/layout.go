package gpubin

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
)

// layout cuts the sections of a device ELF file into nodes, and finds the node at an address.
type layout struct {
	*elfFile
	*module
	pieces    [][]piece // by section, in order of offset
	groups    []*node   // by section
	externals map[string]*node
}

// piece is the part of a section that one symbol names, or that none does.
type piece struct {
	*node
	start, end uint64
}

func newLayout(f *elfFile) *layout {
	return &layout{
		elfFile: f, module: &module{relocatable: f.kind == elf.ET_REL},
		pieces: make([][]piece, len(f.sections)), groups: make([]*node, len(f.sections)), externals: map[string]*node{},
	}
}

// symbolsBySection lists the named symbols of each section by address, the largest first.
func (l *layout) symbolsBySection() [][]symbol {
	lists := make([][]symbol, len(l.sections))
	for _, s := range l.symbols {
		if s.inSection() && s.name != "" && s.size > 0 {
			lists[s.section] = append(lists[s.section], s)
		}
	}
	for _, list := range lists {
		slices.SortFunc(list, func(a, b symbol) int {
			return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(b.size, a.size), cmp.Compare(a.name, b.name))
		})
	}
	return lists
}

// carve makes a piece of each symbol and of each gap. With a slot size, gaps are tables of addresses.
// data is nil for a section that takes no room in the file.
func (l *layout) carve(index uint64, data []byte, symbols []symbol, slot uint64) error {
	sec, at := l.sections[index], uint64(0)
	add := func(name string, kind nodeKind, end uint64) *node {
		n := l.add(name, kind)
		if data != nil {
			n.body = data[at:end]
		}
		n.addText(sec.name)
		n.addInts(end - at)
		l.pieces[index], at = append(l.pieces[index], piece{n, at, end}), end
		return n
	}
	fill := func(end uint64) {
		for slot > 0 && data != nil && end-at > slot {
			add("", helperNode, at+slot)
		}
		if at < end {
			add("", helperNode, end)
		}
	}
	for _, s := range symbols {
		start := s.value - sec.addr
		if start > sec.size || s.size > sec.size-start {
			return errTruncated
		}
		kind := dataNode
		if s.kind == elf.STT_FUNC {
			kind = codeNode
		} else if s.name == unitIDPrefix {
			kind = helperNode
		}
		if start < at { // An alias. What it has beyond the piece becomes a gap.
			last := l.pieces[index][len(l.pieces[index])-1]
			last.addText(s.name)
			last.addInts(start-last.start, s.size)
			continue
		}
		fill(start)
		add(s.name, kind, start+s.size).addInts(uint64(s.bind), uint64(s.other))
	}
	fill(sec.size)
	for _, p := range l.pieces[index] {
		if p.name == "" && !isPadding(p.body, sec.flags&elf.SHF_EXECINSTR != 0) {
			p.kind = dataNode
		}
	}
	return nil
}

// isPadding reports whether data is zeros or, in code, AMD's s_nop and s_code_end.
func isPadding(data []byte, code bool) bool {
	for code && len(data) >= 4 && slices.Contains([]uint64{0, 0xbf800000, 0xbf9f0000}, u32(data, 0)) {
		data = data[4:]
	}
	return len(bytes.TrimLeft(data, "\x00")) == 0
}

// piecesFrom gives the piece that holds an offset and those after it.
func (l *layout) piecesFrom(index, offset uint64) []piece {
	if index >= uint64(len(l.pieces)) {
		return nil
	}
	list := l.pieces[index]
	return list[sort.Search(len(list), func(i int) bool { return list[i].end > offset }):]
}

// group stands for a whole section, for code that may reach any part of it.
func (l *layout) group(index uint64) *node {
	if l.groups[index] == nil {
		g := l.add("", helperNode)
		for _, p := range l.pieces[index] {
			g.addInts(p.start)
			g.use(p.node)
		}
		l.groups[index] = g
	}
	return l.groups[index]
}

// target gives the node that a symbol names, and the symbol's offset in it.
func (l *layout) target(s symbol) (*node, uint64) {
	if s.inSection() {
		offset := s.value - l.sections[s.section].addr
		if s.kind == elf.STT_SECTION {
			return l.group(s.section), offset
		}
		if found := l.piecesFrom(s.section, offset); len(found) > 0 {
			return found[0].node, offset - found[0].start
		}
	}
	if l.externals[s.name] == nil {
		l.externals[s.name] = l.add(s.name, helperNode)
	}
	return l.externals[s.name], s.value
}

// refer records that the place at an offset of p's section holds the address of a node, plus addend.
func (p piece) refer(offset, kind uint64, to *node, addend uint64) {
	p.addInts(offset-p.start, kind, addend)
	p.use(to)
	p.nameOperand(offset-p.start, operandName(to, addend))
}

func operandName(to *node, addend uint64) string {
	if to.name == "" && to.operands[0] != "" {
		return "&" + to.operands[0] + offsetSuffix(addend) // A slot in a table of addresses.
	}
	return cmp.Or(to.name, "data") + offsetSuffix(addend)
}

func offsetSuffix(offset uint64) string {
	if offset == 0 {
		return ""
	}
	return fmt.Sprintf("%+#x", int64(offset))
}

// listSymbols fills in what the module offers and needs.
func (l *layout) listSymbols(needed func(symbol) bool) {
	for _, s := range l.symbols {
		switch {
		case s.bind == elf.STB_LOCAL:
		case s.section != 0:
			l.defined = append(l.defined, s.name)
		case needed(s):
			l.undefined = append(l.undefined, s.name)
		}
	}
}
