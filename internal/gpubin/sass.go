package gpubin

import (
	"maps"
	"slices"
)

// instruction is one SASS instruction of sm_70 or later. NVIDIA does not document the encoding: the fields here
// are what nvdisasm -hex shows, and the tests check them on every target that the installed ptxas has.
type instruction struct{ low, high uint64 }

const (
	instructionSize = 16
	zeroRegister    = 0xff

	opSTL         = 0x387
	opLDC         = 0xb82
	opULDC        = 0xab9
	opULDCIndexed = 0xabb
	opLDCU        = 0x7ac

	// The forms that put a number in a register.
	opMOVImmediate      = 0x802
	opIMADImmediate     = 0x424
	opHFMA2Immediate    = 0x431
	opHFMA2MMAImmediate = 0x435
)

func instructionAt(code []byte, offset uint64) (instruction, bool) {
	if offset+instructionSize > uint64(len(code)) {
		return instruction{}, false
	}
	return instruction{u64(code, int(offset)), u64(code, int(offset)+8)}, true
}

func (in instruction) opcode() uint64      { return in.low & 0xfff }
func (in instruction) predicated() bool    { return in.low>>12&0xf != 7 }
func (in instruction) destination() uint64 { return in.low >> 16 & 0xff }
func (in instruction) source() uint64      { return in.low >> 24 & 0xff }

// accessSize is the width in bytes of a load or store.
func (in instruction) accessSize() uint64 { return [8]uint64{1, 1, 2, 2, 4, 8, 16, 32}[in.high>>9&7] }

// constantOperand is an operand c[bank][offset], or c[bank][register+offset] if indexed.
type constantOperand struct {
	bank, offset, size uint64
	offsetBits         uint64
	indexed            bool
}

func (in instruction) constant() (constantOperand, bool) {
	if form := in.low >> 9 & 7; form != 3 && form != 5 {
		return constantOperand{}, false
	}
	operand, shift := constantOperand{bank: in.low >> 54 & 0x1f, size: 4}, 38
	switch in.opcode() {
	case opLDCU:
		shift = 37
		fallthrough
	case opLDC:
		operand.size, operand.indexed = in.accessSize(), in.source() != zeroRegister
	case opULDC, opULDCIndexed:
		operand.size, operand.indexed = in.accessSize(), in.opcode() == opULDCIndexed
	}
	operand.offsetBits = 1<<54 - 1<<shift
	operand.offset = in.low & operand.offsetBits >> shift
	return operand, true
}

// userBankAddress gives the offset in bank 0 of the generic address of the user's bank, through which a pointer
// to a __constant__ variable is made. It is 0 for a target whose encoding is not known.
func userBankAddress(sm int) uint64 {
	switch {
	case sm >= 70 && sm <= 89:
		return 0x50
	case sm == 90:
		return 0xd0
	case sm >= 100 && sm <= 121:
		return 0x120
	}
	return 0
}

// linkConstants finds the data that a linked function uses. It has no relocations, only offsets into constant banks.
func (c *cubin) linkConstants(p piece) {
	if len(c.banks) == 0 {
		return
	}
	bankAddress := userBankAddress(c.sm)
	whole := map[uint64]bool{}
	if bankAddress == 0 {
		for bank := range c.banks {
			whole[bank] = true
		}
	}
	code := p.body
	for at := uint64(0); bankAddress != 0 && at+instructionSize <= uint64(len(code)); at += instructionSize {
		in, _ := instructionAt(code, at)
		operand, ok := in.constant()
		switch {
		case !ok:
		case operand.bank == 0:
			if !operand.indexed && operand.offset < bankAddress+8 && operand.offset+operand.size > bankAddress {
				whole[userBank] = true
			}
		case c.banks[operand.bank] == 0:
		case !operand.indexed && c.linkDirect(p, at, operand):
		case operand.indexed && c.linkExternalCall(p, code, at, operand):
		default:
			whole[operand.bank] = true
		}
	}
	for _, bank := range slices.Sorted(maps.Keys(whole)) {
		if index := c.banks[bank]; index != 0 {
			p.use(c.group(index))
		}
	}
}

func (c *cubin) linkDirect(p piece, at uint64, operand constantOperand) bool {
	found := c.piecesFrom(c.banks[operand.bank], operand.offset)
	if len(found) == 0 {
		return false
	}
	p.mask(at, operand.offsetBits)
	p.refer(at, 0, found[0].node, operand.offset-found[0].start)
	for _, next := range found[1:] { // One wide load can fetch several variables.
		if next.start >= operand.offset+operand.size {
			break
		}
		p.use(next.node)
	}
	return true
}

// maxHoist is how many instructions may lie between the slot of a call and its load. An unrolled loop sets it once for all its calls.
const maxHoist = 1 << 14

// maxCallSetup is how many instructions the scheduler is allowed to put between that load and the call.
const maxCallSetup = 256

// linkExternalCall recognises "MOV R8, slot; LDC R8, c[4][R8]", by which printf and its kind are called.
// Without it, each function that prints would depend on every global and string of the file.
func (c *cubin) linkExternalCall(p piece, code []byte, at uint64, operand constantOperand) bool {
	load, _ := instructionAt(code, at)
	if operand.bank != addressBank || operand.offset != 0 || load.opcode() != opLDC {
		return false
	}
	for back := uint64(instructionSize); back <= min(at, maxHoist*instructionSize); back += instructionSize {
		in, _ := instructionAt(code, at-back)
		if in.destination() != load.source() || !in.loadsNumber() {
			continue
		}
		found := c.piecesFrom(c.banks[addressBank], in.low>>32)
		if len(found) == 0 || found[0].start != in.low>>32 || len(found[0].uses) != 1 ||
			!slices.Contains(c.externs[p.node], found[0].uses[0]) || !callFollows(code, at) {
			return false
		}
		p.mask(at-back, 0xffffffff<<32)
		p.refer(at-back, 0, found[0].node, 0)
		return true
	}
	return false
}

func (in instruction) loadsNumber() bool {
	switch in.opcode() {
	case opMOVImmediate:
		return !in.predicated()
	case opIMADImmediate, opHFMA2Immediate, opHFMA2MMAImmediate:
		return !in.predicated() && in.source() == zeroRegister
	}
	return false
}

// callFollows reports whether the next absolute call goes through the register that is loaded at an offset.
func callFollows(code []byte, at uint64) bool {
	const opCALLRegister = 0x343
	load, _ := instructionAt(code, at)
	for ahead := range uint64(maxCallSetup) {
		if in, _ := instructionAt(code, at+ahead*instructionSize); in.opcode() == opCALLRegister {
			return in.source() == load.destination()
		}
	}
	return false
}
