package gpubin

import "strings"

// AMD code takes an address with s_getpc_b64, then s_add_u32 and s_addc_u32 of a 32-bit literal each.
// A call is s_swappc_b64. A literal that only looks like one of these adds a dependency, which is safe.
const (
	sop1        = 0xbe800000
	sAddLiteral = 0x8000ff00
	sAddCarry   = 0x8200ff00

	// maxAddressGap allows for the waits and the sign extension that newer targets put between them.
	maxAddressGap = 4
)

// getPCOpcode is the opcode of s_getpc_b64. That of s_swappc_b64 is 2 more.
func getPCOpcode(arch string) uint64 {
	processor, _, _ := strings.Cut(arch, ":")
	switch {
	case strings.HasPrefix(processor, "gfx8") || strings.HasPrefix(processor, "gfx9"):
		return 0x1c
	case strings.HasPrefix(processor, "gfx10") || len(processor) == len("gfx700"):
		return 0x1f
	}
	return 0x47
}

// linkAddresses replaces the distances in a function's code by what they lead to.
func (o *codeObject) linkAddresses(index uint64, p piece) {
	getPC, code := getPCOpcode(o.arch), p.body
	var holdsAddress [128]bool // scalar registers that were given a known address since the last call
	for at := 0; at+4 <= len(code); at += 4 {
		word := u32(code, at)
		register := word >> 16 & 0x7f
		switch {
		case word&0xff80ffff == sop1|getPC<<8:
			holdsAddress[register] = o.linkAddress(index, p, code, at+4, register)
		case word&0xff80ff00 == sop1|(getPC+2)<<8:
			if !holdsAddress[word&0x7f] {
				p.use(o.callable)
			}
			holdsAddress[word&0x7f] = false
		}
	}
}

// linkAddress reads the additions to a register that holds pc, and reports whether they lead to code.
func (o *codeObject) linkAddress(index uint64, p piece, code []byte, pc int, register uint64) bool {
	low := findLiteral(code, pc, sAddLiteral|register<<16|register)
	if low < 0 {
		p.use(o.everything)
		return false
	}
	at := p.start + uint64(low)
	if to, ok := o.relocated[place{index, at}]; ok {
		if to.section != 0 {
			o.referTo(p, at, place{to.section, to.offset - uint64(low-pc)})
		}
		return to.section == index
	}
	distance := uint64(int32(u32(code, low)))
	to := place{index, p.start + uint64(pc) + distance}
	if !o.relocatable {
		to = o.locate(o.sections[index].addr + to.offset)
	}
	p.mask(uint64(low), 0xffffffff)
	if high := findLiteral(code, low+4, sAddCarry|(register+1)<<16|(register+1)); high >= 0 && u32(code, high) == distance>>32 {
		p.mask(uint64(high), 0xffffffff)
		p.nameOperand(uint64(high), "carry")
	}
	o.referTo(p, at, to)
	return to.section == index
}

// findLiteral gives the offset of the literal of an instruction that is at or soon after an offset, or -1.
func findLiteral(code []byte, from int, word uint64) int {
	for at := from; at <= from+4*maxAddressGap && at+8 <= len(code); at += 4 {
		if u32(code, at) == word {
			return at + 4
		}
	}
	return -1
}
