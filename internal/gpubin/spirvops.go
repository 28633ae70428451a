package gpubin

import (
	"iter"
	"strings"
)

// operandKind says how a word of a SPIR-V instruction is hashed.
type operandKind byte

const (
	spvID      operandKind = 'i'
	spvLiteral operandKind = 'l'
	spvEither  operandKind = '?' // hashed as a number, and followed as an id: safe, but renumbering changes it
	spvText    operandKind = 's' // literal words, up to a zero byte
)

// globalResult gives the id that an instruction defines, if it is of a kind that can stand outside a function.
func (op spirvOp) globalResult() (uint64, bool) {
	switch c := op.code; {
	case c == spvString, c == spvExtInstImport, c >= 19 && c <= 38, c == 322, c == 327, c == 4456, c == 4472, c == 5341, c == 5358:
		return op.word(0), true // The rest are types.
	case c == 1, c >= 41 && c <= 52, c == spvFunction, c == spvVariable:
		return op.word(1), true // Undefined values and constants have a type first.
	}
	return 0, false
}

// isNote reports whether an instruction is a decoration or execution mode of its first operand.
func (op spirvOp) isNote() bool {
	switch op.code {
	case spvExecutionMode, spvDecorate, 72, 331, 332, 5632, 5633:
		return true
	}
	return false
}

// operandKinds gives the kind of each word.
func (op spirvOp) operandKinds(labels map[uint64]bool) iter.Seq2[int, operandKind] {
	return func(yield func(int, operandKind) bool) {
		pattern := op.pattern()
		if op.code == spvSwitch && op.count()%2 == 0 && labels[op.word(3)] { // A 64-bit case would put a number there.
			pattern = "ii" + strings.Repeat("li", op.count()/2)
		}
		for i := range op.count() {
			kind, done := operandKind(pattern[0]), true
			if kind == spvText {
				kind, done = spvLiteral, op.operands[4*i+3] == 0
			}
			if done && len(pattern) > 1 {
				pattern = pattern[1:]
			}
			if !yield(i, kind) {
				return
			}
		}
	}
}

const spvSwitch = 251

// pattern gives the kinds of an instruction's operands, from the SPIR-V specification. The last one repeats.
func (op spirvOp) pattern() string {
	switch op.code {
	case spvExtension, 14, 17: // and the memory model and capabilities
		return "l"
	case spvString, spvExtInstImport, spvExecutionMode, 21, 22, 31, spvDecorate, 72, 247, 5632, 5633:
		return "il"
	case 23, 24, 25, 43, 45, 50, 246: // vector, matrix and image types, numbers, loop merges
		return "iil"
	case 32, 331, 332: // pointer types, and notes with ids
		return "ili"
	case 39: // forward pointers
		return "il"
	case spvEntryPoint:
		return "lisi"
	case spvExtInst:
		return "iiili" + op.extendedOperands()
	case spvFunction, spvVariable:
		return "iili"
	case 52: // an operation on specialisation constants
		if inner := op.word(2); inner >= 79 && inner <= 82 {
			return "iil?"
		}
		return "iili"
	case 61: // load
		return "iiill?"
	case 62, 63: // store, copy
		return "iill?"
	case 68, 81, 250: // array length, extract, conditional branch
		return "iiil"
	case 79, 82: // shuffle, insert
		return "iiiil"
	case 87, 88, 91, 92, 95, 98: // image reads
		return "iiiili"
	case 89, 90, 93, 94, 96, 97:
		return "iiiiili"
	case 99: // image write
		return "iiili"
	case spvSwitch:
		return "ii?"
	case 342: // ballot bit count
		return "iiili"
	}
	switch c := op.code; {
	case c >= 264 && c <= 271, c >= 349 && c <= 364: // group reductions
		return "iiili"
	case c == 1, c >= 19 && c <= 37, c >= 41 && c <= 60, c >= 65 && c <= 70, c >= 77 && c <= 122, c >= 124 && c <= 245,
		c >= spvLabel && c <= 255, c >= 259 && c <= 263, c >= 333 && c <= 366, c >= 400 && c <= 403, c == 4416, c == 4456:
		return "i"
	}
	return "?"
}

// extendedOperands allows for OpenCL's vector loads and stores, which end in a literal.
func (op spirvOp) extendedOperands() string {
	if instruction := op.word(3); instruction >= 171 && instruction <= 182 {
		return "?"
	}
	return ""
}
