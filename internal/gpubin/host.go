package gpubin

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// HostCode is the host's half of an object file: its instructions and data, without the device code that it embeds.
// A linker copies each section whole, and changes only the bytes that relocations name. So a program
// that was linked from the object holds these pieces, with or without its symbols.
type HostCode struct{ pieces []hostPiece }

// hostPiece is a section, or one entry of a section that linkers merge.
type hostPiece struct {
	data []byte
	open []bool // the bytes that a link, or another run of the compiler, may change
	code bool
	// shared marks an inline function or a template's instance, of which a program may have another object's copy.
	shared bool
	// refers holds what the relocations name, which a linked program no longer says.
	refers string
}

// errNoHostCode means that a file is no object for the host, or one that holds only intermediate code.
var errNoHostCode = errors.New("it has no machine code for the host")

// ReadHostCode reads an object file.
func ReadHostCode(path string) (host *HostCode, err error) {
	err = withFile(path, func(s span) error {
		f, err := openHostELF(s)
		if err != nil {
			return err
		}
		if f.kind != elf.ET_REL || slices.ContainsFunc(f.sections, func(s section) bool { return holdsHostIR(s.name) }) {
			return errNoHostCode
		}
		host, err = f.hostCode()
		return err
	})
	return host, err
}

func openHostELF(s span) (*elfFile, error) {
	if head, err := s.head(elfHeaderSize); err != nil || !isHostObject(head) {
		return nil, cmp.Or(err, errNoHostCode)
	}
	return openELF(s)
}

// isHostContent leaves out embedded device code, and the tables that a linker rewrites.
func (s section) isHostContent() bool {
	name := strings.ToLower(s.name)
	return s.kind == elf.SHT_PROGBITS && s.flags&elf.SHF_ALLOC != 0 && s.size > 0 &&
		!strings.Contains(name, "fatbin") && !strings.HasPrefix(name, "__nv") && !strings.HasPrefix(name, ".eh_frame") && !strings.HasPrefix(name, ".sframe")
}

// buildName matches the names that hold a source's path, or a number made up for one compile.
var buildName = lazyregexp.New(`(_INTERNAL_|_GLOBAL__N_|__nv_static_|tmpxft_|\.intern\.|\.static\.)\w+`)

func (f *elfFile) hostCode() (*HostCode, error) {
	symbols, err := f.readSymbols(f.find(elf.SHT_SYMTAB))
	if err != nil {
		return nil, err
	}
	relocations := map[uint64][]relocation{}
	for i, s := range f.sections {
		if s.holdsRelocations() {
			if relocations[s.info], err = f.readRelocations(uint64(i), len(symbols)); err != nil {
				return nil, err
			}
		}
	}
	host := &HostCode{}
	for i, s := range f.sections {
		if !s.isHostContent() {
			continue
		}
		data, err := f.contents(uint64(i))
		if err != nil {
			return nil, err
		}
		whole := hostPiece{data: data, open: make([]bool, len(data)), code: s.flags&elf.SHF_EXECINSTR != 0, shared: s.flags&elf.SHF_GROUP != 0}
		if !whole.code {
			for _, name := range buildName.Get().FindAllIndex(data, -1) {
				whole.leaveOpen(name[0], name[1])
			}
		}
		var refers []byte
		for _, r := range relocations[uint64(i)] {
			before, after := f.rewrites(r.kind)
			whole.leaveOpen(int(min(r.offset, s.size))-before, int(min(r.offset, s.size))+after)
			refers = appendReference(refers, symbols[r.symbol], r)
		}
		whole.refers = string(refers)
		host.pieces = append(host.pieces, whole.split(s)...)
	}
	return host, nil
}

func appendReference(to []byte, target symbol, r relocation) []byte {
	if name := strings.ToLower(target.name); strings.Contains(name, "fatbin") || strings.Contains(name, "cuid") || strings.Contains(name, "gpubin") {
		return to
	}
	return fmt.Appendf(to, "%s+%x,", buildName.Get().ReplaceAllString(target.name, ""), r.addend)
}

// rewrites says how many bytes before and from a relocation's offset a linker may change. On x86-64 it
// replaces whole instructions that go through the global offset table, or reach thread-local data.
func (f *elfFile) rewrites(kind uint64) (before, after int) {
	if f.machine != elf.EM_X86_64 {
		return 0, 8
	}
	switch elf.R_X86_64(kind) {
	case elf.R_X86_64_PC32, elf.R_X86_64_PLT32, elf.R_X86_64_32, elf.R_X86_64_32S, elf.R_X86_64_TPOFF32, elf.R_X86_64_DTPOFF32:
		return 0, 4
	case elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX, elf.R_X86_64_GOTTPOFF:
		return 3, 4
	case elf.R_X86_64_TLSGD, elf.R_X86_64_TLSLD:
		return 4, 12
	default:
		return 0, 8
	}
}

