package syntax

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// HostSide fingerprints what the host makes of preprocessed CUDA or HIP: all tokens but the bodies of
// device functions, and the constants and inline functions that no host code names. Comments, layout
// and the values of __LINE__ do not count.
//
// It errs toward "changed": whatever it cannot show to be the device's alone counts.
type HostSide struct {
	words    []string
	branches []string // see AddHostBranches
}

// Add takes the next stretch of code, without directives, which starts at a line of its source.
func (h *HostSide) Add(code []byte, line int) {
	lexer := cpp.NewLexer(code)
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		text := string(token.Raw)
		if token.Kind == cpp.Number && text == strconv.Itoa(line+token.Line-1) {
			text = "__LINE__"
		}
		h.words = append(h.words, text)
	}
}

// AddHostBranches takes a source as it is written, and adds the conditionals that ask which side is being compiled.
// It is for a compile with no pass for the host, whose text lacks the host's branches.
func (h *HostSide) AddHostBranches(source []byte) {
	sideMacros := []string{"__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__"}
	if !slices.ContainsFunc(sideMacros, func(name string) bool { return bytes.Contains(source, []byte(name)) }) {
		return
	}
	t := Parse("", source)
	for i := 0; i < len(t.Units); i++ {
		if b := t.Units[i].Opens; b != nil && slices.ContainsFunc(t.Tested(b), func(name string) bool { return slices.Contains(sideMacros, name) }) {
			end := t.LastOf(b).Last
			h.branches, i = append(h.branches, t.Words(t.TokensOfUnits(i, end))...), end
		}
	}
}

// Sum returns the fingerprint.
func (h *HostSide) Sum() digest.Sum {
	ignored, unlessNamed := make([]bool, len(h.words)), map[string][]Span{}
	for _, d := range declarationsIn(h.words, nil) {
		part, name := h.ignorable(d)
		for i := part.First; i < part.End; i++ {
			ignored[i] = true
		}
		if name != "" {
			unlessNamed[name] = append(unlessNamed[name], part)
		}
	}
	var mention func(name string)
	mention = func(name string) {
		named := unlessNamed[name]
		delete(unlessNamed, name)
		for _, part := range named {
			for i := part.First; i < part.End; i++ {
				ignored[i] = false
				mention(h.words[i])
			}
		}
	}
	for i, word := range h.words {
		if !ignored[i] {
			mention(word)
		}
	}
	var hash digest.Stream
	hash.Text(strings.Join(h.branches, " "))
	for i, word := range h.words {
		if !ignored[i] {
			hash.Text(word)
		}
	}
	return hash.Sum()
}

// ignorable returns the part of a declaration that the host ignores: always, or unless it mentions a name.
func (h *HostSide) ignorable(d *Declaration) (part Span, unlessNamed string) {
	switch {
	case d.Class == nil && isPlainConstant(d, h.words[d.First:d.End]):
		return d.Span, d.Names[0]
	case d.Body.IsEmpty() || d.IsVirtual || !d.OnDevice && !d.IsConstexpr:
	case d.IsEntry: // The host has a stub with its head.
		return d.Body, ""
	case d.IsDeviceOnly() && !d.DeducesType:
		return d.Span, ""
	case d.Class == nil && d.IsInline && !d.IsOperator() && !d.IsQualified:
		return d.Span, d.Names[0]
	}
	return Span{}, ""
}

// isPlainConstant reports whether a declaration gives one name to a constant whose value has no side effect.
func isPlainConstant(d *Declaration, words []string) bool {
	equals := slices.Index(words, "=")
	if d.IsFunction || len(d.Names) != 1 || equals < 2 || words[equals-1] != d.Names[0] || words[equals-2] == "::" || slices.Contains(words, ",") || slices.Contains(words, "{") {
		return false
	}
	has := func(word string) bool { return slices.Contains(words[:equals], word) }
	return !has("(") && !has("extern") && !has(">") && (d.IsConstexpr || has("const") && !has("*") && !slices.Contains(words, "("))
}
