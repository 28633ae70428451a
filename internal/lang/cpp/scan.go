package cpp

import "bytes"

// Scan collects the directives of src that decide which files it reads. It retains nothing of src.
func Scan(src []byte) *File {
	s := scanner{Lexer: *NewLexer(src), file: &File{}, nextMain: -1, nextPragma: -1}
	for s.skipPlainLines(); s.pos < len(src); s.skipPlainLines() {
		s.logicalLine()
	}
	s.file.pack()
	return s.file
}

type scanner struct {
	Lexer
	file   *File
	groups Conditionals
	text   []byte // scratch for a directive's operand

	nextMain, nextPragma int // where these words next occur
	main                 mainState
	parens               int // depth in main's parameters
	pragma               int // tokens of _Pragma("once") seen so far
}

func (s *scanner) logicalLine() {
	switch t := s.nextInLine(); {
	case t.StartsDirective():
		s.directive(t.Line)
	case t.Kind != EOF:
		s.code(t)
	}
	s.skipSpace()
}

// skipPlainLines steps over lines that cannot matter, which is most code, without making tokens.
// It starts and stops where a logical line begins.
func (s *scanner) skipPlainLines() {
	if s.main > mainAfterType || s.pragma > 0 {
		return
	}
	if s.nextMain < s.pos {
		s.nextMain = s.find("main")
	}
	if s.nextPragma < s.pos {
		s.nextPragma = s.find("_Pragma")
	}
	src := s.src[:min(s.nextMain, s.nextPragma)]
	for i := s.pos; ; {
		for i < len(src) && !lineStopper[src[i]] {
			i++
		}
		if i == len(src) || src[i] != '\n' && src[i] != '\r' {
			return
		}
		if last := bytes.TrimRight(src[s.pos:i], " \t"); len(last) > 0 {
			s.main = mainNone
			if bytes.HasSuffix(last, []byte("int")) || bytes.HasSuffix(last, []byte("auto")) {
				return // the return type of a main on the next line, perhaps
			}
		}
		i = afterNewline(s.src, i)
		s.pos, s.lineStart, s.line = i, i, s.line+1
	}
}

var lineStopper = [256]bool{'\n': true, '\r': true, '#': true, '%': true, '/': true, '\\': true, '"': true, '\'': true}

func (s *scanner) find(word string) int {
	if n := bytes.Index(s.src[s.pos:], []byte(word)); n >= 0 {
		return s.pos + n
	}
	return len(s.src)
}

// nextInLine returns the next token of this logical line, or EOF before the line break.
func (l *Lexer) nextInLine() Token {
	if c := l.peekInLine(); c == '\n' || c == '\r' {
		return Token{}
	}
	return l.NextOrComment()
}

// peekInLine skips blanks and comments, and returns the next byte; a line break at the end of the source.
func (l *Lexer) peekInLine() byte {
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; c {
		case ' ', '\t', '\f', '\v', 0:
			l.pos++
			l.space = true
		case '\\':
			end := skipSplices(l.src, l.pos)
			if end == l.pos {
				return c
			}
			l.countLines(l.pos, end)
			l.pos = end
		case '/':
			if next, _ := l.peek(l.pos + 1); next != '/' && next != '*' {
				return c
			}
			l.NextOrComment()
		default:
			return c
		}
	}
	return '\n'
}

// mainState is how much of a definition of main has been seen.
type mainState uint8

const (
	mainNone mainState = iota
	mainAfterType
	mainAfterName
	mainInParameters
	mainAfterParameters
)

// code reads the rest of a line that is no directive.
func (s *scanner) code(t Token) {
	for ; t.Kind != EOF; t = s.nextInLine() {
		if !s.dead() {
			s.watchMain(t)
			s.watchPragma(t)
		}
	}
}

func (s *scanner) watchMain(t Token) {
	switch {
	case s.main == mainAfterType && t.Is("main"):
		s.main = mainAfterName
	case s.main == mainAfterName && t.Is("("):
		s.main, s.parens = mainInParameters, 1
	case s.main == mainInParameters:
		if t.Is("(") {
			s.parens++
		} else if t.Is(")") {
			s.parens--
		}
		if s.parens == 0 {
			s.main = mainAfterParameters
		}
	case s.main == mainAfterParameters && !t.Is(";") && !t.Is(","):
		if t.Is("{") {
			s.file.HasMain, s.main = true, mainNone
		}
	case t.Kind == Identifier && (t.Is("int") || t.Is("auto")):
		s.main = mainAfterType // a shader's main returns void
	default:
		s.main = mainNone
	}
}

func (s *scanner) watchPragma(t Token) {
	switch {
	case t.Kind == Identifier && t.Is("_Pragma"):
		s.pragma = 1
	case s.pragma == 1 && t.Is("("):
		s.pragma = 2
	case s.pragma == 2:
		s.file.Once = s.file.Once || isOnce(t)
		s.pragma = 0
	default:
		s.pragma = 0
	}
}

// isOnce reports whether t is the operand of _Pragma("once").
func isOnce(t Token) bool {
	return t.Kind == String && string(bytes.Trim(t.Raw, "L\" \t")) == "once"
}
