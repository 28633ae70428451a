package slice

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// Host code reaches device code only by what it instantiates. This file recognises the edits that cannot
// change that: of values that exist only at run time, and of statements about plain numbers and text.

// lambdaRule says which lambdas count as device code. clang lets device code call any.
type lambdaRule uint8

const (
	deviceLambdas lambdaRule = iota // only those that are marked as the device's
	allLambdas                      // also the others, but for those that launch a kernel
)

// isInert reports whether only the body of a host function changed, in a way that instantiates nothing new.
func (c change) isInert(rule lambdaRule) bool {
	if !c.isOfBodyAlone() || !c.before.isHostOnly() || !c.after.isHostOnly() {
		return false
	}
	before, after := readBody(c.before), readBody(c.after)
	for name, typ := range before.plain {
		if other, found := after.plain[name]; found && other != typ {
			return false
		}
	}
	return slices.Equal(before.shape(rule), after.shape(rule))
}

// body is a host function.
type body struct {
	tokens
	start int // of the body
	// parents holds the bracket around each token, or -1.
	parents []int
	// plain holds the types of the variables that are numbers, or pointers to numbers. It has "" for a name that is also something else.
	plain map[string]string
}

func readBody(d *decl) *body {
	b := &body{tokens: newReader(d.text, place{}).all(), plain: map[string]string{}}
	b.parents = make([]int, len(b.tokens))
	open := -1
	for i, t := range b.tokens {
		if open >= 0 && b.tokens[open].closer == i {
			open = b.parents[open]
		}
		b.parents[i] = open
		if t.closer > 0 {
			open = i
		}
		if t.at < d.body {
			b.start = i + 1
		}
		if b.isName(i) && !isKeyword(t.text) && b.is(i+1, "=", ";", ",", ")", ":", "(", "{", "[") {
			b.noteVariable(i)
		}
	}
	return b
}

// noteVariable takes in a name that may be declared at i.
func (b *body) noteVariable(i int) {
	from := i
	for b.is(from-1, "*", "const") || from > 0 && isNumberType(b.tokens[from-1].text) {
		from--
	}
	words, name := b.tokens[from:i].words(), b.tokens[i].text
	typ, known := b.plain[name]
	switch now := strings.Join(words, " "); {
	case slices.ContainsFunc(words, isNumberType) && b.is(i+1, "=", ";", ",", ")") && (!known || typ == now):
		b.plain[name] = now
	case b.isName(i-1) && !b.is(i-1, "return", "else") || b.is(i-1, ">", "&", "*") && b.is(i+1, "=", ";", ":") && (b.isName(i-2) || b.is(i-1, ">")) && b.plain[b.tokens[i-2].text] == "":
		b.plain[name] = ""
	}
}

func isNumberType(word string) bool {
	return slices.Contains([]string{"bool", "char", "short", "int", "long", "unsigned", "signed", "float", "double", "size_t",
		"int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t"}, word)
}

// shape is the body without what cannot instantiate: plain statements are left out, and a value for run time is only its type.
func (b *body) shape(rule lambdaRule) (shape []string) {
	for from := b.start; from < len(b.tokens); {
		end := from
		for end < len(b.tokens)-1 && !b.is(end, ";", "{", "}") {
			end++
		}
		var words []string
		plain := true
		for i := from; i < end; i++ {
			word, isLiteral := literalType(b.tokens[i])
			if isLiteral && (!b.isForRunTime(i) || b.isForDevice(i, rule)) {
				word, plain = b.tokens[i].text, false
			}
			words, plain = append(words, word), plain && b.isPlain(i)
		}
		if plain && !b.isForDevice(end, rule) && (b.is(end, ";") || b.is(from, "if", "else", "for", "while") || from == end || b.is(end-1, ")")) {
			words = nil
		}
		switch shape = append(shape, words...); {
		case b.is(end, "}") && len(shape) > 0 && shape[len(shape)-1] == "{":
			shape = shape[:len(shape)-1]
		case len(words) > 0 || !b.is(end, ";"):
			shape = append(shape, b.tokens[end].text)
		}
		from = end + 1
	}
	return shape
}

// literalType returns a word that literals of one type share, or the token's text if it is none.
func literalType(t token) (word string, isLiteral bool) {
	switch {
	case t.kind == cpp.String && t.text[0] == '"' && strings.HasSuffix(t.text, `"`):
		return `"text"`, true
	case t.kind != cpp.Number || strings.ContainsAny(t.text, "_xX") || len(t.text) > 9: // A long number may have a wider type.
		return t.text, false
	}
	suffix := strings.TrimLeft(t.text, "0123456789.eE+-'")
	if strings.ContainsAny(t.text, ".eE") {
		return "1.0" + suffix, true
	}
	return "1" + suffix, true
}

