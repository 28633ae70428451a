package gpubin

import (
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

var (
	// allocated matches the names that a compiler hands out, in order: SASS registers, AMD registers and ranges,
	// labels, the values of SPIR-V and LLVM IR, and PTX registers.
	allocated = lazyregexp.New(`\b(?:U?[RP]|B)[0-9]+\b|\b[vsa](?:[0-9]+\b|\[[0-9]+:[0-9]+\])|\.L[0-9a-f]{3}(?:_[0-9]+)?\b|` +
		`%v[0-9a-f]{3}(?:_[0-9]+)?\b|%[A-Za-z_]\w*_[0-9]+\b|%(?:r|rs|rd|f|fd|p|h|hh)[0-9]+\b`)
	// namedByValue matches the ids that spirv-dis names after a constant's value or a type's shape.
	namedByValue  = lazyregexp.New(`^%(?:_(?:arr|ptr|runtimearr)|u?(?:int|long|short|char)|float|half|double)_`)
	writesNothing = lazyregexp.New(`^(?:ST|RED\b|REDG|LDGSTS|BR|BAR|BSYNC|CALL|RET|EXIT|WARPSYNC|UTMA|st\.|red\.|bra|bar|call|cp\.|s_cmp|s_c?branch|\.L|Op|br$|ret$|switch$)|store|write`)
)

// shape is a line with its allocated names taken out.
type shape struct {
	text          string
	reads, writes []string
}

func shapeOf(line string) (s shape) {
	line = strings.ReplaceAll(line, ".reuse", "")
	op := operation(line)
	operands := strings.Index(line, op) + len(op)
	firstEnd := operands + strings.IndexByte(line[operands:]+",", ',')
	assigned, _, assigns := strings.Cut(line, " = ")
	writes := !assigns && !writesNothing.Get().MatchString(op)
	var text strings.Builder
	from := 0
	for _, at := range allocated.Get().FindAllStringIndex(line, -1) {
		name := line[at[0]:at[1]]
		if namedByValue.Get().MatchString(name) {
			continue
		}
		class, names := splitAllocated(name)
		text.WriteString(line[from:at[0]] + class + strings.Repeat("#", len(names)))
		from = at[1]
		// SASS gives a carry or a second result after the first operand, and a shuffle gives its predicate first.
		second := at[0] == firstEnd+2 && (strings.HasSuffix(class, "P") || strings.HasSuffix(line[:firstEnd], " PT") && strings.HasPrefix(op, "SHFL"))
		switch {
		case assigns && name == assigned:
			s.writes = names
		case writes && class != ".L" && (at[0] > operands && at[0] < firstEnd || second):
			if class == "R" || class == "UR" {
				names = registerRun(class, name[len(class):], sassResultWords(op))
			}
			s.writes = append(s.writes, names...)
		default:
			s.reads = append(s.reads, names...)
		}
	}
	s.text = text.String() + line[from:]
	return s
}

// splitAllocated gives the kind of a name, and the registers that it stands for.
func splitAllocated(name string) (class string, names []string) {
	if class, bounds, isRange := strings.Cut(strings.TrimSuffix(name, "]"), "["); isRange {
		const maxRange = 32
		first, last, _ := strings.Cut(bounds, ":")
		from, _ := strconv.Atoi(first)
		to, _ := strconv.Atoi(last)
		return class, registerRun(class, first, min(to-from+1, maxRange))
	}
	if class = strings.TrimRight(name, "0123456789"); name[0] == '.' || strings.HasPrefix(name, "%v") && len(strings.TrimRight(class, "_")) <= len("%v000") {
		class = name[:2]
	}
	return class, []string{name}
}

func registerRun(class, first string, count int) (names []string) {
	from, _ := strconv.Atoi(first)
	for i := range count {
		names = append(names, class+strconv.Itoa(from+i))
	}
	return names
}

// sassResultWords is how many registers in a row an operation writes, though it names only the first.
func sassResultWords(op string) int {
	switch {
	case strings.Contains(op, ".128"), strings.Contains(op, "MMA"), strings.HasPrefix(op, "LDSM"):
		return 4
	case strings.Contains(op, ".64"), strings.Contains(op, ".WIDE"), strings.Contains(op, ".F64"), op[0] == 'D', op == "CS2R":
		return 2
	}
	return 1
}
