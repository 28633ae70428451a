package gpubin

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const bitcodeMagic = "BC\xc0\xde"

// The blocks and records of LLVM IR that need more than hashing.
const (
	irModuleBlock         = 8
	irConstantsBlock      = 11
	irFunctionBlock       = 12
	irIdentificationBlock = 13
	irValueNamesBlock     = 14
	irMetadataBlock       = 15
	irUseListBlock        = 18
	irSummaryBlock        = 20
	irStringsBlock        = 23
	irFullSummaryBlock    = 24
	irSymbolsBlock        = 25

	irTriple     = 2
	irVariable   = 7
	irFunction   = 8
	irComdat     = 12
	irNamesAt    = 13
	irAlias      = 14
	irSourceName = 16
	irModuleHash = 17

	irSetType         = 1 // among constants
	irAggregate       = 7
	irCall            = 34 // in a function
	irMetadataIndexAt = 38
	irMetadataIndex   = 39
)

// irModule splits a module into the bodies of its kernels and all the rest, on which every kernel depends.
// Telling more would need the types and operands of every instruction.
type irModule struct {
	*module
	common, kernels *node
	names           []byte
	globals         []irGlobal
	bodies          []*node // the functions whose bodies are still to come: nil for one that is not a kernel
	current         *node
	values          uint64              // how many the module has defined so far
	aggregates      map[uint64][]uint64 // by value, counted from 1
}

type irGlobal struct {
	initialiser               uint64
	nameAt, nameSize, linkage uint64
	defined, isSymbol         bool
	kernel                    *node
}

func parseBitcode(im image) (*module, error) {
	m := &irModule{module: &module{relocatable: true}, aggregates: map[uint64][]uint64{}}
	m.common, m.kernels = m.add("module", dataNode), m.add("", helperNode)
	size := 8 * uint64(len(im.data))
	stream := bitstream{data: im.data, at: 32, work: budget{size}, shared: map[uint64][][]abbreviation{}}
	end := stream.at // of the last block
	for stream.err == nil && stream.at+64 <= size && stream.fixed(2) == 1 {
		stream.readBlock(0, m.visit)
		end = stream.at
	}
	if stream.err != nil {
		return nil, stream.err
	}
	processor, _, _ := strings.Cut(m.triple, "-")
	if !slices.Contains([]string{"amdgcn", "nvptx", "nvptx64", "spir", "spir64", "spirv", "spirv32", "spirv64"}, processor) {
		return nil, ErrNoDeviceCode
	}
	if rest := im.data[min(end, size)/8:]; len(bytes.Trim(rest, "\x00\n")) > 0 { // Padding is zeros, or an archive's line breaks.
		return nil, errors.New("other data follows the module")
	}
	m.arch = cmp.Or(im.arch, processor)
	err := m.nameGlobals()
	if strings.HasPrefix(processor, "spir") { // A whole OpenCL program, which lacks only the driver's built-in functions.
		m.relocatable, m.undefined = false, nil
	}
	return m.module, err
}

func isKernelConvention(convention uint64) bool {
	const ptxKernel, spirKernel, amdgpuKernel = 71, 76, 91
	return convention == ptxKernel || convention == spirKernel || convention == amdgpuKernel
}

func (m *irModule) visit(r record) {
	n := m.common
	if (m.current != nil || r.block == irFunctionBlock) && len(m.bodies) > 0 {
		m.current = cmp.Or(m.bodies[0], m.common)
		n = m.current
	}
	if len(r.operands) == 0 {
		if r.block == irFunctionBlock && len(m.bodies) > 0 {
			m.bodies, m.current = m.bodies[1:], nil
		}
		return
	}
	switch code := r.operands[0]; r.block {
	case irIdentificationBlock, irValueNamesBlock, irUseListBlock, irSummaryBlock, irFullSummaryBlock, irSymbolsBlock:
		return
	case irStringsBlock:
		m.names = r.blob
		return
	case irMetadataBlock:
		if code == irMetadataIndexAt || code == irMetadataIndex {
			return
		}
	case irConstantsBlock:
		if code != irSetType && m.current == nil {
			m.values++
			if code == irAggregate { // Whether its order counts depends on a name, and names come last.
				m.aggregates[m.values], r.operands = slices.Clone(r.operands[1:]), r.operands[:1]
			}
		}
	case irFunctionBlock:
		if code == irCall && len(r.operands) > 2 && isKernelConvention(r.operands[2]>>1&0x3ff) {
			n.use(m.kernels)
		}
	case irModuleBlock:
		if code == irNamesAt || code == irSourceName || code == irModuleHash {
			return
		}
		m.visitModuleRecord(r.operands)
	}
	n.addInts(r.block, uint64(len(r.operands)))
	n.addInts(r.operands...)
	n.addBytes(r.blob)
}

// visitModuleRecord notes a global, and clears its offsets into the table of names.
func (m *irModule) visitModuleRecord(operands []uint64) {
	code := operands[0]
	if code == irTriple {
		triple := make([]byte, len(operands)-1)
		for i, c := range operands[1:] {
			triple[i] = byte(c)
		}
		m.triple = string(triple)
	}
	if len(operands) < 3 || code != irVariable && code != irFunction && code != irComdat && code != irAlias {
		return
	}
	g := irGlobal{nameAt: operands[1], nameSize: operands[2], isSymbol: code != irComdat && len(operands) > 6}
	operands[1], operands[2] = 0, 0
	if g.isSymbol {
		m.values++
		g.initialiser = operands[5]
		g.linkage, g.defined = operands[6], code == irAlias || (operands[5] == 0) == (code == irFunction)
	}
	partition := 17
	if code == irFunction {
		partition = 20
	}
	if g.isSymbol && len(operands) > partition+1 && operands[partition+1] == 0 {
		operands[partition] = 0
	}
	if code == irFunction && g.defined {
		if isKernelConvention(operands[4]) {
			g.kernel = m.add("", codeNode)
			g.kernel.entry = &model.Function{}
			g.kernel.use(m.common)
			m.kernels.use(g.kernel)
		}
		m.bodies = append(m.bodies, g.kernel)
	}
	m.globals = append(m.globals, g)
}

func (m *irModule) nameGlobals() error {
	const external, internal, private = 0, 3, 9
	work := budget{elfWorkFactor * uint64(len(m.names))}
	for _, g := range m.globals {
		raw, err := spanOf(m.names).read(g.nameAt, g.nameSize)
		if err := cmp.Or(err, work.spend(g.nameSize)); err != nil {
			return err
		}
		name := Symbol(string(raw))
		m.common.addText(name)
		if name == "__clang_gpu_used_external" || name == "llvm.used" || name == "llvm.compiler.used" {
			slices.Sort(m.aggregates[g.initialiser]) // These only keep symbols alive, in an order that varies.
		}
		if g.kernel != nil {
			g.kernel.name = name
		}
		if g.defined && g.linkage != internal && g.linkage != private {
			m.defined = append(m.defined, name)
		} else if g.isSymbol && !g.defined && g.linkage == external {
			m.undefined = append(m.undefined, name)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(m.aggregates)) {
		m.common.addInts(uint64(len(m.aggregates[value])))
		m.common.addInts(m.aggregates[value]...)
	}
	return nil
}
