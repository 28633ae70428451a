package source

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// role is what a declaration is to the host.
type role int

const (
	macro    role = iota
	shared        // a type, a constant or an inline function: it matters to whoever names it
	hostCode      // a function or a variable that the host's compiler emits
	device        // a function or a variable that only the device has
	entry         // a function that can be launched
)

// declaration is a macro, or a declaration outside any function or class.
type declaration struct {
	role  role
	names []string
	// words are its tokens, without the bodies of device functions.
	words []string
	// conditions are the tokens of the directives that it depends on.
	conditions []string
}

func (d declaration) key() string {
	return strings.Join(d.conditions, " ") + "\n" + strings.Join(d.words, " ")
}

func (d declaration) mention(names map[string]bool) string {
	for _, word := range slices.Concat(d.words, d.conditions) {
		if names[word] {
			return word
		}
	}
	return ""
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func isEntry(head []string) bool { return hasAny(head, "__global__", "__kernel", "kernel") }

// outliner splits one file into declarations.
type outliner struct {
	all        []declaration
	conditions [][]string
	deviceOnly []string // macros that stand for __device__

	words  []string // of the declaration being read
	braces []bool   // for each open brace in it: whether it opens a class
	head   int      // where the member being read starts in words
	parens int
	skip   int // open braces of a device function's body
	isBody bool
}

func outline(text []byte) []declaration {
	var o outliner
	lexer := cpp.NewLexer(text)
	for token := lexer.Next(); token.Kind != cpp.EOF; {
		if !token.StartsDirective() {
			o.add(token.Text())
			token = lexer.Next()
			continue
		}
		var line []string
		for token = lexer.Next(); token.Kind != cpp.EOF && !token.First; token = lexer.Next() {
			line = append(line, token.Text())
		}
		o.directive(line)
	}
	if o.skip > 0 || len(o.braces) > 0 { // Branches of an #if left the braces unbalanced, so all of it may be the host's.
		return append(o.all, declaration{role: hostCode, words: tokens(text)})
	}
	o.finish()
	return o.all
}

func tokens(text []byte) []string { return lists.Map(cpp.Tokens(text), cpp.Token.Text) }

func (o *outliner) directive(line []string) {
	last := len(o.conditions) - 1
	switch {
	case len(line) == 0:
		return
	case len(line) > 1 && (line[0] == "define" || line[0] == "undef"):
		o.all = append(o.all, declaration{role: macro, names: line[1:2], words: line, conditions: slices.Concat(o.conditions...)})
		if hasAny(line, "__device__") && !hasAny(line, "__host__") {
			o.deviceOnly = append(o.deviceOnly, line[1])
		}
	case strings.HasPrefix(line[0], "if"):
		o.conditions = append(o.conditions, line)
	case strings.HasPrefix(line[0], "el") && last >= 0:
		o.conditions[last] = slices.Concat(o.conditions[last], line)
	case line[0] == "endif" && last >= 0:
		o.conditions = o.conditions[:last]
	case line[0] == "pragma" && hasAny(line, "pack"): // It changes the layout of all that follows.
		o.all = append(o.all, declaration{role: shared, names: []string{"struct"}, words: line})
	}
	if len(o.words) > 0 && o.skip == 0 {
		o.words = append(o.words, "#"+strings.Join(line, " "))
		o.words = append(o.words, slices.DeleteFunc(slices.Clone(line[1:]), func(word string) bool { return !cpp.IsName(word) })...)
	}
}

func (o *outliner) isDevice(head []string) bool {
	return (hasAny(head, "__device__", "__constant__", "__shared__") || hasAny(head, o.deviceOnly...)) && !hasAny(head, "__host__", "constexpr")
}

func (o *outliner) add(word string) {
	if o.skip > 0 {
		if o.skip += map[string]int{"{": 1, "}": -1}[word]; o.skip == 0 {
			o.head = len(o.words)
			if len(o.braces) == 0 {
				o.finish()
			}
		}
		return
	}
	switch word {
	case "(":
		o.parens++
	case ")":
		o.parens--
	case "{":
		o.open()
		return
	case "}":
		if len(o.braces) == 0 { // of a namespace
			o.finish()
			return
		}
		o.braces = o.braces[:len(o.braces)-1]
	}
	o.words = append(o.words, word)
	if word == ";" || word == "}" {
		o.head = len(o.words)
		if len(o.braces) == 0 && o.parens <= 0 && (word == ";" || o.isBody) {
			o.finish()
		}
	}
}

func (o *outliner) open() {
	head := withoutTemplateHead(o.words[o.head:])
	outside := o.parens <= 0 && !slices.Contains(o.braces, false)
	name := parameterList(head)
	isFunction := outside && name >= 0 && (!slices.Contains(head[:name], "=") || slices.Contains(head, "operator"))
	switch {
	case len(o.braces) == 0 && (slices.Contains(head, "namespace") || len(head) == 2 && head[0] == "extern"):
		o.words, o.head = nil, 0
	case isFunction && (isEntry(head[:name]) || o.isDevice(head[:name])):
		o.skip = 1
	default:
		o.isBody = o.isBody || isFunction && len(o.braces) == 0
		o.braces, o.words = append(o.braces, outside && !isFunction && hasAny(head, "struct", "class", "union")), append(o.words, "{")
		o.head = len(o.words)
	}
}

func withoutTemplateHead(words []string) []string {
	if len(words) < 2 || words[0] != "template" || words[1] != "<" {
		return words
	}
	depth := 0
	for i, word := range words[1:] {
		if depth += map[string]int{"<": 1, ">": -1, ">>": -2}[word]; depth <= 0 {
			return words[i+2:]
		}
	}
	return words
}

// parameterList returns the index of the first parenthesis that is no attribute's, or -1.
func parameterList(words []string) int {
	depth := 0
	for i, word := range words {
		if word == "{" {
			break
		}
		isAttribute := i > 0 && (strings.HasPrefix(words[i-1], "__") && strings.HasSuffix(words[i-1], "__") || hasAny(words[i-1:i], "alignas", "decltype", "__declspec"))
		if word == "(" && depth == 0 && !isAttribute {
			return i
		}
		depth += map[string]int{"(": 1, ")": -1}[word]
	}
	return -1
}

func (o *outliner) finish() {
	d := declaration{words: o.words, conditions: slices.Concat(o.conditions...)}
	o.words, o.head, o.parens, o.isBody = nil, 0, 0, false
	words := withoutTemplateHead(d.words)
	if len(words) == 0 || words[0] == ";" || words[0] == "static_assert" {
		return
	}
	head, list := words, parameterList(words)
	if end := slices.IndexFunc(words, func(word string) bool { return word == "{" || word == "=" }); end >= 0 {
		head = words[:end]
	}
	if list > 0 && list < len(head) {
		head, d.names = words[:list], words[list-1:list]
	} else {
		d.names = declaredNames(words)
	}
	switch {
	case list > 0 && isEntry(head):
		d.role = entry
	case o.isDevice(head):
		d.role = device
	case hasAny(d.words, "<<<") || strings.Contains(strings.Join(d.words, ""), "<<<"):
		d.role = hostCode
	case len(words) < len(d.words) || hasAny(head, "typedef", "using", "struct", "class", "union", "enum", "inline", "__forceinline__",
		"__inline__", "constexpr", "static", "extern", "__constant", "constant") || list < 0 && hasAny(head, "const"):
		d.role = shared
	default:
		d.role = hostCode
	}
	o.all = append(o.all, d)
}

// declaredNames returns the names of a type or of variables, and enumerators.
func declaredNames(words []string) (names []string) {
	depth, assigned, isEnum := 0, false, slices.Contains(words, "enum")
	for i, word := range words[:len(words)-1] {
		depth += map[string]int{"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}[word]
		assigned = word == "=" || assigned && word != "," && word != "}"
		isTag := i > 0 && hasAny(words[i-1:i], "struct", "class", "union", "enum")
		ends := hasAny(words[i+1:i+2], "=", "[", ",", ";", "{", "}", ":", "__attribute__")
		if cpp.IsName(word) && !assigned && (depth == 0 || isEnum && depth == 1) && (ends || isTag) && !hasAny(words[i:i+1], "struct", "enum", "union") {
			names = append(names, word)
		}
	}
	return names
}

func outlineAll(tree Tree) (all []declaration) {
	for _, path := range tree.Paths() {
		all = append(all, outline(tree[path])...)
	}
	return all
}

// Entries lists the functions that a text defines to be launched. Those that a macro makes are missed.
func Entries(text []byte) (names []string) {
	for _, d := range outline(text) {
		if d.role == entry {
			names = append(names, d.names...)
		}
	}
	return names
}

// MayHaveEntries is for a text in any language, which may hold a kernel as a string.
func MayHaveEntries(text []byte) bool {
	return cpp.HasWord(text, "__global__") || cpp.HasWord(text, "__kernel")
}
