package cpp

import (
	"slices"
	"strings"
)

// token is a preprocessing token during expansion.
type token struct {
	text    string
	kind    Kind
	space   bool // white space precedes it
	painted bool // it named a macro during that macro's expansion, and never expands
	pasted  bool // ## made it
}

// Kinds that only the expander uses.
const (
	headerName Kind = Other + 1 + iota
	endOfMacro      // its text names the macro that may expand again from here
	placemarker
)

// tokenize splits text that Scan has kept. In a condition, a probe's operand may be a header name.
func tokenize(text string, condition bool) []token {
	var tokens []token
	l := Lexer{src: []byte(text)}
	for t := l.Next(); t.Kind != EOF; t = l.Next() {
		tokens = append(tokens, token{text: text[t.Offset:l.pos], kind: t.Kind, space: t.SpaceBefore})
		if n := len(tokens); condition && n > 1 && t.Is("(") && isProbe(tokens[n-2].text) {
			if name, ok := l.headerName(); ok {
				tokens = append(tokens, token{text: name, kind: headerName})
			}
		}
	}
	return tokens
}

// definition is a parsed macro.
type definition struct {
	params             []string
	body               []token
	function, variadic bool
}

// parseDefinition reads what follows a macro's name. It returns nil for an #undef.
func parseDefinition(text string) *definition {
	if text == undefined {
		return nil
	}
	d := &definition{body: tokenize(text, false), function: strings.HasPrefix(text, "(")}
	for previous := (token{}); d.function && len(d.body) > 0 && previous.text != ")"; d.body = d.body[1:] {
		switch t := d.body[0]; {
		case t.kind == Identifier:
			d.params = append(d.params, t.text)
		case t.text == "...":
			d.variadic = true
			if previous.kind != Identifier {
				d.params = append(d.params, "__VA_ARGS__")
			}
		}
		previous = d.body[0]
	}
	return d
}

// Macros is every definition that each name may have in one translation unit. Conditions are not
// evaluated, so a name may have several. It is not safe for concurrent use.
type Macros struct {
	defines *File
	files   []*File
	filter  wordFilter // optional: spares a search of all files for most names
	known   map[string][]string
}

// NewMacros gathers the macros of files. Those of defines, which comes from Defines, hold from the start.
func NewMacros(defines *File, files []*File) *Macros {
	return &Macros{defines: defines, files: files, known: map[string][]string{}}
}

// lookup returns the sorted texts of name's definitions. Being undefined is one of them.
func (m *Macros) lookup(name string) []string {
	texts, ok := m.known[name]
	if ok {
		return texts
	}
	hash := hashOf(name)
	gather := func(f *File) {
		for _, macro := range f.named(hash) {
			if macro.name() == name {
				texts = append(texts, macro.rest())
			}
		}
	}
	if gather(m.defines); len(texts) == 0 {
		texts = append(texts, undefined)
	}
	if m.filter == nil || m.filter.has(^hash) {
		for _, f := range m.files {
			gather(f)
		}
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	m.known[name] = texts
	return texts
}

// Header is the operand of an include after expansion.
type Header struct {
	Name   string
	Angled bool
}

// Expansion is what a computed include may name.
type Expansion struct {
	Headers  []Header
	Leftover []string // results that are no header name, as when a macro is missing
	Complete bool     // false when a limit cut the lists short

	used []usedName
}

// usedName is a name that an expansion met, with the definitions that it had.
type usedName struct {
	name  string
	texts []string
}

// Expand finds every header that the operand of a Computed include may name.
func (m *Macros) Expand(operand string) *Expansion {
	result := &Expansion{}
	met, seen := map[string]bool{}, map[string]bool{}
	e := newExpander(func(name string) []string {
		if !met[name] {
			met[name] = true
			result.used = append(result.used, usedName{name, m.lookup(name)})
		}
		return m.lookup(name)
	})
	result.Complete = e.each(tokenize(operand, false), func(tokens []token) {
		text := spell(tokens)
		if seen[text] {
			return
		}
		seen[text] = true
		if h, ok := headerOf(tokens); ok {
			result.Headers = append(result.Headers, h)
		} else {
			result.Leftover = append(result.Leftover, text)
		}
	})
	return result
}

// HoldsFor reports whether m would expand the same operand in the same way. It is much cheaper than expanding.
func (x *Expansion) HoldsFor(m *Macros) bool {
	for _, used := range x.used {
		if !slices.Equal(used.texts, m.lookup(used.name)) {
			return false
		}
	}
	return true
}

// Survives reports whether an edit that turned one file into another left alone every macro that x rests on.
func (x *Expansion) Survives(before, after *File) bool {
	for _, used := range x.used {
		if hash := hashOf(used.name); !slices.Equal(before.named(hash), after.named(hash)) {
			return false
		}
	}
	return true
}

// headerOf reads the header name that tokens begin with.
func headerOf(tokens []token) (h Header, ok bool) {
	if len(tokens) == 0 {
		return h, false
	}
	first := tokens[0].text
	if n := len(first); n > 2 && (tokens[0].kind == headerName || tokens[0].kind == String && first[0] == '"' && first[n-1] == '"') {
		return Header{Name: first[1 : n-1], Angled: first[0] == '<'}, true
	}
	end := slices.IndexFunc(tokens, func(t token) bool { return t.text == ">" })
	if first != "<" || end < 2 {
		return h, false
	}
	return Header{Name: spell(tokens[1:end]), Angled: true}, true
}

func spell(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		if t.space {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}
