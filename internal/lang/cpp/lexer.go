// Package cpp reads C-like source as a preprocessor does: tokens, directives and macros.
// It works on bytes, so any ASCII-compatible encoding is fine.
package cpp

import "bytes"

// Kind is the class of a preprocessing token.
type Kind uint8

// The token classes. Comments are tokens too, so that callers can judge them.
const (
	EOF Kind = iota
	Identifier
	Number
	String // also raw strings and character literals, with any prefix and suffix
	Punct
	Comment
	Other // an unterminated literal up to the line's end, or a stray byte
)

// Token is one preprocessing token.
type Token struct {
	Raw         []byte // as written, line splices included
	Offset      int
	Line, Col   int // from 1; Col counts bytes
	Kind        Kind
	First       bool // no token but comments precedes it on its logical line
	SpaceBefore bool // white space or a comment precedes it
}

// Text is the token's spelling without line splices. A raw string keeps those in its body.
func (t Token) Text() string {
	if bytes.IndexByte(t.Raw, '\\') < 0 {
		return string(t.Raw)
	}
	return string(t.appendText(make([]byte, 0, len(t.Raw))))
}

func (t Token) appendText(text []byte) []byte {
	if bytes.IndexByte(t.Raw, '\\') < 0 {
		return append(text, t.Raw...)
	}
	start, quoted := len(text), false
	for i := skipSplices(t.Raw, 0); i < len(t.Raw); i = skipSplices(t.Raw, i+1) {
		if t.Kind == String && !quoted && (t.Raw[i] == '"' || t.Raw[i] == '\'') {
			if quoted = true; len(text) > start && text[len(text)-1] == 'R' {
				return append(text, t.Raw[i:]...)
			}
		}
		text = append(text, t.Raw[i])
	}
	return text
}

// Is reports whether the token is spelled s.
func (t Token) Is(s string) bool {
	return string(t.Raw) == s || len(t.Raw) > len(s)+1 && bytes.IndexByte(t.Raw, '\\') >= 0 && t.Text() == s
}

// StartsDirective reports whether the token is the # of a directive.
func (t Token) StartsDirective() bool {
	return t.First && t.Kind == Punct && (t.Is("#") || t.Is("%:"))
}

// Lexer splits source into tokens. It never fails: every byte is white space or part of a token.
// LF, CRLF and CR all end a line, and a leading byte-order mark is skipped, as in GCC and Clang.
type Lexer struct {
	src                  []byte
	pos, line, lineStart int
	first, space         bool
}

// NewLexer starts at the beginning of src.
func NewLexer(src []byte) *Lexer {
	start := len(src) - len(bytes.TrimPrefix(src, []byte("\xef\xbb\xbf")))
	return &Lexer{src: src, pos: start, lineStart: start, line: 1, first: true}
}

// Next returns the next token that is not a comment.
func (l *Lexer) Next() Token {
	for {
		if t := l.NextOrComment(); t.Kind != Comment {
			return t
		}
	}
}

// NextOrComment returns the next token or comment.
func (l *Lexer) NextOrComment() Token {
	l.skipSpace()
	start := l.pos
	t := Token{Offset: start, Line: l.line, Col: start - l.lineStart + 1, First: l.first, SpaceBefore: l.space}
	if start == len(l.src) {
		t.First = true
		return t
	}
	plain := false
	t.Kind, l.pos, plain = l.scan(start)
	t.Raw = l.src[start:l.pos]
	if !plain {
		l.countLines(start, l.pos)
	}
	l.space = t.Kind == Comment
	l.first = l.first && l.space
	return t
}

func (l *Lexer) skipSpace() {
	for l.pos < len(l.src) {
		switch l.src[l.pos] {
		case ' ', '\t', '\f', '\v', 0:
			l.pos++
			l.space = true
		case '\n', '\r':
			l.pos = afterNewline(l.src, l.pos)
			l.line, l.lineStart, l.first, l.space = l.line+1, l.pos, true, true
		case '\\':
			end := skipSplices(l.src, l.pos)
			if end == l.pos {
				return
			}
			l.countLines(l.pos, end)
			l.pos = end
		default:
			return
		}
	}
}

func (l *Lexer) countLines(from, to int) {
	for i := from; i < to; i++ {
		if c := l.src[i]; c == '\n' || c == '\r' && (i+1 == len(l.src) || l.src[i+1] != '\n') {
			l.line, l.lineStart = l.line+1, i+1
		}
	}
}

// scan finds the token at start. plain promises that it holds no line break.
func (l *Lexer) scan(start int) (kind Kind, end int, plain bool) {
	src := l.src
	switch c := src[start]; {
	case isDigit(c):
		return Number, l.number(start), false
	case identByte[c]:
		end = start + 1
		for end < len(src) && identByte[src[end]] {
			end++
		}
		if end == len(src) || src[end] != '\\' && src[end] != '"' && src[end] != '\'' {
			return Identifier, end, true
		}
		kind, end = l.prefixed(start, l.identifier(end))
		return kind, end, false
	case c == '"' || c == '\'':
		kind, end = l.quoted(start)
		return kind, end, false
	case c == '(' || c == ')' || c == ',' || c == ';' || c == '{' || c == '}' || c == '[' || c == ']':
		return Punct, start + 1, true
	}
	next, after := l.peek(start + 1)
	switch c := src[start]; {
	case c == '/' && next == '/':
		return Comment, l.lineEnd(after), false
	case c == '/' && next == '*':
		return Comment, l.blockEnd(after), false
	case c == '.' && isDigit(next):
		return Number, l.number(start), false
	case c == '\\' && (next == 'u' || next == 'U'):
		return Identifier, l.identifier(after), false
	case c == '<' && next == ':' && l.opensTemplate(after):
		return Punct, start + 1, true
	case c <= ' ' || c == '\\' || c == '@' || c == '`' || c == 0x7f:
		return Other, start + 1, true
	}
	end = l.punctuator(start)
	return Punct, end, end == start+1
}

