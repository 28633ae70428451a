package gpubin

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// codeObject reads AMD's ELF image, whose functions share one section and whose metadata names the kernels.
type codeObject struct {
	*layout
	common *node // what belongs to no one kernel
	// everything and callable are for code whose targets cannot be told: all nodes, and all device functions.
	everything, callable *node
	loaded               []uint64 // sections with pieces, by address
	// relocated are the places that the linker will fill in. Where it is to put the distance to a place in a section,
	// that is the value; else the value's section is 0.
	relocated map[place]place
}

type place struct{ section, offset uint64 }

func parseCodeObject(im image) (*module, error) {
	f, err := openImage(im.data)
	if err != nil {
		return nil, err
	}
	o := &codeObject{layout: newLayout(f), relocated: map[place]place{}}
	o.common, o.everything, o.callable = o.add("", helperNode), o.add("", helperNode), o.add("", helperNode)
	o.common.addInts(f.flags, uint64(f.abiVersion))
	metadata, err := o.readMetadata()
	if err != nil {
		return nil, err
	}
	o.arch = cmp.Or(bundleArch(metadata.field("amdhsa.target").text), im.arch, amdProcessor(f.flags))
	if err := o.readSections(); err != nil {
		return nil, err
	}
	if err := o.readKernels(metadata); err != nil {
		return nil, err
	}
	for _, index := range o.loaded {
		o.everything.use(o.group(index))
		for _, p := range o.pieces[index] {
			if o.sections[index].flags&elf.SHF_EXECINSTR != 0 && p.kind != helperNode {
				o.linkAddresses(index, p)
				if p.entry == nil {
					o.callable.use(p.node)
				}
			}
		}
	}
	o.listSymbols(func(s symbol) bool { return s.bind == elf.STB_GLOBAL })
	o.defined = slices.DeleteFunc(o.defined, func(name string) bool { return strings.HasSuffix(name, ".kd") })
	return o.module, nil
}

// amdProcessor names the targets of version 3 code objects. Later versions have the name in their metadata.
func amdProcessor(flags uint64) string {
	const first = 0x28
	names := strings.Fields(`801 802 803 810 900 902 904 906 908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805
		1035 1034 90a 940 1100 1013 1150 1103 1036 1101 1102`)
	if i := flags&0xff - first; i < uint64(len(names)) {
		return "gfx" + names[i]
	}
	return "amdgcn"
}

func (o *codeObject) readMetadata() (metadata packed, err error) {
	const metadataNote = 32
	for i, sec := range o.sections {
		if sec.kind != elf.SHT_NOTE {
			continue
		}
		notes, err := o.contents(uint64(i))
		if err != nil {
			return metadata, err
		}
		for len(notes) >= 12 {
			start := 12 + roundUp(u32(notes, 0), 4)
			content, err := spanOf(notes).read(start, u32(notes, 4))
			if err != nil {
				return metadata, err
			}
			if u32(notes, 8) == metadataNote && hasMagic(notes[12:], "AMDGPU") {
				value, _, err := decodePacked(content, 0)
				if err != nil || !value.isMap {
					return metadata, errBadMetadata
				}
				// Linking several objects leaves a note of each.
				metadata = packed{isMap: true, items: append(metadata.items, value.items...)}
			}
			notes = notes[min(uint64(len(notes)), start+roundUp(uint64(len(content)), 4)):]
		}
	}
	return metadata, nil
}

