package gpubin

import (
	"bytes"
	"errors"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	spirvMagic      = "\x03\x02\x23\x07"
	spirvHeaderSize = 20

	spvString        = 7
	spvLine          = 8
	spvExtension     = 10
	spvExtInstImport = 11
	spvExtInst       = 12
	spvEntryPoint    = 15
	spvExecutionMode = 16
	spvFunction      = 54
	spvFunctionEnd   = 56
	spvVariable      = 59
	spvDecorate      = 71
	spvLabel         = 248
	spvNoLine        = 317
)

// spirvOp is one instruction, without its first word.
type spirvOp struct {
	code     uint64
	operands []byte
	offset   int // in the file
}

func (op spirvOp) count() int { return len(op.operands) / 4 }

func (op spirvOp) word(i int) uint64 {
	if i >= op.count() {
		return 0
	}
	return u32(op.operands, 4*i)
}

func (op spirvOp) text(i int) string {
	text, _, _ := bytes.Cut(op.operands[min(4*i, len(op.operands)):], []byte{0})
	return string(text)
}

func splitSPIRV(data []byte) ([]spirvOp, error) {
	if len(data) < spirvHeaderSize || len(data)%4 != 0 {
		return nil, errTruncated
	}
	var ops []spirvOp
	for at := spirvHeaderSize; at < len(data); {
		size := 4 * int(u16(data, at+2))
		if size == 0 || size > len(data)-at {
			return nil, errTruncated
		}
		ops, at = append(ops, spirvOp{u16(data, at), data[at+4 : at+size], at}), at+size
	}
	return ops, nil
}

// spirvModule has a node for each function, type, constant and global. Ids are hashed by what they name.
type spirvModule struct {
	*module
	common         *node
	globals        map[uint64]*node
	bodies         map[uint64][]spirvOp // what defines each global
	order          []uint64
	notes          map[uint64][]spirvOp // decorations and execution modes, by target
	debugSets      map[uint64]bool
	others         []spirvOp // module-wide instructions
	labels         map[uint64]bool
	entries        []spirvOp
	sizes, threads map[uint64]int    // by function
	variables      map[uint64]uint64 // how many there are so far of each storage class
}

func parseSPIRV(data []byte) (*module, error) {
	ops, err := splitSPIRV(data)
	if err != nil {
		return nil, err
	}
	s := &spirvModule{
		module: &module{arch: "spirv"}, globals: map[uint64]*node{}, bodies: map[uint64][]spirvOp{},
		notes: map[uint64][]spirvOp{}, debugSets: map[uint64]bool{},
		sizes: map[uint64]int{}, threads: map[uint64]int{}, variables: map[uint64]uint64{}, labels: map[uint64]bool{},
	}
	s.common = s.add("", helperNode)
	s.common.addInts(u32(data, 4))
	if err := s.sort(ops); err != nil {
		return nil, err
	}
	s.describe(s.common, s.others)
	for _, id := range s.order {
		s.describe(s.globals[id], s.bodies[id])
	}
	for _, op := range s.entries {
		if s.globals[op.word(1)] == nil {
			return nil, errBadIndex
		}
		n := s.add(op.text(2), codeNode)
		n.entry = &model.Function{Size: s.sizes[op.word(1)], MaxThreads: s.threads[op.word(1)]}
		n.use(s.common)
		s.describe(n, []spirvOp{op})
	}
	return s.module, nil
}

// sort files each instruction under what it defines or describes.
func (s *spirvModule) sort(ops []spirvOp) error {
	var function uint64
	for _, op := range ops {
		switch id, defines := op.globalResult(); {
		case s.isDebug(op):
		case function != 0:
			s.bodies[function] = append(s.bodies[function], op)
			if op.code == spvLabel {
				s.labels[op.word(0)] = true
			}
			s.sizes[function] += 4 + len(op.operands)
			if op.code == spvFunctionEnd {
				function = 0
			}
		case op.code == spvEntryPoint:
			s.entries = append(s.entries, op)
		case op.isNote():
			s.addNote(op)
		case defines && (id == 0 || s.globals[id] != nil):
			return errors.New("an id is defined twice")
		case defines:
			s.define(id, op)
			if op.code == spvFunction {
				function = id
			}
		default:
			s.others = append(s.others, op)
		}
	}
	if function != 0 {
		return errTruncated
	}
	return nil
}

func (s *spirvModule) addNote(op spirvOp) {
	const builtIn, workgroupSize, localSize = 11, 25, 17
	s.notes[op.word(0)] = append(s.notes[op.word(0)], op)
	if op.code == spvDecorate && op.word(1) == builtIn && op.word(2) == workgroupSize {
		s.others = append(s.others, op) // It takes effect though nothing refers to it.
	}
	if op.code == spvExecutionMode && op.word(1) == localSize {
		s.threads[op.word(0)] = int(op.word(2) * op.word(3) * op.word(4) & maxResource)
	}
}

func (s *spirvModule) define(id uint64, op spirvOp) {
	const firstSpecConstant, lastSpecConstant = 48, 52
	n := s.add("", helperNode)
	s.globals[id], s.bodies[id], s.order = n, []spirvOp{op}, append(s.order, id)
	switch {
	case op.code == spvFunction:
		n.kind = codeNode
	case op.code == spvVariable: // Two variables can be alike in all but their order.
		n.kind = dataNode
		s.variables[op.word(2)]++
		n.addInts(s.variables[op.word(2)])
	case op.code >= firstSpecConstant && op.code <= lastSpecConstant:
		n.kind = dataNode
	}
}

func (s *spirvModule) isDebug(op spirvOp) bool {
	switch op.code {
	case 2, 3, 4, 5, 6, spvLine, spvNoLine, 330: // source text, names, and the tools that ran
		return true
	case spvExtension:
		return op.text(0) == "SPV_KHR_non_semantic_info"
	case spvExtInstImport:
		s.debugSets[op.word(0)] = strings.Contains(op.text(1), "DebugInfo") || op.text(1) == "SPIRV.debug"
		return s.debugSets[op.word(0)]
	case spvExtInst, 4433:
		return s.debugSets[op.word(2)]
	}
	return false
}

// describe hashes instructions into a node. An id local to them is numbered by its first mention, and brings its notes.
func (s *spirvModule) describe(n *node, ops []spirvOp) {
	numbers := map[uint64]uint64{}
	for i := 0; i < len(ops); i++ {
		op := ops[i]
		n.addInts(op.code, uint64(op.count()))
		for at, kind := range op.operandKinds(s.labels) {
			id := op.word(at)
			if kind != spvID {
				n.addInts(id)
			}
			other := s.globals[id]
			if kind == spvLiteral {
				continue
			}
			if numbers[id] == 0 {
				numbers[id] = uint64(len(numbers) + 1)
				if other == nil || other == n {
					ops = append(ops, s.notes[id]...)
					delete(s.notes, id)
				} else {
					n.use(other)
				}
			}
			n.addInts(numbers[id], 0)
		}
	}
}