// peek returns the byte at or after i once splices are skipped, and the offset behind it.
func (l *Lexer) peek(i int) (c byte, after int) {
	if i < len(l.src) && l.src[i] == '\\' {
		i = skipSplices(l.src, i)
	}
	if i >= len(l.src) {
		return 0, len(l.src)
	}
	return l.src[i], i + 1
}

func (l *Lexer) identifier(end int) int {
	for {
		c, after := l.peek(end)
		if c == '\\' {
			// A universal character name belongs to the identifier.
			if u, _ := l.peek(after); u != 'u' && u != 'U' {
				return end
			}
		} else if !identByte[c] {
			return end
		}
		end = after
	}
}

// prefixed extends the identifier at start over a literal, if it is that literal's prefix.
func (l *Lexer) prefixed(start, end int) (Kind, int) {
	quote, after := l.peek(end)
	if quote != '"' && quote != '\'' {
		return Identifier, end
	}
	switch (Token{Raw: l.src[start:end]}).Text() {
	case "L", "u", "U", "u8":
		return l.quoted(after - 1)
	case "R", "LR", "uR", "UR", "u8R":
		if rawEnd, ok := l.rawString(after); ok && quote == '"' {
			return String, l.identifier(rawEnd)
		}
	}
	return Identifier, end
}

func (l *Lexer) rawString(delimiter int) (end int, ok bool) {
	const maxDelimiter = 16
	head := l.src[delimiter:min(delimiter+maxDelimiter+1, len(l.src))]
	open := bytes.IndexAny(head, "() \\\t\r\n")
	if open < 0 || head[open] != '(' {
		return 0, false
	}
	closer := []byte(")" + string(head[:open]) + `"`)
	body := delimiter + open + 1
	if n := bytes.Index(l.src[body:], closer); n >= 0 {
		return body + n + len(closer), true
	}
	return len(l.src), true
}

func (l *Lexer) quoted(open int) (Kind, int) {
	escaped := false
	for end := open + 1; end < len(l.src); {
		c, after := l.peek(end)
		switch {
		case c == '\n' || c == '\r':
			return Other, end
		case c == l.src[open] && !escaped:
			return String, l.identifier(after)
		}
		escaped, end = c == '\\' && !escaped, after
	}
	return Other, len(l.src)
}

func (l *Lexer) number(start int) int {
	for end := start + 1; ; {
		c, after := l.peek(end)
		switch previous := l.src[end-1] | 0x20; {
		case identByte[c] || c == '.':
		case (c == '+' || c == '-') && (previous == 'e' || previous == 'p'):
		case c == '\'':
			if digit, _ := l.peek(after); !identByte[digit] {
				return end
			}
		default:
			return end
		}
		end = after
	}
}

func (l *Lexer) lineEnd(end int) int {
	for end < len(l.src) {
		c, after := l.peek(end)
		if c == '\n' || c == '\r' {
			return after - 1
		}
		end = after
	}
	return end
}

func (l *Lexer) blockEnd(from int) int {
	for {
		star := bytes.IndexByte(l.src[from:], '*')
		if star < 0 {
			return len(l.src)
		}
		from += star + 1
		if c, after := l.peek(from); c == '/' {
			return after
		}
	}
}

// opensTemplate reports whether the <: that ends at i is really the start of <::name.
func (l *Lexer) opensTemplate(i int) bool {
	colon, i := l.peek(i)
	next, _ := l.peek(i)
	return colon == ':' && next != ':' && next != '>'
}

// punctuator takes the longest operator. CUDA's <<< and >>> are single tokens, because
// spelling them with a space can change the meaning.
func (l *Lexer) punctuator(start int) int {
	text := [4]byte{l.src[start]}
	end, at := start+1, start+1
	for n := 1; n < len(text); n++ {
		if text[n], at = l.peek(at); !operatorByte[text[n]] {
			break
		}
		switch string(text[:n+1]) {
		case "##", "::", ".*", "->", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "==", "!=", "<=", ">=",
			"&&", "||", "<<", ">>", "++", "--", "<:", ":>", "<%", "%>", "%:", "^^",
			"...", "->*", "<=>", "<<=", ">>=", "<<<", ">>>", "%:%:":
			end = at
		}
	}
	return end
}

// skipSplices steps over backslash-newlines. Compilers allow blanks between the two.
func skipSplices(src []byte, i int) int {
	for i < len(src) && src[i] == '\\' {
		j := i + 1
		for j < len(src) && (src[j] == ' ' || src[j] == '\t' || src[j] == '\f' || src[j] == '\v') {
			j++
		}
		if j == len(src) || src[j] != '\n' && src[j] != '\r' {
			break
		}
		i = afterNewline(src, j)
	}
	return i
}

func afterNewline(src []byte, i int) int {
	if src[i] == '\r' && i+1 < len(src) && src[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var identByte, operatorByte = func() (ident, operator [256]bool) {
	for c := range 256 {
		ident[c] = c >= 0x80 || c == '_' || c == '$' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	for _, c := range []byte("#:.*>=&|<+-%^") {
		operator[c] = true
	}
	return ident, operator
}()