// isPlain reports whether a token cannot lead to a template, if all of its statement is so.
func (b *body) isPlain(i int) bool {
	t := b.tokens[i]
	switch {
	case b.is(i, "<<<", ".", "->"):
		return false
	case !b.isName(i):
		return t.kind != cpp.Number || !strings.Contains(t.text, "_")
	case b.plain[t.text] != "":
		return b.isForRunTime(i)
	}
	return isNumberType(t.text) || b.is(i, "if", "else", "for", "while", "do", "break", "continue", "true", "false",
		"std", "cout", "cerr", "endl", "printf", "fprintf", "puts", "fflush", "stdout", "stderr", "cudaDeviceSynchronize", "hipDeviceSynchronize")
}

// statementOf returns the tokens around i that are in the same brackets and the same statement.
func (b *body) statementOf(i int) (from, end int) {
	from, end = i, i
	for parent := b.parents[i]; from-1 > parent && (b.parents[from-1] != parent || !b.is(from-1, ";", "}")); {
		from--
	}
	for end < len(b.tokens) && b.parents[end] == b.parents[i] && !b.is(end, ";") {
		end = b.next(end)
	}
	return from, min(end, len(b.tokens))
}

// isForRunTime reports whether the value of token i cannot be part of a constant that a template is given.
func (b *body) isForRunTime(i int) bool {
	for ; i >= b.start && b.parents[i] >= 0; i = b.parents[i] {
		from, end := b.statementOf(i)
		angles := 0
		for j := from; j < i; j = b.next(j) {
			switch {
			case b.is(j, "constexpr", "const") && b.is(b.find(j, i, "="), "=") && !b.is(from, "if", "else"):
				if !b.isOnlyUsedAtRunTime(b.find(j, i, "=")-1, end) {
					return false
				}
			case b.is(j, "constexpr", "using", "typedef", "static_assert", "enum", "struct", "class", "union", "template", "decltype", "sizeof", "case"),
				b.is(j, "const") && b.parents[i] >= 0 && !b.is(b.parents[i], "("):
				return false
			case b.is(j, "<") && b.isName(j-1):
				angles++
			case b.is(j, ">"):
				angles = max(angles-1, 0)
			}
		}
		// The bound of an array is part of its type.
		if angles > 0 && b.is(b.find(i, end, ">"), ">") || b.is(b.parents[i], "[") {
			return false
		}
		if b.is(b.parents[i], "{") && b.is(b.parents[i]-1, ")", ";", "{", "}", "else", "do") && !b.isInClass(b.parents[i]) {
			return true
		}
	}
	return i >= b.start
}

// isInClass reports whether a token is in a local class, or in the initialiser of a constant.
func (b *body) isInClass(i int) bool {
	for ; i > b.start; i = b.parents[i] {
		if from, _ := b.statementOf(i); b.is(b.find(from, i, "struct", "class", "union", "constexpr"), "struct", "class", "union", "constexpr") && !b.is(from, "if", "else") {
			return true
		}
	}
	return false
}

// isOnlyUsedAtRunTime follows a constant from the end of its declaration.
func (b *body) isOnlyUsedAtRunTime(name, from int) bool {
	if !b.isName(name) || b.find(name, from, ",") < from {
		return false
	}
	for i := from; i < len(b.tokens); i++ {
		if b.tokens[i].text == b.tokens[name].text && (!b.isForRunTime(i) || b.isForDevice(i, deviceLambdas)) {
			return false
		}
	}
	return true
}

// isForDevice reports whether token i is in a lambda or a local function that device code may call.
func (b *body) isForDevice(i int, rule lambdaRule) bool {
	for open := b.parents[i]; open > b.start; open = b.parents[open] {
		if !b.is(open, "{") {
			continue
		}
		from, _ := b.statementOf(open)
		head := b.tokens[from:open].words()
		isLambda := slices.Contains(head, "]") && !b.is(from, "if", "else", "for", "while", "switch")
		if slices.Contains(head, "device") || rule == allLambdas && isLambda && !slices.Contains(b.tokens[open:b.next(open)].words(), "<<<") {
			return true
		}
	}
	return false
}

// steersHost reports whether a declaration, which is or is in outer, may decide what the host instantiates.
func (u *Unit) steersHost(outer, d *decl, seen map[*decl]bool) bool {
	if seen[d] {
		return false
	}
	seen[d] = true
	if d != outer && u.steersHost(outer, outer, seen) {
		return true
	}
	isValue := d.kind == variable || d.kind == function
	for _, later := range u.decls[outer.scope.at+1:] {
		if !slices.ContainsFunc(d.names, func(name string) bool { return strings.Contains(later.text, name) }) {
			continue
		}
		b := readBody(later)
		for i, t := range b.tokens {
			switch {
			case !slices.Contains(d.names, t.text):
			case later.has(isKernel): // Only a default argument of its template is the host's concern.
				if p := (describer{tokens: b.tokens, decl: &decl{}}); b.is(0, "template") && i < p.templateHead(1) {
					return true
				}
			case later.kind == function && later.has(onDevice) && !later.has(isConstexpr|onHost):
			case later.kind == function && !later.has(isConstexpr):
				if !isValue || !b.isForRunTime(i) {
					return true
				}
			case later.kind == nothing && !b.is(0, "static_assert"), u.steersHost(later, later, seen):
				return true
			}
		}
	}
	return false
}
