package gpubin

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	cudaEntry  = 0x10 // in st_other
	cudaShared = 0x40 // likewise

	cudaInfoSection      = elf.SHT_LOPROC
	cudaCallGraphSection = elf.SHT_LOPROC + 1
	cudaGlobalSection    = elf.SHT_LOPROC + 7 // these three take no room, like SHT_NOBITS
	cudaLocalSection     = elf.SHT_LOPROC + 9
	cudaSharedSection    = elf.SHT_LOPROC + 10

	// reservedShared is what the driver takes of each block's shared memory from sm_80 on.
	// From sm_90 on, linked cubins count it in the size of the section.
	reservedShared = 1024

	addressBank = 4 // the constant bank of the addresses of globals and of external functions
	userBank    = 3 // the constant bank of __constant__ variables
)

// cubin reads NVIDIA's ELF image, which has a section for each function's code.
type cubin struct {
	*layout
	sm     int
	common *node             // what belongs to no one function
	banks  map[uint64]uint64 // the section of each constant bank that functions share
	// externs are the external functions that each function calls.
	externs map[*node][]*node
}

func parseCubin(data []byte) (*module, error) {
	f, err := openImage(data)
	if err != nil {
		return nil, err
	}
	c := &cubin{layout: newLayout(f), banks: map[uint64]uint64{}, externs: map[*node][]*node{}}
	c.common = c.add("", helperNode)
	for _, step := range []func() error{c.readTarget, c.readFunctions, c.readData, c.readTables} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for i := range c.sections {
		if p, ok := c.function(uint64(i)); ok {
			if !c.relocatable {
				c.linkConstants(p)
			}
			if p.entry != nil {
				p.entry.Occupancy = nvidiaOccupancy(c.sm, p.entry)
			}
		}
	}
	c.listSymbols(func(s symbol) bool { return s.bind == elf.STB_GLOBAL && s.other&^cudaEntry&0xe0 != cudaShared })
	return c.module, nil
}

func (c *cubin) readTarget() error {
	const acceleratorAttribute = 9
	specific := c.flags&0x800 != 0
	c.sm = int(c.flags & 0xff)
	if c.abiVersion >= 8 {
		c.sm, specific = int(c.flags>>8&0xff), c.flags&0x8 != 0
	}
	if i := slices.IndexFunc(c.sections, func(s section) bool { return s.name == ".nv.compat" }); i >= 0 {
		attributes, err := c.readAttributes(uint64(i))
		if err != nil {
			return err
		}
		specific = specific || slices.ContainsFunc(attributes, func(a attribute) bool {
			return a.id == acceleratorAttribute && a.word(0) != 0
		})
	}
	c.arch = fmt.Sprintf("sm_%d", c.sm)
	if specific {
		c.arch += "a"
	}
	return nil
}

// isDerived reports whether a section is part of the second encoding that cubins carry from sm_100 on.
func isDerived(s section) bool {
	return strings.HasPrefix(s.name, ".nv.merc.") || strings.HasPrefix(s.name, ".nv.capmerc.")
}

// function gives the function whose code is a section.
func (c *cubin) function(index uint64) (piece, bool) {
	if index < uint64(len(c.pieces)) && c.sections[index].flags&elf.SHF_EXECINSTR != 0 && len(c.pieces[index]) == 1 {
		return c.pieces[index][0], true
	}
	return piece{}, false
}

// readFunctions makes a node of each code section. Without -rdc, callees are copied into their caller's.
func (c *cubin) readFunctions() error {
	for i, sec := range c.sections {
		if sec.flags&elf.SHF_EXECINSTR == 0 || isDerived(sec) {
			continue
		}
		code, err := c.contents(uint64(i))
		if err != nil {
			return err
		}
		n := c.add(Symbol(strings.TrimPrefix(sec.name, ".text.")), codeNode)
		n.body = code
		n.addInts(uint64(sec.flags), sec.info>>24) // Older targets keep the barrier and register counts here.
		n.use(c.common)
		c.pieces[i] = []piece{{n, 0, sec.size}}
	}
	for _, s := range c.symbols {
		if p, ok := c.function(s.section); ok && s.kind == elf.STT_FUNC && s.name == p.name {
			p.addInts(uint64(s.bind), uint64(s.other))
			if s.other&cudaEntry != 0 {
				p.entry = &model.Function{Size: len(p.body), Registers: int(c.sections[s.section].info >> 24)}
			}
		}
	}
	return nil
}

