package nvcc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// embedded is the C file in which fatbinary hands the device code to the host compiler, as one asm statement.
type embedded struct {
	section string
	data    []byte
	// The file is before, quads and after, but that after does not give the data's length.
	before, quads, after []byte
}

// parseEmbedded fails for a file of any other form than the known one.
func parseEmbedded(text []byte) (*embedded, bool) {
	const quad = `".quad `
	start := bytes.Index(text, []byte("\n"+quad)) + 1
	e, end := &embedded{before: text[:start]}, start
	for line := range bytes.Lines(text[start:]) {
		list, isData := bytes.CutPrefix(line, []byte(quad))
		if !isData {
			break
		}
		for number := range bytes.SplitSeq(bytes.TrimSuffix(list, []byte(`\n"`+"\n")), []byte(",")) {
			word, err := strconv.ParseUint(string(bytes.TrimSpace(number)), 0, 64)
			if err != nil {
				return nil, false
			}
			e.data = binary.LittleEndian.AppendUint64(e.data, word)
		}
		end += len(line)
	}
	_, section, named := strings.Cut(string(e.before), `".section `)
	e.section, _, _ = strings.Cut(section, ",")
	e.quads = text[start:end]
	e.after = bytes.Replace(text[end:], fmt.Appendf(nil, "fatbinData[%d]", len(e.data)/8), []byte("fatbinData[]"), 1)
	return e, named && len(e.data) > 0
}

// steady is the file in a form whose debug information is the same for any data.
func (e *embedded) steady() []byte {
	return slices.Concat(e.before, e.quads, fmt.Appendf(nil, "#line %d\n", bytes.Count(e.before, []byte("\n"))+1), e.after)
}

// replaceSection returns an object in which a section that holds exactly old holds data instead. Both are multiples of 8 bytes long.
// It fails for an object that holds the compiler's intermediate code, where a linker would find old again.
func replaceSection(object []byte, name string, old, data []byte) ([]byte, bool) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil || file.Type != elf.ET_REL || file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB ||
		slices.ContainsFunc(file.Sections, func(s *elf.Section) bool { return toolchain.HasPrefix(s.Name, ".gnu.lto_", ".llvm.lto", ".llvmbc") }) {
		return nil, false
	}
	target := file.Section(name)
	if target == nil || target.FileSize != uint64(len(old)) || target.Offset > uint64(len(object)) || !bytes.HasPrefix(object[target.Offset:], old) {
		return nil, false
	}
	end := target.Offset + target.FileSize
	out := slices.Concat(object[:target.Offset], data, object[end:])
	// move corrects an offset into the file, in place.
	move := func(field []byte) uint64 {
		offset := binary.LittleEndian.Uint64(field)
		if offset >= end {
			offset = offset - uint64(len(old)) + uint64(len(data))
		}
		binary.LittleEndian.PutUint64(field, offset)
		return offset
	}
	var header elf.Header64
	var entry elf.Section64
	table := out[move(out[unsafe.Offsetof(header.Shoff):]):]
	for i, section := range file.Sections {
		at := table[uintptr(i)*unsafe.Sizeof(entry):]
		if section == target {
			binary.LittleEndian.PutUint64(at[unsafe.Offsetof(entry.Size):], uint64(len(data)))
		} else {
			move(at[unsafe.Offsetof(entry.Off):])
		}
	}
	return out, true
}
