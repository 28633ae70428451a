package slice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// kind is what a declaration declares.
type kind uint8

const (
	nothing  kind = iota // no name that code could use: an assertion, a label, an explicit instantiation
	always               // what changes the meaning of the text after it: a pragma, or "using namespace"
	class                // also an enumeration
	alias                // of a type or of a namespace; also a concept
	function             // also a deduction guide
	variable
	imported // a using-declaration
	boundary // the start or the end of a namespace, or of extern "C"
)

// traits are the words and attributes of a declaration that matter here.
type traits uint16

const (
	isTemplate traits = 1 << iota // or a member of one
	isSpecialization
	isKernel
	onDevice
	onHost // it says so
	inConstantMemory
	isConstexpr
	deducesType
	isTypedef
	isFriend
	isVirtual
	isEnum
)

// An operator is named with its symbol after operatorPrefix, and a literal operator with its suffix after literalPrefix.
const (
	operatorPrefix = "operator "
	literalPrefix  = `""`
)

// decl is a declaration in a namespace or a class. Its offsets count from the start of its text.
type decl struct {
	text  string
	place place
	block *block     // that holds it
	scope scope      // the namespace that it is a member of, at its own position
	from  *namespace // that a using-declaration takes its name from
	sum   uint64     // of its tokens

	kind   kind
	traits traits
	names  []string
	// owner is the class of a member that is defined outside it.
	owner    string
	isMember bool // it stands in a class
	// body is where a function's body or initialisers start, or the members of a class. It is 0 if there are none.
	body, bodyEnd int
	// signature is the part that says which types it is for: parameters, or the arguments of a specialisation.
	signature, signatureEnd int
	// parameters are the names of its template's parameters. The first few, inherited, are its class's.
	parameters []string
	inherited  int
	// hidden holds the names of its class's members, which hide those of namespaces.
	hidden map[string]kind

	// These are filled in when first needed.
	detail *detail
	needs  []need
}

func (d *decl) has(t traits) bool { return d.traits&t != 0 }

func (d *decl) name() string {
	if len(d.names) == 0 {
		return ""
	}
	return d.names[0]
}

func (d *decl) scopedName() scopedName { return scopedName{d.scope.namespace, d.name()} }

func (d *decl) isOperator() bool { return strings.HasPrefix(d.name(), operatorPrefix) }

// isHostOnly reports whether it is a function whose body cannot matter to device code, but by what it instantiates.
func (d *decl) isHostOnly() bool {
	return d.kind == function && !d.has(isKernel|onDevice|isConstexpr|deducesType)
}

// path is a name with its qualifiers.
type path struct {
	parts    []string
	absolute bool
	// computed says that a qualifier has template arguments, as in enable_if<...>::type.
	computed bool
	// arguments is the index of the first "<" in it, or 0. end is the index after it.
	arguments, end int
}

func (p path) last() string { return p.parts[len(p.parts)-1] }

// describer reads the head of one declaration.
type describer struct {
	tokens
	*decl
	start int // the offset of the declaration's text
	last  path
}

// describe fills in what the tokens of d declare. Where it cannot tell, d has no names.
func describe(d *decl, t tokens, start int) {
	p := describer{tokens: t, decl: d, start: start}
	for i := 0; i < len(t); {
		i = p.step(i)
	}
}

// step reads what starts at token i, and returns where to go on.
func (p *describer) step(i int) int {
	done := len(p.tokens)
	if p.is(i, "requires") { // A requires-expression has braces.
		if after := max(p.attributes(i), i+1); p.is(after, "{") {
			return p.next(after)
		}
	}
	if after := p.attributes(i); after > i {
		return after
	}
	switch p.tokens[i].text {
	case "template":
		if !p.is(i+1, "<") {
			return done
		}
		return p.templateHead(i + 1)
	case "static_assert", "_Static_assert", "public", "protected", "private":
		return done
	case "using", "namespace", "concept":
		p.using(i + 1)
		return done
	case "struct", "class", "union", "enum":
		return p.classHead(i)
	case "typedef":
		p.traits |= isTypedef
	case "friend":
		p.traits |= isFriend
	case "virtual":
		p.traits |= isVirtual
	case "constexpr", "consteval":
		p.traits |= isConstexpr
	case "auto":
		p.traits |= deducesType
	case "(":
		return p.parentheses(i)
	case "=", "[", "{", ":", ",", ";":
		p.declare(variable)
		return p.skipTo(i, ",") + 1
	default:
		if p.isName(i) || p.is(i, "::", "~") {
			p.last = p.path(i)
			return p.last.end
		}
	}
	return i + 1
}

