package compilerlog

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// tailPattern matches a Tail.
const tailPattern = `[^/\s"'(:\x1b]+`

// positions matches each way in which a log names a line. A file is known by its Tail.
var positions = lazyregexp.New(`(?:\x1b\[[0-9;]*[mK])|(` + tailPattern + `)(?:\((\d+)\)|:(\d+))` + // k.cu(3) and k.cu:3
	`|\bline (\d+)(?: of (?:[^()\n]*[/ ])?([^/\s"'():,]+))?` + // line 3, and line 3 of k.cu
	`|^( *\d+) \|`) // the gutter of an excerpt

// Tail is the end of a path that stands for it in a log: what follows the last slash, space or quote.
func Tail(path string) string { return path[strings.LastIndexAny(path, "/ \t\"'(:")+1:] }

// Position is a line that a log names.
type Position struct {
	Tail string
	Line int
}

// Positions returns all that looks like a position in a log, such as f(1) in an excerpt too.
func Positions(log []byte) (all []Position) {
	rewriteLines(log, func(tail string, line int) int {
		all = append(all, Position{tail, line})
		return line
	})
	return all
}

// rewriteLines replaces each line number in a log by what move makes of it.
func rewriteLines(log []byte, move func(tail string, line int) int) []byte {
	var out []byte
	current := ""
	for text := range bytes.Lines(log) {
		from := 0
		for _, m := range positions.Get().FindAllSubmatchIndex(text, -1) {
			number := slices.IndexFunc([]int{m[4], m[6], m[8], m[12]}, func(start int) bool { return start >= 0 })
			if number < 0 {
				continue
			}
			group := []int{4, 6, 8, 12}[number]
			tail, width := current, 0
			switch {
			case m[2] >= 0:
				tail = string(text[m[2]:m[3]])
				// Indented lines are excerpts, where f(1) is a call.
				if text[0] != ' ' && from == 0 {
					current = tail
				}
			case m[10] >= 0:
				tail = string(text[m[10]:m[11]])
			case m[12] >= 0:
				width = m[13] - m[12]
			}
			line, _ := strconv.Atoi(strings.TrimSpace(string(text[m[group]:m[group+1]])))
			if moved := move(tail, line); moved != line {
				out = fmt.Appendf(append(out, text[from:m[group]]...), "%*d", width, moved)
			} else {
				out = append(out, text[from:m[group+1]]...)
			}
			from = m[group+1]
		}
		out = append(out, text[from:]...)
	}
	return out
}

// Edit is a file's text when a log was written, and now.
type Edit struct{ Before, After []byte }

// Relocate makes a log point at today's lines, after edits (by Tail) that changed nothing for the
// compiler. It fails where it cannot be sure, such as when a line that the log names was reshaped.
func Relocate(log []byte, edits map[string]Edit) ([]byte, bool) {
	maps := map[string]*lineMap{}
	excerpts := map[string]string{}
	sure := true
	log = rewriteLines(log, func(tail string, line int) int {
		edit, edited := edits[tail]
		if !edited {
			return line
		}
		if maps[tail] == nil {
			maps[tail] = newLineMap(edit)
		}
		moved, ok := maps[tail].move(line)
		sure = sure && ok
		if before, after := lineOf(edit.Before, line), lineOf(edit.After, moved); ok && before != after {
			excerpts[before+"\n"] = after + "\n"
		}
		return moved
	})
	for before, after := range excerpts {
		log = bytes.ReplaceAll(log, []byte(before), []byte(after))
	}
	return log, sure
}

func lineOf(text []byte, n int) string {
	for line := range bytes.Lines(text) {
		n--
		if n == 0 {
			return strings.TrimRight(string(line), "\r\n")
		}
	}
	return ""
}

// lineMap pairs the tokens that two texts share at their start and at their end.
type lineMap struct {
	before, after  []cpp.Token
	prefix, suffix int
}

func newLineMap(edit Edit) *lineMap {
	m := &lineMap{before: cpp.Tokens(edit.Before), after: cpp.Tokens(edit.After)}
	for i, t := range m.before {
		// After #line, the log's numbers are not the file's.
		if t.StartsDirective() && i+1 < len(m.before) && (m.before[i+1].Is("line") || m.before[i+1].Kind == cpp.Number) {
			return &lineMap{}
		}
	}
	shared := min(len(m.before), len(m.after))
	for m.prefix < shared && bytes.Equal(m.before[m.prefix].Raw, m.after[m.prefix].Raw) {
		m.prefix++
	}
	for m.suffix < shared-m.prefix && bytes.Equal(m.before[len(m.before)-1-m.suffix].Raw, m.after[len(m.after)-1-m.suffix].Raw) {
		m.suffix++
	}
	return m
}

// move returns the line that now holds the tokens of line, each in the same column.
func (m *lineMap) move(line int) (int, bool) {
	moved := 0
	first, _ := slices.BinarySearchFunc(m.before, line, func(t cpp.Token, line int) int { return t.Line - line })
	for i := first; i < len(m.before) && m.before[i].Line == line; i++ {
		j := i
		if i >= len(m.before)-m.suffix {
			j += len(m.after) - len(m.before)
		} else if i >= m.prefix {
			return line, false
		}
		if m.after[j].Col != m.before[i].Col || moved != 0 && m.after[j].Line != moved {
			return line, false
		}
		moved = m.after[j].Line
	}
	return max(moved, 1), moved != 0
}