func (o *codeObject) readSections() error {
	symbols := o.symbolsBySection()
	for i, sec := range o.sections {
		index := uint64(i)
		content := sec.kind == elf.SHT_PROGBITS || sec.kind == elf.SHT_INIT_ARRAY || sec.kind == elf.SHT_FINI_ARRAY
		if sec.flags&elf.SHF_ALLOC == 0 || !content && sec.kind != elf.SHT_NOBITS ||
			strings.HasPrefix(sec.name, ".eh_frame") || sec.name == ".relro_padding" {
			continue
		}
		var data []byte
		var err error
		if content {
			data, err = o.contents(index)
		}
		var slot uint64
		if sec.name == ".got" {
			slot = 8
		}
		if err := cmp.Or(err, o.carve(index, data, symbols[i], slot)); err != nil {
			return err
		}
		if sec.size > 0 {
			o.loaded = append(o.loaded, index)
		}
	}
	slices.SortStableFunc(o.loaded, func(a, b uint64) int { return cmp.Compare(o.sections[a].addr, o.sections[b].addr) })
	for i, sec := range o.sections {
		if sec.holdsRelocations() && (sec.flags&elf.SHF_ALLOC != 0 || len(o.piecesFrom(sec.info, 0)) > 0) {
			if err := o.applyRelocations(uint64(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// locate finds an address of a linked code object. Its section is noSection if there is none.
func (o *codeObject) locate(address uint64) place {
	i, exact := slices.BinarySearchFunc(o.loaded, address, func(index, address uint64) int {
		return cmp.Compare(o.sections[index].addr, address)
	})
	if exact {
		i++
	}
	if i == 0 {
		return place{section: noSection}
	}
	return place{o.loaded[i-1], address - o.sections[o.loaded[i-1]].addr}
}

func (o *codeObject) applyRelocations(index uint64) error {
	sec, symbols := o.sections[index], o.symbols
	var err error
	if dynamic := o.find(elf.SHT_DYNSYM); dynamic != 0 && sec.link == dynamic {
		if symbols, err = o.readSymbols(dynamic); err != nil {
			return err
		}
	}
	relocations, err := o.readRelocations(index, len(symbols))
	for _, r := range relocations {
		at := place{sec.info, r.offset}
		if !o.relocatable {
			at = o.locate(r.offset)
		}
		if found := o.piecesFrom(at.section, at.offset); len(found) > 0 {
			o.applyRelocation(found[0], at, r, symbols[r.symbol])
		}
	}
	return err
}

func (o *codeObject) applyRelocation(from piece, at place, r relocation, s symbol) {
	const absolute64, distanceLow, distanceHigh, relative64 = 3, 10, 11, 13
	o.relocated[at] = place{}
	from.kind = cmp.Or(from.kind, dataNode)
	switch inSection := s.kind == elf.STT_SECTION; {
	case r.kind == relative64:
		from.mask(at.offset-from.start, ^uint64(0))
		o.referTo(from, at.offset, o.locate(r.addend))
	case inSection && r.kind == absolute64:
		o.referTo(from, at.offset, place{s.section, r.addend})
	case inSection && r.kind == distanceLow: // linkAddress knows what the distance is measured from.
		o.relocated[at] = place{s.section, r.addend}
	case inSection && r.kind == distanceHigh:
	default:
		to, offset := o.target(s)
		from.refer(at.offset, r.kind, to, offset+r.addend)
	}
}

// referTo records an address that the linker has resolved, so that its symbol is no longer known.
func (o *codeObject) referTo(from piece, at uint64, to place) {
	found := o.piecesFrom(to.section, to.offset)
	if len(found) == 0 {
		from.refer(at, 0, o.everything, to.offset)
		return
	}
	from.refer(at, 0, found[0].node, to.offset-found[0].start)
	if found[0].node == from.node || to.offset == found[0].start && found[0].kind != helperNode {
		return
	}
	// It may be the next variable's address less an offset, or the end of the one before.
	if next := slices.IndexFunc(found[1:], func(p piece) bool { return p.kind != helperNode }); next >= 0 {
		from.use(found[1+next].node)
	}
	if before := o.piecesFrom(to.section, to.offset-1); len(before) > 0 {
		from.use(before[0].node)
	}
}

func (o *codeObject) readKernels(metadata packed) error {
	byName := map[string]symbol{}
	for _, s := range o.symbols {
		byName[s.rawName] = s
	}
	for i := 0; i+1 < len(metadata.items); i += 2 {
		if key, value := metadata.items[i], metadata.items[i+1]; key.text != "amdhsa.kernels" {
			addMetadata(o.common, packed{items: []packed{key, value}}) // OpenCL's printf strings are here.
			continue
		}
		for _, k := range metadata.items[i+1].items {
			name := k.field(".symbol").text
			descriptor, code := byName[name], byName[strings.TrimSuffix(name, ".kd")]
			if descriptor.section == 0 || code.section == 0 {
				return errBadIndex
			}
			kernel, _ := o.target(code)
			launch, _ := o.target(descriptor)
			launch.mask(16, ^uint64(0)) // The distance to the code.
			launch.kind = helperNode
			launch.use(kernel)
			kernel.use(launch)
			kernel.use(o.common)
			addMetadata(kernel, k)
			kernel.entry = o.describe(k, len(kernel.body))
		}
	}
	return nil
}

func (o *codeObject) describe(kernel packed, size int) *model.Function {
	f := &model.Function{
		Registers: kernel.count(".vgpr_count"), ScalarRegisters: kernel.count(".sgpr_count"), Size: size,
		Spills: 4 * kernel.count(".vgpr_spill_count"), Shared: kernel.count(".group_segment_fixed_size"),
		Stack: kernel.count(".private_segment_fixed_size"), MaxThreads: kernel.count(".max_flat_workgroup_size"),
	}
	f.Occupancy = amdOccupancy(o.arch, kernel.count(".wavefront_size"), f)
	return f
}

// addMetadata hashes all but names: the kernel's may hold a build name, and its arguments' come and go with -g.
func addMetadata(n *node, value packed) {
	n.addInts(value.number)
	n.addText(value.text)
	for i := 0; i < len(value.items); i++ {
		if key := value.items[i].text; value.isMap && i%2 == 0 && (key == ".name" || key == ".symbol") {
			i++
			continue
		}
		addMetadata(n, value.items[i])
	}
	n.addInts()
}