// attributes steps over one attribute, or a keyword with parentheses.
func (p *describer) attributes(i int) int {
	if p.is(i, "[") && p.is(i+1, "[") {
		return p.next(i)
	} else if !p.takesParentheses(i) || !p.is(i+1, "(") {
		return i
	}
	end := p.next(i + 1)
	for j := i + 2; j < end && strings.HasPrefix(p.tokens[i].text, "__attribute"); j++ {
		switch strings.Trim(p.tokens[j].text, "_") {
		case "global":
			p.traits |= isKernel
		case "host":
			p.traits |= onHost
		case "device", "shared", "managed":
			p.traits |= onDevice
		case "constant":
			p.traits |= onDevice | inConstantMemory
		}
	}
	if p.is(i, "decltype") && p.is(i+2, "auto") {
		p.traits |= deducesType
	}
	return end
}

func (p *describer) templateHead(open int) int {
	if p.is(open+1, ">") {
		p.traits |= isSpecialization
		return open + 2
	}
	p.traits |= isTemplate
	i := open + 1
	for i < len(p.tokens) && !p.is(i-1, ">") {
		end := p.skipTo(i, ",", ">", "=")
		if p.isName(end-1) && end-1 > i && !p.is(i, "template") {
			p.parameters = append(slices.Clip(p.parameters), p.tokens[end-1].text)
		}
		i = p.skipTo(end, ",", ">") + 1
	}
	return i
}

// skipTo is find that also steps over template arguments.
func (p *describer) skipTo(i int, words ...string) int {
	for i < len(p.tokens) && !p.is(i, words...) {
		i = max(p.next(i), p.afterArguments(i))
	}
	return min(i, len(p.tokens))
}

