package gpubin

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// moduleSymbol names the listing of what lies outside every function, in SPIR-V and LLVM IR.
const moduleSymbol = "(module)"

var (
	// The values that compilers number: SPIR-V's unnamed ids, LLVM's temporaries.
	numberedValue = lazyregexp.New(`%[0-9]+\b`)
	spirvLine     = lazyregexp.New(`^\s*(.*?)\s*; 0x([0-9a-f]{8})\s*$`)
)

func (d *disassembly) listSPIRV(ctx context.Context) ([]assembly, error) {
	out, err := d.runTool(ctx, MissingToolError{"spirv-dis", "spirv-tools, or the Vulkan SDK"}, "",
		"--no-header", "--no-indent", "--no-color", "--offsets", d.path)
	if err != nil {
		return nil, err
	}
	texts := map[int]string{}
	for line := range strings.Lines(out) {
		if m := spirvLine.Get().FindStringSubmatch(line); m != nil {
			offset, _ := strconv.ParseInt(m[2], 16, 64)
			texts[int(offset)] = m[1]
		}
	}
	ops, err := splitSPIRV(d.data)
	functions := spirvAssembly(ops, texts)
	nameValues(functions)
	return functions, err
}

func spirvAssembly(ops []spirvOp, texts map[int]string) []assembly {
	const spvName = 5
	functions := []assembly{{symbol: moduleSymbol}}
	debug := spirvModule{debugSets: map[uint64]bool{}}
	names := map[uint64]string{} // of functions and of files
	var places []model.SourcePlace
	current := 0
	for _, op := range ops {
		switch op.code {
		case spvEntryPoint:
			names[op.word(1)] = op.text(2)
		case spvName, spvString:
			if names[op.word(0)] == "" {
				names[op.word(0)] = op.text(1)
			}
		case spvLine:
			places = []model.SourcePlace{placeOf(names[op.word(0)], int(op.word(1)))}
		case spvNoLine:
			places = nil
		case spvFunction:
			current = len(functions)
			if names[op.word(1)] == "" {
				names[op.word(1)] = fmt.Sprintf("function %d", current)
			}
			functions = append(functions, assembly{symbol: names[op.word(1)]})
		}
		if text := texts[op.offset]; !debug.isDebug(op) && text != "" {
			line := model.CodeLine{Text: text}
			if current != 0 {
				line.From = places
			}
			functions[current].lines = append(functions[current].lines, line)
		}
		if op.code == spvFunctionEnd {
			current, places = 0, nil
		}
	}
	return functions
}
