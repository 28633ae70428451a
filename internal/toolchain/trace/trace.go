// Package trace reads the output of GCC's or Clang's -E -dI. That output names every include
// that took effect, also those that a guard made empty, so the search for each can be retraced
// to find the paths that were looked for in vain.
package trace

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Trace is one preprocessing pass.
type Trace struct {
	// Entered lists the files in the order in which they were opened, as the compiler spells them.
	Entered []Entered

	text      []byte
	includes  []include
	stretches []stretch
	cuts      [][2]int // the lines that -dI added

	tokens, layout digest.Stream
	spacing        digest.Stream // which tokens touch the one before
	lines          []toolchain.Line
	macros         macroTable
	roots          []string

	usesPositions bool     // a builtin turns a position into a value
	namesLambdas  bool     // Clang spells a lambda's type with its position
	strict        bool     // a pragma turns warnings into errors
	usesFileNames bool     // a builtin turns a file's name into a value
	embeds        []string // the roots whose path a string holds
	assemblesFile bool     // a string makes the assembler read a file
	imports       bool     // #import is used
	clocks        []string // strings that look like a date or a time
}

// Entered is a file that the preprocessor opened.
type Entered struct {
	Name   string
	System bool
}

// include is one search for a header.
type include struct {
	from         int    // index of the include that opened the includer; -1 at the top
	includer     string // as the compiler spells it
	name         string // "" for a file that the command line forced in
	angled, next bool
	entered      string // "" when a guard made it unnecessary, or it was not found
}

// Marks between the tokens of a hash. Their values are part of stored keys.
const (
	systemChanges = -1 // the text enters or leaves system headers
	pragmaStarts  = -2
	pragmaEnds    = -3
)

// reader is the state of one walk over preprocessed text.
type reader struct {
	*Trace
	next    int  // the offset of the first text that was not read yet
	torn    bool // a token ran up to the end of the text, so it may go on
	stack   []frame
	pending int // index of the include whose file may be entered next, or -1
	system  bool
	hashed  bool // the value of system that the hash last saw
	count   int
	file    string // and line: the position, as #line may have changed it, of the next text to read
	line    int
}

type frame struct {
	name    string
	include int
}

func newReader(roots []string) *reader { return &reader{Trace: &Trace{roots: roots}, pending: -1} }

// Read walks preprocessed text. roots are the folders to notice in string literals.
func Read(text []byte, roots []string) *Trace { return newReader(roots).read(text) }

// read goes on through text, which starts with what was read before.
func (r *reader) read(text []byte) *Trace {
	r.text = text
	for r.next < len(text) {
		if r.next = r.code(r.next); r.next < len(text) {
			r.next = r.directive(r.next)
		}
	}
	return r.Trace
}

// code hashes tokens up to the next directive, and returns its offset.
func (r *reader) code(start int) int {
	lexer := cpp.NewLexer(r.text[start:])
	for {
		token := lexer.NextOrComment()
		// A # that a macro yields is never put in the first column.
		if token.Kind == cpp.EOF || token.Col == 1 && token.Raw[0] == '#' {
			if token.Offset > 0 {
				r.stretches = append(r.stretches, stretch{r.file, r.line, start, start + token.Offset})
			}
			r.line += token.Line - 1
			return start + token.Offset
		}
		r.torn = start+token.Offset+len(token.Raw) == len(r.text)
		if token.Kind == cpp.Comment {
			continue
		}
		if r.system != r.hashed { // System headers are spared some errors.
			r.hashed = r.system
			r.tokens.Int(systemChanges)
		}
		r.count++
		if token.First {
			r.layout.Int(r.count)
			r.layout.Int(token.Col)
			r.lines = append(r.lines, toolchain.Line{File: r.file, Number: r.line + token.Line - 1, Token: r.count})
		}
		if !token.SpaceBefore && !token.First {
			r.spacing.Int(r.count)
		}
		r.pending = -1
		r.tokens.Bytes(token.Raw)
		switch token.Kind {
		case cpp.Identifier:
			r.identifier(token.Raw)
		case cpp.String:
			r.literal(token.Raw)
		case cpp.Punct:
			if string(token.Raw) == "<:" { // "<::" and "<: :" mean different things.
				r.usesPositions = r.usesPositions || bytes.HasPrefix(r.text[start+token.Offset:], []byte("<: :"))
			}
		default:
		}
	}
}

func (r *reader) identifier(name []byte) {
	switch string(name) {
	case "__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE_NAME":
		r.usesPositions = true
	case "__builtin_FILE", "__builtin_source_location":
		r.usesPositions, r.usesFileNames = true, true
	case "__PRETTY_FUNCTION__", "__builtin_FUNCSIG", "__FUNCSIG__":
		r.namesLambdas = true
	}
}