func (p *hostPiece) leaveOpen(from, to int) {
	for i := max(from, 0); i < min(to, len(p.open)); i++ {
		p.open[i] = true
	}
}

// split takes apart a section of strings or constants, since a linker keeps each only once.
func (p hostPiece) split(s section) (pieces []hostPiece) {
	if s.flags&elf.SHF_MERGE == 0 || s.entrySize == 0 {
		return []hostPiece{p}
	}
	for at := 0; at < len(p.data); {
		size := int(min(s.entrySize, uint64(len(p.data)-at)))
		if end := bytes.IndexByte(p.data[at:], 0); s.flags&elf.SHF_STRINGS != 0 && s.entrySize == 1 && end >= 0 {
			size = end + 1
		}
		pieces, at = append(pieces, hostPiece{data: p.data[at : at+size], open: p.open[at : at+size], shared: p.shared}), at+size
	}
	return pieces
}

// standsAt reports whether text starts with the piece.
func (p hostPiece) standsAt(text []byte) bool {
	if len(text) < len(p.data) {
		return false
	}
	for i, b := range p.data {
		if text[i] != b && !p.open[i] {
			return false
		}
	}
	return true
}

// occursIn looks for the piece's longest run of fixed bytes, and compares the rest there.
func (p hostPiece) occursIn(text []byte) bool {
	from, to := 0, 0
	for start, i := 0, 0; i <= len(p.data); i++ {
		if i == len(p.data) || p.open[i] {
			if i-start > to-from {
				from, to = start, i
			}
			start = i + 1
		}
	}
	for at := from; at <= len(text); at++ {
		found := bytes.Index(text[at:], p.data[from:to])
		if found < 0 {
			return false
		}
		if at += found; p.standsAt(text[at-from:]) {
			return true
		}
	}
	return false
}

func (p hostPiece) equal(other hostPiece) bool {
	return len(p.data) == len(other.data) && p.refers == other.refers && p.standsAt(other.data)
}

// Program is a file in which host code may be looked for: an object, an archive, a library or an executable.
type Program struct {
	object     *HostCode // if it is one
	code, data [][]byte
}

// OpenProgram reads the host's sections of a file. It returns nil for one that has no host code built
// together with device code, such as a cubin, or a program that holds its kernels as plain data.
func OpenProgram(path string) (program *Program, err error) {
	err = withFile(path, func(s span) error {
		if head, _ := s.head(sniffSize); hasMagic(head, archiveMagic) {
			all, err := s.all()
			if slices.ContainsFunc(registrationSections, func(name string) bool { return bytes.Contains(all, []byte(name)) }) {
				program = &Program{code: [][]byte{all}, data: [][]byte{all}}
			}
			return err
		}
		f, err := openHostELF(s)
		if err != nil || f.kind != elf.ET_REL && !slices.ContainsFunc(registrationSections, f.has) {
			return nil
		}
		program = &Program{}
		if f.kind == elf.ET_REL {
			program.object, err = f.hostCode()
			return err
		}
		for i, section := range f.sections {
			if !section.isHostContent() {
				continue
			}
			content, err := f.contents(uint64(i))
			if err != nil {
				return err
			}
			if section.flags&elf.SHF_EXECINSTR != 0 {
				program.code = append(program.code, content)
			} else {
				program.data = append(program.data, content)
			}
		}
		return nil
	})
	return program, err
}

// IsHostProgram reports whether a file is an object, archive, library or executable for the host.
func IsHostProgram(path string) (is bool) {
	_ = withFile(path, func(s span) error { // One that cannot be read is none.
		head, err := s.head(sniffSize)
		is = isHostObject(head) || hasMagic(head, archiveMagic)
		return err
	})
	return is
}

// registrationSections are where nvcc and Clang tell the runtime of a source's device code.
var registrationSections = []string{".nvFatBinSegment", ".hipFatBinSegment"}

// IsLinked reports whether a linker has resolved the program's references. Has then cannot see an edit that
// only changes which function is called, or which of two strings is used.
func (p *Program) IsLinked() bool { return p.object == nil }

func (p *Program) holds(wanted hostPiece) bool {
	if p.object != nil {
		return slices.ContainsFunc(p.object.pieces, wanted.equal)
	}
	if wanted.code {
		return slices.ContainsFunc(p.code, wanted.occursIn)
	}
	return slices.ContainsFunc(p.data, wanted.occursIn)
}

// Has reports whether the program holds an object's host code. In a linked program, a shared piece counts only
// if one of the other objects lacks it: those are other builds of the same source, which the program must not be taken for.
func (p *Program) Has(host *HostCode, others ...*HostCode) bool {
	return !slices.ContainsFunc(host.pieces, func(wanted hostPiece) bool {
		telling := func(other *HostCode) bool { return !slices.ContainsFunc(other.pieces, wanted.equal) }
		return (!wanted.shared || !p.IsLinked() || slices.ContainsFunc(others, telling)) && !p.holds(wanted)
	})
}
