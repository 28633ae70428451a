package gpubin

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

const installLLVM = "ROCm's LLVM, or the llvm package of the compiler's version"

var (
	amdFunction    = lazyregexp.New(`^([0-9a-f]+) <(.*)>:$`)
	amdInstruction = lazyregexp.New(`^\t(.*?)\s*// ([0-9A-F]+): ([0-9A-F]{8})`)
)

type amdLine struct {
	text            string
	address, target uint64 // target is that of a branch, else 0
	places          []model.SourcePlace
}

type amdListing struct {
	*node
	start uint64
	code  []amdLine
}

func (d *disassembly) listAMD(ctx context.Context) ([]assembly, error) {
	out, err := d.runTool(ctx, MissingToolError{"llvm-objdump", installLLVM}, "", "--disassemble", d.path)
	if err != nil {
		return nil, err
	}
	listings := parseAMD(out, d.nodesByName())
	if d.places {
		if err := d.findAMDPlaces(ctx, listings); err != nil {
			return nil, err
		}
	}
	functions := make([]assembly, len(listings))
	for i, l := range listings {
		functions[i] = l.assembly()
	}
	return functions, nil
}

func parseAMD(out string, nodes map[string]*node) (listings []*amdListing) {
	var current *amdListing
	for line := range strings.SplitSeq(out, "\n") {
		if m := amdFunction.Get().FindStringSubmatch(line); m != nil {
			if n := nodes[Symbol(m[2])]; n != nil { // Other symbols are labels.
				current = &amdListing{node: n}
				current.start, _ = strconv.ParseUint(m[1], 16, 64)
				listings = append(listings, current)
			}
		} else if m := amdInstruction.Get().FindStringSubmatch(line); m != nil && current != nil {
			l := amdLine{text: m[1]}
			l.address, _ = strconv.ParseUint(m[2], 16, 64)
			if strings.HasPrefix(l.text, "s_branch") || strings.HasPrefix(l.text, "s_cbranch") {
				word, _ := strconv.ParseUint(m[3], 16, 32) // Its low half counts words from the next instruction.
				l.target = l.address + 4 + 4*uint64(int16(word))
			}
			if l.address-current.start < uint64(len(current.body)) { // Padding follows.
				current.code = append(current.code, l)
			}
		}
	}
	return listings
}

func (l *amdListing) assembly() assembly {
	targets := map[uint64]bool{}
	for _, line := range l.code {
		targets[line.target] = line.target != 0
	}
	f := assembly{symbol: l.name}
	for _, line := range l.code {
		if targets[line.address] {
			f.lines = append(f.lines, model.CodeLine{Text: fmt.Sprintf(".L_%d:", line.address)})
		}
		text := line.text
		allButLast := text[:strings.LastIndexByte(text, ' ')+1]
		if operand, ok := l.operands[line.address-l.start+4]; ok {
			text = allButLast + operand
		} else if line.target != 0 {
			text = fmt.Sprintf("%s.L_%d", allButLast, line.target)
		}
		f.lines = append(f.lines, model.CodeLine{Text: text, From: line.places})
	}
	return f
}

// findAMDPlaces asks llvm-symbolizer, because llvm-objdump shows only the innermost line of inlined code.
func (d *disassembly) findAMDPlaces(ctx context.Context, listings []*amdListing) error {
	if f, err := openELF(spanOf(d.data)); err != nil || !f.has(".debug_line") {
		return err
	}
	var addresses strings.Builder
	for _, l := range listings {
		for _, line := range l.code {
			fmt.Fprintf(&addresses, "%#x\n", line.address)
		}
	}
	out, err := d.runTool(ctx, MissingToolError{"llvm-symbolizer", installLLVM}, addresses.String(),
		"--obj="+d.path, "--inlines", "--output-style=JSON")
	if err != nil {
		return err
	}
	answers := json.NewDecoder(strings.NewReader(out))
	for _, l := range listings {
		for i := range l.code {
			var answer struct {
				Symbol []struct {
					FileName string
					Line     int
				}
			}
			if err := answers.Decode(&answer); err != nil {
				return within("the output of llvm-symbolizer", err)
			}
			for _, frame := range answer.Symbol {
				l.code[i].places = append(l.code[i].places, placeOf(frame.FileName, frame.Line))
			}
		}
	}
	return nil
}