var clockPattern = lazyregexp.New(`\d\d:\d\d:\d\d|[A-Z][a-z][a-z] [ \d]\d \d{4}`)

func (r *reader) literal(text []byte) {
	for _, root := range r.roots {
		if bytes.Contains(text, []byte(root)) && !slices.Contains(r.embeds, root) {
			r.embeds = append(r.embeds, root)
		}
	}
	lower := bytes.ToLower(text)
	r.assemblesFile = r.assemblesFile || bytes.Contains(lower, []byte(".incbin")) || bytes.Contains(lower, []byte(".include "))
	if bytes.Count(text, []byte(":")) >= 2 || bytes.Contains(text, []byte(" 20")) || bytes.Contains(text, []byte(" 19")) {
		for _, clock := range clockPattern.Get().FindAll(text, -1) {
			r.clocks = append(r.clocks, string(clock))
		}
	}
}

// directive handles the line at start, and returns the offset of the next.
func (r *reader) directive(start int) int {
	line, _, _ := bytes.Cut(r.text[start:], []byte("\n"))
	word, rest, _ := bytes.Cut(line[1:], []byte(" "))
	r.line++
	switch string(word) {
	case "":
		if m, ok := cpp.ParseMarker(string(line)); ok && m.Quoted != "" {
			r.marker(m)
		}
	case "include", "include_next", "import", "__include_macros":
		r.include(string(word), rest)
		r.cuts = append(r.cuts, [2]int{start, start + len(line)})
	case "define", "undef":
		r.macros.note(rest, string(word) == "undef")
	default:
		r.stretches = append(r.stretches, stretch{r.file, r.line - 1, start, start + len(line)})
		r.pragma(line)
	}
	return start + len(line) + 1
}

func (r *reader) pragma(line []byte) {
	r.strict = r.strict || bytes.Contains(line, []byte("diag")) && bytes.Contains(line, []byte("error"))
	r.tokens.Int(pragmaStarts)
	lexer := cpp.NewLexer(line)
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		r.tokens.Bytes(token.Raw)
		if token.Kind == cpp.Identifier {
			r.macros.hashUse(string(token.Raw), &r.tokens)
		}
	}
	r.tokens.Int(pragmaEnds)
}

func (r *reader) include(directive string, rest []byte) {
	if len(rest) == 0 || len(r.stack) == 0 {
		return
	}
	closer := rest[:1]
	if rest[0] == '<' {
		closer = []byte(">")
	}
	name, _, _ := bytes.Cut(rest[1:], closer)
	top := r.stack[len(r.stack)-1]
	r.imports = r.imports || directive == "import"
	r.pending = len(r.includes)
	r.includes = append(r.includes, include{
		from: top.include, includer: top.name, name: string(name), angled: rest[0] == '<', next: directive == "include_next",
	})
}

// marker moves to the place that a line marker names.
func (r *reader) marker(m cpp.Marker) {
	r.file, r.line, r.system = m.File(), m.Line, m.System()
	switch {
	case len(r.stack) == 0:
		r.stack = append(r.stack, frame{name: r.file, include: -1})
	case m.Enters():
		r.enter(r.file)
	case m.Leaves() && len(r.stack) > 1:
		r.stack, r.pending = r.stack[:len(r.stack)-1], -1
	}
}

func (r *reader) enter(name string) {
	if name == "<built-in>" || name == "<command line>" || name == "<command-line>" {
		r.stack = append(r.stack, frame{include: -1})
		return
	}
	if r.pending < 0 {
		r.pending = len(r.includes)
		r.includes = append(r.includes, include{from: -1})
	}
	r.includes[r.pending].entered = name
	r.Entered = append(r.Entered, Entered{Name: name, System: r.system})
	r.stack, r.pending = append(r.stack, frame{name: name, include: r.pending}), -1
}

// Tokens hashes the pass's tokens and pragmas, without their positions.
func (t *Trace) Tokens() digest.Sum { return t.tokens.Sum() }

// WritePlain writes the text as -E alone would have given it, but for some extra line markers.
func (t *Trace) WritePlain(w io.Writer) error {
	plain, from := bufio.NewWriterSize(w, 64<<10), 0
	for _, cut := range t.cuts {
		_, _ = plain.Write(t.text[from:cut[0]]) // Flush reports the first error.
		from = cut[1]
	}
	_, _ = plain.Write(t.text[from:])
	return plain.Flush()
}
