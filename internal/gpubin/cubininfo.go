package gpubin

import (
	"fmt"
	"slices"
)

// attribute is one record of a .nv.info section.
type attribute struct {
	id    byte
	value []byte
}

// The attributes that need more than hashing, under the names that cuobjdump -elf prints.
const (
	attrImageSlot            = 0x02
	attrMaxThreads           = 0x05
	attrImageOffset          = 0x06
	attrImageSize            = 0x07
	attrTextureNormalized    = 0x08
	attrSamplerInit          = 0x09
	attrParamBank            = 0x0a
	attrExterns              = 0x0f
	attrRequiredThreads      = 0x10
	attrFrameSize            = 0x11
	attrMinStackSize         = 0x12
	attrBindlessImageOffsets = 0x14
	attrMaxRegisters         = 0x1b
	attrRegisters            = 0x2f
	attrAPIVersion           = 0x37
	attrAnnotations          = 0x55
)

// word gives the i-th 32-bit value, or 0.
func (a attribute) word(i int) uint64 {
	if len(a.value) == 2 && i == 0 {
		return u16(a.value, 0)
	}
	if len(a.value) < 4*i+4 {
		return 0
	}
	return u32(a.value, 4*i)
}

func (c *cubin) readAttributes(index uint64) ([]attribute, error) {
	const sizedFormat = 4
	data, err := c.contents(index)
	var attributes []attribute
	for len(data) >= 4 {
		start, end := uint64(2), uint64(4)
		if data[0] == sizedFormat {
			start, end = 4, 4+u16(data, 2)
		}
		if end > uint64(len(data)) {
			return nil, errTruncated
		}
		attributes, data = append(attributes, attribute{data[1], data[start:end]}), data[end:]
	}
	return attributes, err
}

// readInfo reads the attributes of one function, or the file's table in which each names its function.
func (c *cubin) readInfo(index uint64) error {
	attributes, err := c.readAttributes(index)
	if owner, ok := c.function(c.sections[index].info); ok {
		for _, a := range attributes {
			c.addAttribute(owner.node, a)
		}
		return err
	}
	for _, a := range attributes {
		if len(a.value) < 8 || a.word(0) >= uint64(len(c.symbols)) {
			c.addAttribute(c.common, a)
			continue
		}
		s := c.symbols[a.word(0)]
		owner, ok := c.function(s.section)
		if !ok {
			c.common.addText(s.name)
			owner.node = c.common
		}
		owner.addInts(uint64(a.id), s.value)
		owner.addBytes(a.value[4:])
		if owner.entry == nil || s.value != 0 {
			continue
		}
		switch value := a.word(1); {
		case value > maxResource: // The stack of a recursive function.
		case a.id == attrRegisters:
			owner.entry.Registers = int(value)
		case a.id == attrFrameSize || a.id == attrMinStackSize:
			owner.entry.Stack = max(owner.entry.Stack, int(value))
		}
	}
	return err
}

func (c *cubin) addAttribute(n *node, a attribute) {
	symbols := 0 // how many of the first words are indices into the symbol table, which shift
	switch a.id {
	case attrAPIVersion:
		return
	case attrExterns:
		symbols = len(a.value) / 4
	case attrParamBank, attrImageSlot, attrImageOffset, attrImageSize, attrTextureNormalized, attrSamplerInit, attrBindlessImageOffsets:
		symbols = min(1, len(a.value)/4)
	}
	n.addInts(uint64(a.id))
	n.addBytes(a.value[4*symbols:])
	for i := range symbols {
		used := c.symbolNode(a.word(i))
		n.use(used)
		if a.id == attrExterns && used != nil && len(c.externs[n]) < maxExterns && !slices.Contains(c.externs[n], used) {
			c.externs[n] = append(c.externs[n], used)
		}
	}
	if n.entry == nil {
		return
	}
	switch a.id {
	case attrMaxThreads, attrRequiredThreads:
		n.entry.MaxThreads = int(a.word(0) * a.word(1) * a.word(2) & maxResource)
	case attrMaxRegisters:
		if a.word(0) != maxNvidiaRegisters {
			n.lines = append(n.lines, fmt.Sprintf("// register limit %d", a.word(0)))
		}
	case attrAnnotations:
		n.entry.Spills += spillStores(n.body, a)
	}
}

// maxExterns is above the number of functions that the driver supplies to linked code.
const maxExterns = 64

// spillStores adds up the stores among the instructions that ptxas marks as spills and refills.
func spillStores(code []byte, annotations attribute) (size int) {
	const spillOrRefill = 1
	for i := 0; annotations.word(i) == spillOrRefill; i += 2 {
		if in, ok := instructionAt(code, annotations.word(i+1)); ok && in.opcode() == opSTL {
			size += int(in.accessSize())
		}
	}
	return size
}
