package compilerlog

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// tailPattern matches a Tail.
const tailPattern = `[^/\s"'(:\x1b]+`

// positions matches each way in which a log names a line. A file is known by its Tail.
var positions = lazyregexp.New(`(?:\x1b\[[0-9;]*[mK])|(` + tailPattern + `)(?:\((\d+)\)|:(\d+))` + // k.cu(3) and k.cu:3
	`|\bline (\d+)(?: of (?:[^()\n]*[/ ])?([^/\s"'():,]+))?` + // line 3, and line 3 of k.cu
	`|^( *\d+) \|`) // the gutter of an excerpt

// The groups of positions.
const (
	fileBefore = 1 + iota
	inParentheses
	afterColon
	afterWord
	fileAfter
	inGutter
)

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
	current := "" // the file of the last message, to which a bare number belongs
	for text := range bytes.Lines(log) {
		from := 0
		for _, m := range positions.Get().FindAllSubmatchIndex(text, -1) {
			has := func(group int) bool { return m[2*group] >= 0 }
			textOf := func(group int) string { return string(text[m[2*group]:m[2*group+1]]) }
			numbers := lists.Keep([]int{inParentheses, afterColon, afterWord, inGutter}, has)
			if len(numbers) == 0 { // It is a colour.
				continue
			}
			tail, width := current, 0
			switch {
			case has(fileBefore):
				tail = textOf(fileBefore)
				// Indented lines are excerpts, where f(1) is a call.
				if text[0] != ' ' && from == 0 {
					current = tail
				}
			case has(fileAfter):
				tail = textOf(fileAfter)
			case has(inGutter):
				width = len(textOf(inGutter))
			}
			start, end := m[2*numbers[0]], m[2*numbers[0]+1]
			line, _ := strconv.Atoi(strings.TrimSpace(textOf(numbers[0])))
			if moved := move(tail, line); moved != line {
				out = fmt.Appendf(append(out, text[from:start]...), "%*d", width, moved)
			} else {
				out = append(out, text[from:end]...)
			}
			from = end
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
	lineMaps := map[string]*lineMap{}
	excerpts := map[string]string{}
	sure := true
	log = rewriteLines(log, func(tail string, line int) int {
		edit, edited := edits[tail]
		if !edited {
			return line
		}
		if lineMaps[tail] == nil {
			lineMaps[tail] = newLineMap(edit)
		}
		moved, ok := lineMaps[tail].move(line)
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