func takesNoRoom(s section) bool {
	return slices.Contains([]elf.SectionType{elf.SHT_NOBITS, cudaGlobalSection, cudaLocalSection, cudaSharedSection}, s.kind)
}

func (c *cubin) readData() error {
	symbols := c.symbolsBySection()
	for i, sec := range c.sections {
		index := uint64(i)
		if sec.flags&elf.SHF_ALLOC == 0 || sec.flags&elf.SHF_EXECINSTR != 0 || sec.kind == elf.SHT_NOTE || isDerived(sec) ||
			strings.HasPrefix(sec.name, ".nv.shared.reserved") {
			continue
		}
		var data []byte
		var err error
		if !takesNoRoom(sec) {
			if data, err = c.contents(index); err != nil {
				return err
			}
		}
		if owner, ok := c.function(sec.info); ok {
			c.attach(owner, index, data)
			continue
		}
		var bank, slot uint64
		if _, err := fmt.Sscanf(sec.name, ".nv.constant%d", &bank); err == nil && !strings.Contains(sec.name[4:], ".") {
			c.banks[bank] = index
		}
		if bank == addressBank {
			slot = 8
		}
		if err := c.carve(index, data, symbols[i], slot); err != nil {
			return err
		}
		if c.banks[bank] != index && !strings.HasPrefix(sec.name, ".nv.global") {
			c.common.use(c.group(index))
		}
	}
	return nil
}

// attach adds to a function a section of its own: parameters, literals, or shared or local memory.
func (c *cubin) attach(owner piece, index uint64, data []byte) {
	sec := c.sections[index]
	kind, _, _ := strings.Cut(strings.TrimPrefix(sec.name, ".nv."), ".")
	size := sec.size
	if kind == "shared" {
		if c.sm >= 90 && !c.relocatable && size >= reservedShared {
			size -= reservedShared
		}
		if size == 0 { // One function's use of dynamic shared memory gives all an empty section.
			return
		}
		if owner.entry != nil {
			owner.entry.Shared = int(size & maxResource)
		}
	}
	n := c.add(kind, helperNode)
	n.body = data
	n.addInts(size)
	c.pieces[index] = []piece{{n, 0, sec.size}}
	owner.use(n)
}

// maxResource keeps sums of damaged figures from overflowing.
const maxResource = 1<<31 - 1

func (c *cubin) readTables() error {
	for i, sec := range c.sections {
		var err error
		switch index := uint64(i); {
		case sec.kind == cudaInfoSection:
			err = c.readInfo(index)
		case sec.kind == cudaCallGraphSection:
			err = c.readCallGraph(index)
		case sec.holdsRelocations() && len(c.piecesFrom(sec.info, 0)) > 0:
			err = c.applyRelocations(index)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cubin) applyRelocations(index uint64) error {
	relocations, err := c.readRelocations(index, len(c.symbols))
	for _, r := range relocations {
		if from := c.piecesFrom(c.sections[index].info, r.offset); len(from) > 0 {
			to, offset := c.target(c.symbols[r.symbol])
			from[0].refer(r.offset, r.kind, to, offset+r.addend)
		}
	}
	return err
}

// readCallGraph reads lists of pairs, each opened by a pair (0, -N) that says what follows.
func (c *cubin) readCallGraph(index uint64) error {
	const calls, addressTaken, indirectCalls = 0xffffffff, 0xfffffffe, 0xfffffffd
	table, err := c.contents(index)
	pointedAt := c.add("", helperNode)
	for list := uint64(calls); len(table) >= 8; table = table[8:] {
		first, second := u32(table, 0), u32(table, 4)
		switch from := c.symbolNode(first); {
		case first == 0:
			list = second
		case from == nil:
			return errBadIndex
		case list == addressTaken:
			pointedAt.use(from)
		case list == indirectCalls:
			from.use(pointedAt)
		default:
			from.use(c.symbolNode(second))
		}
	}
	return err
}

// symbolNode is nil for an index out of range.
func (c *cubin) symbolNode(index uint64) *node {
	if index >= uint64(len(c.symbols)) {
		return nil
	}
	n, _ := c.target(c.symbols[index])
	return n
}
