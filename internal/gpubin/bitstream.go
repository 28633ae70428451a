package gpubin

import (
	"errors"
	"slices"
)

// bitstream reads LLVM's container format: nested blocks of records. After an error, it reads zeros.
type bitstream struct {
	data   []byte
	at     uint64 // in bits
	err    error
	work   budget                      // operands, which can take no bits at all
	shared map[uint64][][]abbreviation // by block
}

// abbreviation says how one operand of a record is encoded.
type abbreviation struct{ encoding, value uint64 }

const (
	literalEncoding = iota
	fixedEncoding
	variableEncoding
	arrayEncoding
	char6Encoding
	blobEncoding

	// maxBlockDepth is above the three levels of a module.
	maxBlockDepth = 8
)

// record is valid only during a visit. The end of a block is visited as a record with no operands.
type record struct {
	block    uint64
	operands []uint64 // the first is the record's code
	blob     []byte
}

var errBadBitstream = errors.New("the bitstream is not valid")

func (b *bitstream) fixed(width uint64) (value uint64) {
	if width > 64 || b.at+width > 8*uint64(len(b.data)) {
		b.err = errTruncated
	}
	for done := uint64(0); done < width && b.err == nil; {
		take := min(width-done, 8-b.at%8)
		value |= uint64(b.data[b.at/8]) >> (b.at % 8) & (1<<take - 1) << done
		done, b.at = done+take, b.at+take
	}
	return value
}

func (b *bitstream) variable(width uint64) (value uint64) {
	for shift := uint64(0); width > 0; shift += width - 1 {
		chunk, more := b.fixed(width), uint64(1)<<(width-1)
		value |= chunk &^ more << shift
		if chunk&more == 0 {
			break
		}
	}
	return value
}

// readBlock reads the block whose opening has just been seen.
func (b *bitstream) readBlock(depth int, visit func(record)) {
	const endBlock, enterBlock, defineAbbreviation, unabbreviated, blockInfo = 0, 1, 2, 3, 0
	block, width := b.variable(8), b.variable(4)
	b.at = roundUp(b.at, 32) + 32
	if depth > maxBlockDepth {
		b.err = errBadBitstream
	}
	known, described := slices.Clip(b.shared[block]), uint64(0)
	b.spend(uint64(len(known)))
	var operands []uint64
	for b.err == nil {
		r := record{block: block, operands: operands[:0]}
		switch id := b.fixed(width); {
		case id == endBlock:
			b.at = roundUp(b.at, 32)
			visit(r)
			return
		case id == enterBlock:
			b.readBlock(depth+1, visit)
		case id == defineAbbreviation && block == blockInfo:
			b.shared[described] = append(b.shared[described], b.readAbbreviation())
		case id == defineAbbreviation:
			known = append(known, b.readAbbreviation())
		case id == unabbreviated:
			b.readOperands(&r, []abbreviation{{variableEncoding, 6}, {arrayEncoding, 0}, {variableEncoding, 6}})
		case id-4 < uint64(len(known)):
			b.readOperands(&r, known[id-4])
		default:
			b.err = errBadBitstream
		}
		if operands = r.operands; block == blockInfo && len(operands) == 2 && operands[0] == 1 {
			described = operands[1]
		} else if len(operands) > 0 && b.err == nil {
			visit(r)
		}
	}
}

func (b *bitstream) spend(operands uint64) {
	if b.work.spend(operands) != nil {
		b.err = errBadBitstream
	}
}

func (b *bitstream) readAbbreviation() (list []abbreviation) {
	for count := b.variable(5); count > 0 && b.err == nil; count-- {
		var a abbreviation
		if b.fixed(1) == 1 {
			a.value = b.variable(8)
		} else if a.encoding = b.fixed(3); a.encoding == fixedEncoding || a.encoding == variableEncoding {
			a.value = b.variable(5)
		}
		list = append(list, a)
	}
	return list
}

func (b *bitstream) readOperands(r *record, list []abbreviation) {
	b.spend(uint64(len(list)))
	for i, a := range list {
		switch {
		case a.encoding == arrayEncoding && i+1 < len(list):
			count := b.variable(6)
			for b.spend(count); count > 0 && b.err == nil; count-- {
				r.operands = append(r.operands, b.scalar(list[i+1]))
			}
			return
		case a.encoding == blobEncoding:
			size := b.variable(6)
			b.at = roundUp(b.at, 32)
			var err error
			if r.blob, err = spanOf(b.data).read(b.at/8, size); err != nil {
				b.err = err
			}
			b.at = roundUp(b.at+8*uint64(len(r.blob)), 32)
		default:
			r.operands = append(r.operands, b.scalar(a))
		}
	}
}

func (b *bitstream) scalar(a abbreviation) uint64 {
	switch a.encoding {
	case literalEncoding:
		return a.value
	case fixedEncoding:
		return b.fixed(a.value)
	case variableEncoding:
		return b.variable(a.value)
	case char6Encoding:
		return uint64("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[b.fixed(6)])
	}
	b.err = errBadBitstream
	return 0
}