// afterArguments returns the index after the template arguments that open at i, or i if none do.
// Without knowing which names are templates, it takes "<" for a comparison only after a template's parameter or "value",
// or where nothing closes it.
func (p *describer) afterArguments(i int) int {
	opens := func(i int) bool {
		return p.is(i, "<") && p.isName(i-1) && !p.is(i-1, "value", "operator") && !p.is(i-1, p.parameters...)
	}
	if !opens(i) {
		return i
	}
	for j, depth := i, 0; j < len(p.tokens) && !p.is(j, ";", ")", "]", "}"); j = p.next(j) {
		if opens(j) {
			depth++
		} else if p.is(j, ">") {
			if depth--; depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

// path reads a qualified name. A destructor is called as its class is.
func (p *describer) path(i int) (name path) {
	if name.absolute = p.is(i, "::"); name.absolute {
		i++
	}
	for {
		if p.is(i, "template", "~") {
			i++
		}
		if p.is(i, "operator") {
			operator, end := p.operator(i + 1)
			name.parts, name.end = append(name.parts, operator), end
			return name
		} else if !p.isName(i) {
			name.parts, name.end = append(name.parts, ""), i
			return name
		}
		name.parts, name.end = append(name.parts, p.tokens[i].text), p.afterArguments(i+1)
		if name.end > i+1 && name.arguments == 0 {
			name.arguments = i + 1
		}
		// In "int ::f()", the scope operator starts another name.
		if !p.is(name.end, "::") || isKeyword(name.last()) {
			return name
		}
		i, name.computed = name.end+1, name.arguments > 0
	}
}

func (p *describer) operator(i int) (name string, end int) {
	if p.is(i, "new", "delete") { // Device code may call the host's placement forms.
		p.traits |= onDevice
	}
	switch {
	case p.is(i, "(") && p.is(i+2, "("):
		return operatorPrefix + "()", i + 2
	case p.is(i, literalPrefix) && p.isName(i+1):
		return literalPrefix + p.tokens[i+1].text, i + 2
	case i < len(p.tokens) && p.tokens[i].kind == cpp.String:
		return p.tokens[i].text, i + 1
	}
	name, end = operatorPrefix, p.find(i, len(p.tokens), "(", ";")
	for _, t := range p.tokens[i:end] {
		name += t.text
	}
	return name, end
}

// declare takes the name that was last read as one that the declaration introduces.
func (p *describer) declare(as kind) {
	name := p.last
	p.last = path{}
	if len(name.parts) == 0 || name.last() == "" || isKeyword(name.last()) {
		return
	}
	p.names = append(p.names, name.last())
	if p.kind != nothing {
		return
	}
	p.kind = as
	if p.has(isTypedef) && as != class {
		p.kind = alias
	}
	space, rest := p.scope.resolve(name.absolute, name.parts)
	if len(rest) < len(name.parts) {
		p.scope = space
	}
	if len(rest) > 1 {
		p.owner = rest[0]
	}
	if name.arguments > 0 {
		p.signature, p.signatureEnd = p.offset(name.arguments), p.offset(name.end)
		if p.owner == "" {
			p.traits |= isSpecialization
		}
	}
}

func (p *describer) offset(i int) int {
	if i >= len(p.tokens) {
		return len(p.text)
	}
	return p.tokens[i].at - p.start
}

// using reads what follows "using", "concept", or "namespace" in an alias.
func (p *describer) using(i int) {
	if p.is(i, "namespace", "enum") {
		p.kind = always
		return
	}
	if p.is(i, "typename") {
		i++
	}
	name := p.path(i)
	p.kind, p.names = alias, []string{name.last()}
	if len(name.parts) > 1 || name.absolute {
		p.kind = imported
		from, _ := p.scope.resolve(name.absolute, name.parts)
		p.from = from.namespace
	}
}

// className reads the name after the keyword at i. That of an unnamed class is "".
func (p *describer) className(i int) path {
	if i++; p.is(i, "class", "struct") {
		i++
	}
	for after := p.attributes(i); after > i; after = p.attributes(i) {
		i = after
	}
	return p.path(i)
}

func (p *describer) classHead(i int) int {
	enum, scoped := p.is(i, "enum"), p.is(i+1, "class", "struct")
	p.last = p.className(i)
	i = p.last.end
	if p.is(i, "final") {
		i++
	}
	if !p.is(i, "{", ":", ";") { // The class is only the type of something else. C headers introduce it so.
		if p.has(isTypedef) && len(p.last.parts) == 1 {
			p.declare(class)
		}
		return i
	}
	p.declare(class)
	p.kind = class
	open := p.skipTo(i, "{", ";")
	if !p.is(open, "{") && p.is(i, ":") && !enum { // A comparison in a base was taken for a template.
		open = p.opener(len(p.tokens) - 2)
	}
	if !p.is(open, "{") || p.tokens[open].closer == 0 {
		return len(p.tokens)
	}
	end := p.next(open) - 1
	if !enum {
		p.body, p.bodyEnd = p.offset(open)+1, p.offset(end)
		return end + 1
	}
	p.traits |= isEnum
	for j := open + 1; j < end && !scoped; j = p.find(j, end, ",") + 1 {
		p.names = append(p.names, p.tokens[j].text)
	}
	return end + 1
}

// parentheses reads a function's parameters, or steps into a declarator such as (*name) or (max).
func (p *describer) parentheses(open int) int {
	after := p.next(open)
	inner := p.path(open + 1)
	switch pointer := p.is(open+1, "*", "&") || len(inner.parts) > 1 && inner.last() == "" && p.is(inner.end, "*"); {
	case pointer:
		p.last = path{}
		for i := open + 1; i < after-1 && !p.is(i, "(", "["); i = p.next(i) {
			if p.isName(i) && !isKeyword(p.tokens[i].text) {
				p.last = path{parts: []string{p.tokens[i].text}}
			}
		}
		p.declare(variable)
		return p.skipTo(after, ",") + 1
	case inner.end == after-1 && inner.last() != "" && p.is(after, "("):
		p.last, open = inner, after
	case p.last.end != open:
		return after
	}
	if p.declare(function); p.kind != function {
		return p.skipTo(open, ",") + 1
	}
	if p.owner == "" { // A member is for whatever its class is for.
		p.signature, p.signatureEnd = cmp.Or(p.signature, p.offset(open)), p.offset(p.next(open))
	}
	p.functionTail(p.next(open))
	return len(p.tokens)
}

// functionTail reads from a function's parameters to its body.
func (p *describer) functionTail(i int) {
	for i < len(p.tokens) {
		switch {
		case p.is(i, "override", "final"):
			p.traits |= isVirtual
		case p.is(i, "->") && !p.is(i+1, "auto") && !p.is(i+3, "auto"):
			p.traits &^= deducesType
		case p.is(i, ":", "try"), p.is(i, "{") && p.next(i) >= len(p.tokens)-1:
			p.body, p.bodyEnd = p.offset(i), len(p.text)
			return
		}
		i = max(p.next(i), p.attributes(i), p.afterArguments(i))
	}
}

// isKeyword knows the keywords that can stand where a name could.
func isKeyword(word string) bool {
	switch word {
	case "void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "auto", "wchar_t", "const", "volatile",
		"static", "inline", "extern", "constexpr", "typename", "template", "typedef", "using", "namespace", "struct", "class", "union", "enum",
		"public", "protected", "private", "virtual", "friend", "mutable", "explicit", "operator", "requires", "return", "else", "case", "new",
		"throw", "do", "if", "for", "while", "this", "true", "false", "nullptr", "sizeof",
		"__restrict", "__restrict__", "__inline", "__inline__", "__extension__":
		return true
	}
	return false
}
