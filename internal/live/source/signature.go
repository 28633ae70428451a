package source

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Parameter is one of a function's.
type Parameter struct {
	Name string   `json:"name"`
	Type []string `json:"type"` // its tokens, without those that change no layout
}

// Outline is the declarations of a kernel's files.
type Outline struct {
	all  []declaration
	tree Tree
}

// NewOutline reads a tree.
func NewOutline(tree Tree) *Outline { return &Outline{outlineAll(tree), tree} }

// ParseParameters reads the words that follow an opening parenthesis. named says that each parameter ends in its name.
func ParseParameters(words []string, named bool) (list []Parameter) {
	var p Parameter
	depth := 0
	for _, word := range words {
		depth += map[string]int{"(": 1, "<": 1, "[": 1, ")": -1, ">": -1, ">>": -2, "]": -1}[word]
		switch {
		case depth < 0 || depth == 0 && word == ",":
			// In "unsigned int", the last word is no name.
			if n := len(p.Type) - 1; named && n > 0 && cpp.IsName(p.Type[n]) && !hasAny(p.Type[n:], "int", "char", "short", "long", "float", "double") {
				p.Name, p.Type = p.Type[n], p.Type[:n]
			}
			if len(p.Type) > 0 {
				list = append(list, p)
			}
			if p = (Parameter{}); depth < 0 {
				return list
			}
		case !hasAny([]string{word}, "const", "volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__"):
			p.Type = append(p.Type, strings.TrimPrefix(word, "__"))
		}
	}
	return list
}

// ParseSignature returns the parameters in a demangled name.
func ParseSignature(demangled string) []Parameter {
	words, depth := tokens([]byte(demangled)), 0
	for i, word := range slices.Backward(words) {
		if depth += map[string]int{")": 1, "(": -1}[word]; depth == 0 && word == "(" {
			return ParseParameters(words[i+1:], false)
		}
	}
	return nil
}

// makesEntry reports whether the words of a macro have the keyword of an entry point.
func makesEntry(words []string) bool { return hasAny(words, "__global__", "__kernel", "kernel") }

func (o *Outline) entries(name string) (found []declaration) {
	for _, d := range o.all {
		if d.role == entry && slices.Contains(d.names, name) {
			found = append(found, d)
		}
	}
	return found
}

// Parameters returns those of the first function with a name and a number of them, with plain
// macros and typedefs resolved. It is nil if there is none.
func (o *Outline) Parameters(name string, count int) []Parameter {
	for _, d := range o.entries(name) {
		if list := ParseParameters(d.parameterList, true); len(list) == count {
			for i := range list {
				list[i].Type = o.resolve(list[i].Type, 0)
			}
			return list
		}
	}
	return nil
}

func (o *Outline) resolve(words []string, depth int) (resolved []string) {
	const maxDepth = 4
	for _, word := range words {
		meanings := lists.Without(o.all, func(d declaration) bool { return d.role > shared || !slices.Contains(d.names, word) })
		if len(meanings) != 1 || depth == maxDepth || slices.Contains(meanings[0].words, "{") {
			resolved = append(resolved, word)
			continue
		}
		meaning := lists.Without(meanings[0].words[1:], func(w string) bool { return w == word || w == "=" || w == ";" })
		resolved = append(resolved, o.resolve(meaning, depth+1)...)
	}
	return resolved
}

// Signature fingerprints the parameters of the functions with a name: their types, and the
// definitions that those lead to. Where a macro makes the function, every type counts, and that macro's head.
func (o *Outline) Signature(name string) digest.Sum {
	var fields []string
	used := map[string]bool{}
	use := func(words []string) {
		fields = append(fields, strings.Join(words, " "))
		for _, word := range words {
			used[word], used["__"+word] = true, true
		}
	}
	entries := o.entries(name)
	for _, d := range entries {
		var types []string
		for _, p := range ParseParameters(d.parameterList, true) {
			types = append(append(types, p.Type...), ",")
		}
		use(types)
	}
	for _, d := range o.all {
		if len(entries) > 0 {
			break
		}
		if d.role == macro && makesEntry(d.words) || d.role == hostCode && d.mention(map[string]bool{name: true}) != "" {
			use(d.words[:slices.Index(append(slices.Clip(d.words), "{"), "{")])
		}
	}
	counted := make([]bool, len(o.all))
	for grew := true; grew; {
		grew = false
		for i, d := range o.all {
			isUsed := slices.ContainsFunc(d.names, func(name string) bool { return used[name] })
			if !counted[i] && d.role <= shared && isUsed && !makesEntry(d.words) {
				use(slices.Concat(d.words, d.conditions))
				counted[i], grew = true, true
			}
		}
	}
	slices.Sort(fields)
	return digest.OfFields(slices.Compact(fields)...)
}

// IsReadOnly reports whether every variable with a name is declared const, and is no pointer.
func (o *Outline) IsReadOnly(name string) (readOnly bool) {
	for _, text := range o.tree {
		words, start := tokens(text), 0
		for i, word := range words {
			if word == ";" || word == "{" || word == "}" {
				start = i + 1
			}
			// A name that follows a type is being declared.
			declared := word == name && i > start && (cpp.IsName(words[i-1]) || words[i-1] == "*" || words[i-1] == ">") && words[i-1] != "return"
			if head := words[min(start, i):i]; declared && hasAny(head, "__device__", "static", "constexpr", "__managed__") && !hasAny(head, "=") {
				if !hasAny(head, "const", "constexpr") || hasAny(head, "*") {
					return false
				}
				readOnly = true
			}
		}
	}
	return readOnly
}

// ProgramVariable returns the name of an OpenCL variable that keeps its value between launches, or "".
func (o *Outline) ProgramVariable() string {
	for _, d := range o.all {
		isVariable := d.role != macro && d.role != entry && len(d.names) > 0 && d.parameterList == nil &&
			!hasAny(d.words[:1], "typedef", "struct", "union", "enum")
		if isVariable && !hasAny(d.words, "constant", "__constant", "const", "sampler_t") {
			return d.names[0]
		}
	}
	for _, text := range o.tree {
		words := tokens(text)
		for i := 1; i+2 < len(words); i++ {
			if words[i-1] == "static" && hasAny(words[i:i+1], "global", "__global") && !hasAny(words[i:min(i+5, len(words))], "(") {
				return words[i+2]
			}
		}
	}
	return ""
}

// AsksDriver reports whether a text has a condition on a macro that an OpenCL driver may define, so
// that another compiler may take another branch.
func AsksDriver(text []byte) bool {
	words := tokens(text)
	defined := map[string]bool{}
	for i := 2; i < len(words); i++ {
		if words[i-1] == "define" {
			defined[words[i]] = true
		}
	}
	isDrivers := func(word string) bool {
		return !defined[word] && toolchain.HasPrefix(word, "_", "cl_", "CL_", "FP_FAST", "POCL", "NV_")
	}
	lexer, inCondition, afterHash := cpp.NewLexer(text), false, false
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		inCondition = inCondition && !token.First || afterHash && toolchain.HasPrefix(token.Text(), "if", "elif")
		afterHash = token.StartsDirective()
		if inCondition && isDrivers(token.Text()) {
			return true
		}
	}
	return false
}
