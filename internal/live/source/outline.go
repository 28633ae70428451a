package source

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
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

// anyName stands for that of a declaration which code uses without naming it: an operator, "using namespace" or "#pragma pack".
// All code is taken to mention it. It is worded for a message.
const anyName = "an edited declaration that has no name"

// declaration is a macro, or a declaration outside any function or class, as the host sees it.
type declaration struct {
	role  role
	names []string
	// words are its tokens, without the bodies of device functions.
	words []string
	// conditions are the tokens of the directives that it depends on.
	conditions []string
	// key is the same for two declarations just if the host takes them alike.
	key string
	// parameterList is that of a function, from after its opening parenthesis. It is nil for anything else.
	parameterList []string
}

// mention returns one of some names that the declaration uses, or "".
func (d declaration) mention(names map[string]bool) string {
	for _, word := range slices.Concat(d.words, d.conditions, []string{anyName}) {
		if names[word] {
			return word
		}
	}
	return ""
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func tokens(text []byte) []string { return lists.Map(cpp.Tokens(text), cpp.Token.Text) }

// hostView is a file without the bodies of its device functions.
type hostView struct {
	*syntax.File
	hidden []bool // for each token
}

// viewOf hides nothing of a file whose braces do not pair up, since any of it may then be the host's.
func viewOf(text []byte) hostView {
	v := hostView{File: syntax.Parse("", text)}
	v.hidden = make([]bool, len(v.Tokens))
	if !v.Balanced() {
		return v
	}
	for _, d := range v.Outline().All {
		if !d.Body.IsEmpty() && d.IsDeviceOnly() {
			body := v.TokensOf(d.Body)
			for i := body.First; i < body.End; i++ {
				u := v.UnitOf(i)
				v.hidden[i] = v.Macro(u) == "" && !u.Includes() // These outlast the body.
			}
		}
	}
	return v
}

// see returns what the host sees of some tokens: their texts, and one string that also tells where directives end.
func (v hostView) see(s syntax.Span) (words []string, key string) {
	var exact []string
	for i, word := range v.Words(s) {
		if !v.hidden[s.First+i] {
			words, exact = append(words, v.Tokens[s.First+i].Text()), append(exact, word)
		}
	}
	return words, strings.Join(exact, " ")
}

func (v hostView) declaration(r role, names []string, s syntax.Span) declaration {
	d := declaration{role: r, names: names}
	for b := v.UnitOf(s.First).Branch; b != nil; b = b.Parent {
		for _, member := range b.Group() {
			words, _ := v.see(v.Units[member.Head].Span)
			d.conditions = append(d.conditions, words...)
		}
	}
	d.words, d.key = v.see(s)
	d.key = strings.Join(d.conditions, " ") + "\n" + d.key
	return d
}

func outline(text []byte) (all []declaration) {
	v := viewOf(text)
	for _, u := range v.Units {
		afterHash := syntax.Span{First: u.First + 1, End: u.End}
		if name := v.Macro(&u); name != "" {
			all = append(all, v.declaration(macro, []string{name}, afterHash))
		} else if u.Directive == "pragma" && v.At(u.First).Is(2, "pack") {
			all = append(all, v.declaration(shared, []string{anyName}, afterHash))
		}
	}
	if !v.Balanced() {
		return append(all, v.declaration(hostCode, []string{anyName}, syntax.Span{End: len(v.Tokens)}))
	}
	for _, found := range v.Outline().All {
		if found.Class != nil || found.IsEmpty() || found.Site.Is(0, "static_assert") {
			continue
		}
		names := found.Names
		if len(names) == 0 || found.IsOperator() { // No name shows where it is used.
			names = []string{anyName}
		}
		d := v.declaration(shared, names, v.TokensOf(found.Span))
		d.role = roleOf(found, d.words)
		if found.IsFunction {
			parameters, _ := v.see(v.TokensOf(found.Parameters))
			d.parameterList = parameters[1:]
		}
		all = append(all, d)
	}
	return all
}

func roleOf(d *syntax.Declaration, words []string) role {
	head := words
	if end := slices.IndexFunc(words, func(word string) bool { return word == "{" || word == "=" || word == "(" && d.IsFunction }); end >= 0 {
		head = words[:end]
	}
	switch {
	case d.IsFunction && d.IsEntry:
		return entry
	case d.IsDeviceOnly() && (d.IsFunction || !slices.Contains(words, "{") || slices.Contains(words, "=")):
		return device
	case strings.Contains(strings.Join(words, ""), "<<<"):
		return hostCode
	case d.IsInline, d.IsClass, hasAny(head, "typedef", "using", "namespace", "struct", "enum", "extern", "__constant", "constant"), !d.IsFunction && hasAny(head, "const"):
		return shared
	}
	return hostCode
}

func outlineAll(tree Tree) (all []declaration) {
	for _, path := range tree.Paths() {
		all = append(all, outline(tree[path])...)
	}
	return all
}

// Entries lists the functions that a text defines to be launched. Those that a macro makes are missed.
func Entries(text []byte) (names []string) {
	for _, d := range syntax.Parse("", text).Outline().All {
		if d.IsFunction && d.IsEntry {
			names = append(names, d.Names...)
		}
	}
	return names
}

// MayHaveEntries is for a text in any language, which may hold a kernel as a string.
func MayHaveEntries(text []byte) bool {
	return cpp.HasWord(text, "__global__") || cpp.HasWord(text, "__kernel")
}
