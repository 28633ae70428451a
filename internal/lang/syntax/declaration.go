package syntax

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Declaration is a function, or any other declaration outside one. A field is only a part of its class.
// Its spans count in the words that were outlined.
type Declaration struct {
	Span
	// Names are those that it introduces: of a function, of a type and its enumerators, or of variables.
	Names []string
	// Class is the one that it is written in, or nil.
	Class *Declaration
	// Parameters and Body have their brackets, so each is empty only if there is none. Only a function has them.
	Parameters, Body Span
	// NameAt is where a function's name is.
	NameAt int
	Space

	IsFunction, IsClass     bool
	IsTemplate, IsConstexpr bool
	// IsInline says that each source which includes it has its own, so that it has no code unless that source uses it.
	IsInline    bool
	IsVirtual   bool
	DeducesType bool
	// IsQualified says that its name follows a scope, and HasMacro that a word up to its name looks like a macro, which may hide __device__.
	IsQualified, HasMacro bool

	// NewOutline fills in the rest.
	Site Site
	// BodySite is the site that follows a function's opening brace. It is zero if a macro made the function.
	BodySite Site
	Uses     []string // its identifiers
	// Lambdas are the words inside it that are for the device.
	Lambdas []Word
}

// Space is where a function runs, or a variable lives, by its qualifiers.
type Space struct {
	IsEntry, OnDevice bool
	OnHost            bool // it says so; a declaration with no qualifier is the host's too
}

// add takes in a qualifier such as __device__, or the "device" of the attribute that it expands to.
func (s *Space) add(qualifier string) {
	switch strings.Trim(qualifier, "_") {
	case "global":
		s.IsEntry, s.OnDevice = true, true
	case "device", "constant", "shared", "managed":
		s.OnDevice = true
	case "host":
		s.OnHost = true
	}
}

func (s Space) with(other Space) Space {
	return Space{s.IsEntry || other.IsEntry, s.OnDevice || other.OnDevice, s.OnHost || other.OnHost}
}

// Name is the first of Names, after that of its class.
func (d *Declaration) Name() string {
	name := "this declaration"
	if len(d.Names) > 0 {
		name = d.Names[0]
	}
	if d.Class != nil && len(d.Class.Names) > 0 {
		return d.Class.Names[0] + "::" + name
	}
	return name
}

// IsOperator reports whether it is a function that is called without its name.
func (d *Declaration) IsOperator() bool {
	return d.IsFunction && strings.HasPrefix(d.Names[0], "operator")
}

// IsDeviceOnly reports whether the host can neither run it nor compute with it.
func (d *Declaration) IsDeviceOnly() bool {
	return d.IsEntry || d.OnDevice && !d.OnHost && !d.IsConstexpr
}

// Decorates reports whether parentheses after a word are not a function's parameters.
func Decorates(word string) bool {
	switch word {
	case "alignas", "decltype", "noexcept", "requires", "static_assert", "layout", "register", "__declspec", "_Pragma":
		return true
	}
	return isQualifier(word)
}

func isQualifier(word string) bool {
	return strings.HasPrefix(word, "__") && strings.HasSuffix(word, "__")
}

func looksLikeMacro(word string) bool { return len(word) > 1 && word == strings.ToUpper(word) }

// declarationsIn outlines some code that has no directives. A class comes after its members.
// macros are those that stand for qualifiers.
func declarationsIn(words []string, macros map[string]Space) []*Declaration {
	r := reader{words: words, macros: macros}
	for ; r.next < len(words); r.next++ { // A stray closing brace is skipped.
		r.scope(nil)
	}
	return r.all
}

type reader struct {
	words  []string
	next   int
	macros map[string]Space
	all    []*Declaration
}

func (r *reader) is(i int, words ...string) bool {
	return i >= 0 && i < len(r.words) && slices.Contains(words, r.words[i])
}

func (r *reader) isName(i int) bool { return i >= 0 && i < len(r.words) && cpp.IsName(r.words[i]) }

