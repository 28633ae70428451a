package gpubin

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// ErrNoImage means that a binary has NVIDIA code, but none that a given GPU can run.
var ErrNoImage = errors.New("no image for this GPU")

// Image is the one cubin or PTX text that the CUDA driver takes from a binary.
type Image struct {
	Data      []byte
	Arch      string
	Entries   map[string]Entry    // by symbol, without build names
	Variables map[string]Variable // likewise; the compiler's own read-only data is left out
	Notes     *Notes              // nil if the binary has none
}

// Entry is an entry point of an Image.
type Entry struct {
	Raw       string // the name that the driver knows
	Hash      digest.Sum
	Variables []string // those that it may use
	Indirect  bool     // it calls through a pointer
}

// Variable is a __device__ or __constant__ variable.
type Variable struct {
	Raw      string
	Constant bool
	Initial  digest.Sum // covers its size and its initial value
	Points   bool       // its initial value holds an address
}

// IsPTX reports whether the driver has to compile the image.
func (im *Image) IsPTX() bool { return strings.HasPrefix(im.Arch, "compute_") }

// PlainName is a symbol's name without scope, template arguments or parameters.
func PlainName(symbol string) string {
	name := Demangle(symbol, demangle.NoParams, demangle.NoTemplateParams)
	return name[strings.LastIndexByte(name, ':')+1:]
}

// suitability ranks a target for a GPU as the driver does: cubins first, then the newest. It is 0 if it cannot run there.
func suitability(arch string, capability int) int {
	kind, version, _ := strings.Cut(arch, "_")
	number, _ := strconv.Atoi(strings.TrimRight(version, "af"))
	sameFamily, rank := number/10 == capability/10, 2*number
	if strings.HasSuffix(version, "a") {
		rank++
	}
	switch {
	case number > capability, strings.HasSuffix(version, "a") && number != capability:
	case kind == "sm" && sameFamily:
		return 10000 + rank
	case kind == "compute" && (sameFamily || !strings.HasSuffix(version, "f")):
		return rank
	}
	return 0
}

// ImageFor returns what a GPU of a compute capability, such as 90, runs of a binary.
func ImageFor(data []byte, capability int) (*Image, error) {
	return pickImage(data, func(arch string) int { return suitability(arch, capability) })
}

// ImageOf returns a binary's image for exactly one target.
func ImageOf(data []byte, arch string) (*Image, error) {
	return pickImage(data, func(found string) int {
		if found == arch {
			return 1
		}
		return 0
	})
}

func pickImage(data []byte, rank func(arch string) int) (*Image, error) {
	var best image
	var parsed *module
	err := unpacker{}.eachModule(spanOf(data), func(im image, m *module) error {
		if (im.format == cubinFormat || im.format == ptxFormat) && rank(m.arch) > 0 && (parsed == nil || rank(m.arch) > rank(parsed.arch)) {
			best, parsed = im, m
		}
		return nil
	})
	if err != nil {
		return nil, err
	} else if parsed == nil {
		return nil, ErrNoImage
	}
	names, err := best.driverNames()
	if err != nil {
		return nil, err
	}
	parsed.hash()
	out := &Image{
		Data: best.data, Arch: parsed.arch,
		Entries: map[string]Entry{}, Variables: map[string]Variable{},
	}
	_, out.Notes = cutNotes(spanOf(data))
	for _, n := range parsed.nodes {
		if v, named := names[n.name]; named && n.kind == dataNode && !isCompilersData(n.name) {
			out.Variables[n.name] = Variable{Raw: v.Raw, Constant: v.Constant, Initial: n.sum, Points: len(n.uses) > 0}
		}
	}
	for _, n := range parsed.nodes {
		if n.entry != nil {
			out.Entries[n.name] = out.entryOf(n, names[n.name].Raw)
		}
	}
	return out, nil
}

// entryOf describes an entry point by all that it reaches. It needs im.Variables.
func (im *Image) entryOf(kernel *node, raw string) Entry {
	entry := Entry{Raw: raw, Hash: kernel.sum}
	for _, n := range reach(kernel) {
		if _, isVariable := im.Variables[n.name]; isVariable && n.kind == dataNode {
			entry.Variables = append(entry.Variables, n.name)
		}
		entry.Indirect = entry.Indirect || n.kind == codeNode && callsIndirectly(n)
	}
	slices.Sort(entry.Variables)
	return entry
}

// callsIndirectly finds calls through a function pointer, which is an index into a table of its own module.
func callsIndirectly(n *node) bool {
	const opCALLRelativeRegister = 0x344
	for at := uint64(0); at+instructionSize <= uint64(len(n.body)); at += instructionSize {
		if in, _ := instructionAt(n.body, at); in.opcode() == opCALLRelativeRegister {
			return true
		}
	}
	return slices.ContainsFunc(n.lines, func(line string) bool { return strings.Contains(line, ".callprototype") })
}

// isCompilersData tells strings, tables of the math library, and the empty function objects of CUDA's C++ libraries.
func isCompilersData(name string) bool {
	return slices.ContainsFunc([]string{
		"$", "_$", "__cudart", "__unnamed", "__const", ".", "_ZN9_INTERNAL4cuda", "_ZN9_INTERNAL6thrust", "_ZN9_INTERNAL4cute",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// driverNames lists an image's functions and variables, with Raw and Constant set.
func (im image) driverNames() (map[string]Variable, error) {
	names := map[string]Variable{}
	if im.format == ptxFormat {
		file, err := splitPTX(bytes.TrimRight(im.data, "\x00"))
		if err != nil {
			return nil, err
		}
		for _, item := range file.items {
			if directives, raw := item.declaration(); !slices.Contains(directives, ".shared") {
				names[Symbol(raw)] = Variable{Raw: raw, Constant: slices.Contains(directives, ".const")}
			}
		}
		return names, nil
	}
	f, err := openImage(im.data)
	if err != nil {
		return nil, err
	}
	for _, s := range f.symbols {
		if s.name != "" && s.inSection() && !strings.HasPrefix(f.sections[s.section].name, ".nv.shared") {
			names[s.name] = Variable{Raw: s.rawName, Constant: strings.HasPrefix(f.sections[s.section].name, ".nv.constant")}
		}
	}
	return names, nil
}
