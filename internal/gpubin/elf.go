package gpubin

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"
)

// elfFile is a 64-bit little-endian ELF file. Package debug/elf is not hardened against damage, and copies sections.
type elfFile struct {
	source     span
	kind       elf.Type
	machine    elf.Machine
	abiVersion byte
	flags      uint64
	sections   []section
	symbols    []symbol
	work       budget
}

type section struct {
	name                           string
	kind                           elf.SectionType
	flags                          elf.SectionFlag
	addr, offset, size, link, info uint64
	entrySize                      uint64
}

type symbol struct {
	name, rawName string
	kind          elf.SymType
	bind          elf.SymBind
	other         byte
	section       uint64 // 0 if undefined, noSection if absolute or common
	value, size   uint64
}

// inSection reports whether the symbol names a place in one of the file's sections.
func (s symbol) inSection() bool { return s.section != 0 && s.section != noSection }

type relocation struct{ offset, kind, symbol, addend uint64 }

const (
	elfHeaderSize     = 64
	sectionHeaderSize = 64
	symbolSize        = 24
	withAddends       = elf.SHT_RELA //nolint:misspell // It is ELF's name.
	noSection         = ^uint64(0)
	// elfWorkFactor allows for names that share their tails and sections that are read twice.
	elfWorkFactor = 16
)

var errBadIndex = errors.New("a table refers to an entry that does not exist")

func openELF(source span) (*elfFile, error) {
	header, err := source.read(0, elfHeaderSize)
	if err != nil {
		return nil, err
	}
	f := &elfFile{
		source: source, kind: elf.Type(u16(header, 16)), machine: elf.Machine(u16(header, 18)), abiVersion: header[elf.EI_ABIVERSION], flags: u32(header, 48),
		work: budget{elfWorkFactor * source.size},
	}
	tableAt, count, namesIndex := u64(header, 40), u16(header, 60), u16(header, 62)
	if tableAt == 0 {
		return f, nil
	}
	first, err := source.read(tableAt, sectionHeaderSize)
	if err != nil {
		return nil, err
	}
	if count == 0 { // Numbers too large for the header are in the first section.
		count = u32(first, 32)
	}
	if namesIndex == uint64(elf.SHN_XINDEX) {
		namesIndex = u32(first, 40)
	}
	table, err := source.read(tableAt, count*sectionHeaderSize)
	if err != nil {
		return nil, err
	}
	return f, f.readSections(table, namesIndex)
}

// openImage is openELF for device code. It reads the symbols too: only the dynamic ones, if the file is stripped.
func openImage(data []byte) (*elfFile, error) {
	f, err := openELF(spanOf(data))
	if err == nil {
		f.symbols, err = f.readSymbols(cmp.Or(f.find(elf.SHT_SYMTAB), f.find(elf.SHT_DYNSYM)))
	}
	return f, err
}

func (f *elfFile) readSections(table []byte, namesIndex uint64) error {
	f.sections = make([]section, 0, len(table)/sectionHeaderSize)
	for h := range slices.Chunk(table, sectionHeaderSize) {
		f.sections = append(f.sections, section{
			kind: elf.SectionType(u32(h, 4)), flags: elf.SectionFlag(u32(h, 8)), addr: u64(h, 16), offset: u64(h, 24),
			size: u64(h, 32), link: u32(h, 40), info: u32(h, 44), entrySize: u64(h, 56),
		})
	}
	data, err := f.contents(namesIndex)
	names := string(data)
	for i := 0; i < len(f.sections) && err == nil; i++ {
		f.sections[i].name, err = f.stringAt(names, u32(table, i*sectionHeaderSize))
	}
	return err
}

func (f *elfFile) contents(index uint64) ([]byte, error) {
	if index >= uint64(len(f.sections)) {
		return nil, errBadIndex
	}
	s := f.sections[index]
	data, err := f.source.read(s.offset, s.size)
	return data, cmp.Or(err, f.work.spend(uint64(len(data))))
}

func (f *elfFile) stringAt(table string, offset uint64) (string, error) {
	if offset > uint64(len(table)) {
		return "", errTruncated
	}
	text, _, _ := strings.Cut(table[offset:], "\x00")
	return text, f.work.spend(uint64(len(text)))
}

// find gives the index of the first section of a kind, or 0.
func (f *elfFile) find(kind elf.SectionType) uint64 {
	return uint64(max(0, slices.IndexFunc(f.sections, func(s section) bool { return s.kind == kind })))
}

// readSymbols reads the symbol table in a section. Index 0 gives none.
func (f *elfFile) readSymbols(index uint64) ([]symbol, error) {
	if index == 0 {
		return nil, nil
	}
	table, err := f.contents(index)
	if err != nil {
		return nil, err
	}
	data, err := f.contents(f.sections[index].link)
	var extended []byte
	if at := f.find(elf.SHT_SYMTAB_SHNDX); at != 0 && err == nil {
		extended, err = f.contents(at)
	}
	names, symbols := string(data), make([]symbol, len(table)/symbolSize)
	for i := 0; i < len(symbols) && err == nil; i++ {
		e := table[i*symbolSize:]
		s := symbol{kind: elf.ST_TYPE(e[4]), bind: elf.ST_BIND(e[4]), other: e[5], section: u16(e, 6), value: u64(e, 8), size: u64(e, 16)}
		if s.section == uint64(elf.SHN_XINDEX) && len(extended) >= 4*i+4 {
			s.section = u32(extended, 4*i)
		} else if s.section >= uint64(elf.SHN_LORESERVE) {
			s.section = noSection
		}
		if s.section != noSection && s.section >= uint64(len(f.sections)) {
			return nil, errBadIndex
		}
		if s.kind != elf.STT_SECTION {
			s.rawName, err = f.stringAt(names, u32(e, 0))
			s.name = Symbol(s.rawName)
		}
		symbols[i] = s
	}
	return symbols, err
}

func (s section) holdsRelocations() bool { return s.kind == elf.SHT_REL || s.kind == withAddends }

// readRelocations gives a section's relocations by offset, each with a symbol below symbolCount.
func (f *elfFile) readRelocations(index uint64, symbolCount int) ([]relocation, error) {
	table, err := f.contents(index)
	if err != nil {
		return nil, err
	}
	size := 16
	if f.sections[index].kind == withAddends {
		size = 24
	}
	relocations := make([]relocation, len(table)/size)
	for i := range relocations {
		e := table[i*size:]
		r := relocation{offset: u64(e, 0), kind: u32(e, 8), symbol: u32(e, 12)}
		if size == 24 {
			r.addend = u64(e, 16)
		}
		if r.symbol >= uint64(symbolCount) {
			return nil, errBadIndex
		}
		relocations[i] = r
	}
	slices.SortStableFunc(relocations, func(a, b relocation) int { return cmp.Compare(a.offset, b.offset) })
	return relocations, nil
}

func (f *elfFile) has(name string) bool {
	return slices.ContainsFunc(f.sections, func(s section) bool { return s.name == name })
}
