package gpubin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

var (
	sassInstruction = lazyregexp.New(`^/\*([0-9a-f]+)\*/ (.*?) ?;$`)
	sassPlace       = lazyregexp.New(`(".*?"), line ([0-9]+)`)
	sassConstant    = lazyregexp.New(`(c\[0x[1-9a-f]+\]) ?\[[^\]]*\]`)
	// An indirect branch, and a return address in relocatable code, hold a distance from the function's start.
	sassDistance = lazyregexp.New(`^((?:@\S+ )?BRXU? \S+) -0x[0-9a-f]+`)
)

func (d *disassembly) listSASS(ctx context.Context) ([]assembly, error) {
	args := []string{"--print-code", d.path}
	if d.places {
		args = append(args, "--print-line-info-inline")
	}
	out, err := d.runTool(ctx, MissingToolError{"nvdisasm", "the CUDA toolkit's cuda-nvdisasm package"}, "", args...)
	if err != nil {
		return nil, err
	}
	nodes := d.nodesByName()
	var functions []assembly
	for _, text := range strings.Split(out, "\t.section\t.text.")[1:] {
		name, _, _ := strings.Cut(text, ",")
		f := assembly{symbol: Symbol(name)}
		if n := nodes[f.symbol]; n != nil {
			f.lines = parseSASS(text, name, n, d.module.relocatable)
			functions = append(functions, f)
		}
	}
	return functions, nil
}

func parseSASS(text, name string, n *node, relocatable bool) []model.CodeLine {
	var lines []model.CodeLine
	var places []model.SourcePlace
	chainOpen := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "\t//## File ") {
			if !chainOpen {
				places, chainOpen = nil, true
			}
			for _, m := range sassPlace.Get().FindAllStringSubmatch(line, -1) {
				number, _ := strconv.Atoi(m[2])
				places = append(places, placeOf(unquoted(m[1]), number))
			}
			continue
		}
		line = strings.Join(strings.Fields(line), " ")
		if m := sassInstruction.Get().FindStringSubmatch(line); m != nil {
			offset, _ := strconv.ParseUint(m[1], 16, 64)
			instruction := sassDistance.Get().ReplaceAllString(m[2], "$1")
			if operand, ok := n.operands[offset]; ok && !relocatable {
				instruction = nameSASSOperand(instruction, operand)
			}
			if strings.HasPrefix(operation(instruction), "CALL.REL") {
				hideReturnAddress(lines, offset+instructionSize)
			}
			lines, chainOpen = append(lines, model.CodeLine{Text: stableText(instruction), From: places}), false
		} else if strings.HasSuffix(line, ":") && line != name+":" && !strings.HasPrefix(line, ".text.") {
			lines = append(lines, model.CodeLine{Text: stableText(line)})
		}
	}
	return trimSASS(lines)
}

func nameSASSOperand(instruction, name string) string {
	if at := sassConstant.Get().FindStringSubmatchIndex(instruction); at != nil {
		return instruction[:at[3]] + "[" + name + "]" + instruction[at[1]:]
	}
	return instruction[:strings.LastIndexByte(instruction, ' ')+1] + name
}

// hideReturnAddress rewrites the move that tells a local call where to come back.
func hideReturnAddress(lines []model.CodeLine, address uint64) {
	suffix := fmt.Sprintf(", %#x", address)
	for i := len(lines) - 1; i >= max(0, len(lines)-maxCallSetup); i-- {
		if move, ok := strings.CutSuffix(lines[i].Text, suffix); ok && strings.Contains(operation(move), "MOV") {
			lines[i].Text = move + ", return_address"
			return
		}
	}
}

// trimSASS drops what pads a function: a branch to itself, then NOPs.
func trimSASS(lines []model.CodeLine) []model.CodeLine {
	end := len(lines)
	for end > 0 && (lines[end-1].Text == "NOP" || strings.HasSuffix(lines[end-1].Text, ":")) {
		end--
	}
	if end >= 2 && lines[end-1].Text == "BRA `("+strings.TrimSuffix(lines[end-2].Text, ":")+")" {
		end -= 2
	}
	return slices.Clip(lines[:end])
}