func (r *reader) atScopeEnd() bool { return r.next == len(r.words) || r.words[r.next] == "}" }

// scope reads declarations up to a closing brace.
func (r *reader) scope(class *Declaration) {
	for !r.atScopeEnd() {
		h := head{Declaration: &Declaration{Span: Span{First: r.next}, Class: class}, last: -1}
		r.read(&h)
		h.End = r.next
		switch {
		case h.declaresNothing:
		case class != nil && !h.IsFunction && !h.IsClass:
			class.Names = append(class.Names, h.enumerators...)
		default:
			h.Names = append(h.Names, h.enumerators...)
			r.all = append(r.all, h.Declaration)
		}
	}
}

// head is the state of reading one declaration.
type head struct {
	*Declaration
	last        int    // the latest name outside brackets, or -1
	operator    string // the symbols that follow it, if it is "operator"
	enumerators []string

	// declaresNothing is for a namespace, an access label or a lone semicolon.
	declaresNothing bool
	mayOpenScope    bool // "namespace" or extern "C" was read
	// These say what the reader is after: an initialiser's "=", and the ":" of bases, of a constructor's initialisers or of a semantic.
	afterEquals, afterColon bool
}

// noteName takes the latest name for one that the declaration introduces.
func (r *reader) noteName(h *head) {
	if h.last >= 0 && !h.IsFunction && !h.afterEquals && !h.afterColon {
		h.Names = lists.AppendNew(h.Names, r.words[h.last])
	}
	h.last = -1
}

func (r *reader) read(h *head) {
	for !r.atScopeEnd() {
		at := r.next
		r.next++
		switch word := r.words[at]; {
		case word == ";":
			r.noteName(h)
			h.declaresNothing = at == h.First
			return
		case word == ":" && at == h.First+1 && r.is(h.First, "public", "protected", "private"):
			h.declaresNothing = true
			return
		case word == "(" || word == "[":
			r.brackets(h, at)
		case word == "{":
			if r.braces(h, at) {
				return
			}
		case word == "<" && r.isName(at-1) && !h.afterEquals:
			r.next = r.afterArguments(at)
		case word == "operator":
			for h.last, h.operator = at, ""; !r.atScopeEnd() && !r.is(r.next, ";", "{") && (!r.is(r.next, "(") || r.next == at+1); r.next++ {
				h.operator += r.words[r.next]
			}
		case word == "=" || word == "," || word == ":":
			r.noteName(h)
			h.afterEquals, h.afterColon = word == "=", h.afterColon || word == ":"
		case cpp.IsName(word) && !h.afterEquals:
			r.name(h, at)
		}
	}
}

// name reads a keyword, a qualifier, or a name that may turn out to be the declared one.
func (r *reader) name(h *head, at int) {
	word := r.words[at]
	switch word {
	case "typedef", "using", "enum", "const":
	case "namespace":
		h.mayOpenScope = true
	case "extern":
		h.mayOpenScope = r.is(at+2, "{")
	case "struct", "class", "union":
		h.IsClass = !r.is(at-1, "enum")
	case "template":
		h.IsTemplate, h.IsInline = true, true
	case "constexpr", "consteval":
		h.IsConstexpr, h.IsInline = true, true
	case "inline", "__inline__", "__forceinline__", "static":
		h.IsInline = true
	case "virtual", "override", "final":
		h.IsVirtual = true
	case "auto":
		h.DeducesType = true
	default:
		macro, isMacro := r.macros[word]
		switch {
		case word == "__kernel", word == "kernel" && (r.is(at+1, "void", "__attribute__") || r.is(at-1, "void") && r.isName(at+1)):
			h.IsEntry = true
		case isMacro:
			h.Space = h.with(macro)
		case isQualifier(word):
			h.add(word)
		case Decorates(word), r.is(h.First, "using") && h.mayOpenScope: // "using namespace" introduces no name.
		default:
			h.last, h.operator = at, ""
		}
		if !h.IsFunction && looksLikeMacro(word) {
			h.HasMacro = true
		}
	}
}

