package cpp

import (
	"bytes"
	"slices"
	"strings"
)

func (s *scanner) dead() bool { return s.groups.Active() == No }

// directive reads the rest of a line that began with #.
func (s *scanner) directive(line int) {
	switch name := s.nextInLine().Text(); name {
	case "include", "import", "include_next", "embed":
		s.include(Include{Line: line, Next: name == "include_next", Embed: name == "embed", Dead: s.dead()})
	case "define", "undef":
		s.define(name == "undef")
	case "if", "elif":
		s.groups.Step(name, s.condition)
	case "pragma":
		s.file.Once = s.file.Once || !s.dead() && s.nextInLine().Is("once")
	default:
		s.groups.Step(name, nil)
	}
	for s.nextInLine().Kind != EOF {
	}
}

// condition reads an expression, and keeps any that is not a constant.
func (s *scanner) condition() Truth {
	s.text = s.text[:0]
	s.operand(true)
	condition := bytes.TrimSpace(s.text)
	switch string(condition) {
	case "0", "(0)":
		return No
	case "1", "(1)":
		return Yes
	}
	s.file.conditions = append(s.file.conditions, string(condition))
	return Maybe
}

func (s *scanner) include(include Include) {
	if name, ok := s.headerName(); ok {
		include.Name = name[1 : len(name)-1]
		if name[0] == '<' {
			include.Form = Angled
		}
	} else {
		s.text = s.text[:0]
		s.operand(false)
		include.Name, include.Form = string(bytes.TrimSpace(s.text)), Computed
	}
	if include.Name != "" {
		s.file.Includes = append(s.file.Includes, include)
	}
}

func (s *scanner) define(undef bool) {
	name := s.nextInLine()
	if name.Kind != Identifier || s.dead() {
		return
	}
	s.text = name.appendText(s.text[:0])
	m := macro{hash: hashOf(s.text), nameLen: uint32(len(s.text))}
	if undef {
		s.text = append(s.text, undefined...)
	} else {
		s.operand(false)
	}
	m.text = string(s.text)
	s.file.macros = append(s.file.macros, m)
}

// operand appends the rest of the line to s.text, with one space for each run of blanks and comments.
func (s *scanner) operand(condition bool) {
	afterProbe, afterPragma := false, false
	for t := s.nextInLine(); t.Kind != EOF; t = s.nextInLine() {
		if t.SpaceBefore {
			s.text = append(s.text, ' ')
		}
		start := len(s.text)
		s.text = t.appendText(s.text)
		word := s.text[start:]
		switch {
		case t.Kind == Identifier || t.Kind == Number:
			s.file.words = append(s.file.words, hashOf(word))
			afterProbe = condition && isProbe(string(word))
			afterPragma = string(word) == "_Pragma"
		case afterProbe && t.Is("("):
			name, _ := s.headerName()
			s.text, afterProbe = append(s.text, name...), false
		case afterPragma && isOnce(t):
			s.file.Once = true // if the macro is used, which errs on the safe side
		}
	}
}

// headerName takes a <name> or "name", in which comments and escapes mean nothing.
func (l *Lexer) headerName() (name string, ok bool) {
	closer := l.peekInLine()
	if closer == '<' {
		closer = '>'
	} else if closer != '"' {
		return "", false
	}
	// No path is this long, and it keeps a line of unclosed names from taking quadratic time.
	const maxName = 8192
	for end := l.pos + 1; end < min(len(l.src), l.pos+maxName); {
		var c byte
		if c, end = l.peek(end); c == '\n' || c == '\r' {
			break
		}
		if c == closer {
			name = Token{Raw: l.src[l.pos:end]}.Text()
			l.countLines(l.pos, end)
			l.pos, l.space = end, false
			return name, true
		}
	}
	return "", false
}

func isProbe(name string) bool {
	return strings.HasPrefix(name, "__has_") && slices.Contains(probeOperators[:], name)
}

// probeOperators test for a file. The forms that end in __ are those of GCC before version 10.
var probeOperators = [...]string{"__has_include", "__has_include_next", "__has_embed", "__has_include__", "__has_include_next__"}