// afterBracket returns the index after the bracket that closes the one at open.
func (r *reader) afterBracket(open int) int {
	depth := 0
	for i := open; i < len(r.words); i++ {
		switch r.words[i] {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(r.words)
}

// maxArguments bounds the search for the end of a template's arguments, so that a text of comparisons takes linear time.
const maxArguments = 4096

// afterArguments returns the index after the template arguments that open at a "<". If nothing closes them, it is a
// comparison; but after "template", it is one of those inside that is.
func (r *reader) afterArguments(open int) int {
	depth, unclosed := 0, open+1
	for i := open; i < min(len(r.words), open+maxArguments) && !r.is(i, ";", "}"); i++ {
		switch word := r.words[i]; {
		case word == "<" && r.isName(i-1):
			depth++
		case word == "{" && !r.is(i+1, "}"): // A body, and not the value T{}.
			return unclosed
		case word == "(" || word == "[" || word == "{":
			i = r.afterBracket(i) - 1
		case word == ">" || word == ">>" || word == ">>>":
			if depth -= len(word); depth <= 0 {
				return i + 1
			} else if r.is(open-1, "template") && unclosed == open+1 {
				unclosed = i + 1
			}
		}
	}
	return unclosed
}

// brackets reads parentheses or square brackets: an attribute, a function's parameters, or a part of a declarator.
func (r *reader) brackets(h *head, open int) {
	r.next = r.afterBracket(open)
	// In "BOUNDS(256) k(", the macro was no function after all.
	followsMacro := h.IsFunction && !h.afterColon && looksLikeMacro(h.Names[0]) && h.last >= h.Parameters.End && !looksLikeMacro(r.words[h.last])
	switch {
	case r.is(open-1, "__attribute__", "__location__"):
		for _, word := range r.words[open:r.next] {
			if !h.afterEquals {
				h.add(word)
			}
		}
	case r.isName(open-1) && (Decorates(r.words[open-1]) || h.last != open-1 || r.is(open-2, "struct", "class", "union")) && h.operator == "" && r.is(open, "("):
	case r.is(open, "(") && r.is(open+1, "*", "&") && r.isName(r.next-2): // A pointer to a function or an array.
		h.last = r.next - 2
		r.noteName(h)
	case r.is(open, "(") && h.last >= 0 && !h.afterEquals && (!h.IsFunction || followsMacro):
		h.Names, h.NameAt, h.Parameters = []string{r.words[h.last] + h.operator}, h.last, Span{open, r.next}
		h.IsFunction, h.IsClass, h.IsQualified, h.afterColon = true, false, r.is(h.last-1, "::"), false
	default:
		r.noteName(h)
	}
}

// braces reads what an opening brace starts, and reports whether the declaration ends with it.
func (r *reader) braces(h *head, open int) bool {
	if h.mayOpenScope || h.IsClass && !h.afterEquals {
		var class *Declaration
		if h.declaresNothing = h.mayOpenScope; !h.mayOpenScope {
			r.noteName(h)
			class, h.afterColon = h.Declaration, false
		}
		r.scope(class)
		r.next = min(r.next+1, len(r.words))
		return h.declaresNothing
	}
	r.next = r.afterBracket(open)
	if h.IsFunction {
		if h.afterColon && r.is(r.next, "{", ",", "...") { // These initialise a member.
			return false
		}
		h.Body = Span{open, r.next}
		return true
	}
	for i := open; i < r.next && !h.afterEquals; i++ {
		if r.isName(i) && r.is(i+1, ",", "=", "}", ";", "[") {
			h.enumerators = append(h.enumerators, r.words[i])
		}
	}
	r.noteName(h)
	// Variables may follow, as after an enum. Another declaration does after HLSL's cbuffer, or a function that was not seen for one.
	return r.isName(r.next) && !r.is(r.next, "__attribute__") && !r.is(r.next+1, ";", ",", "[", "=")
}
