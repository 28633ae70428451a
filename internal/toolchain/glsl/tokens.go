package glsl

import (
	"bytes"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// Marks between the tokens of a hash. Their values are part of stored keys.
const (
	fileEnds   = -1
	lineEnds   = -3 // only where that has a meaning, as after a directive
	fileStarts = -4
)

// hashForm covers what C takes for white space, and the shading languages may not.
func (r *reader) hashForm(text []byte) error {
	continues := false
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		if trimmed := bytes.TrimRight(line, " \t"); bytes.HasSuffix(trimmed, []byte(`\`)) {
			continues = true
			if len(trimmed) < len(line) {
				return errUnclear
			}
		}
	}
	for _, has := range []bool{continues, bytes.HasPrefix(text, []byte("\xef\xbb\xbf")), bytes.ContainsAny(text, "\f\v\x00")} {
		r.tokens.Int(number(has))
	}
	return nil
}

// isAmbiguous reports whether C and the shading languages could disagree on where a comment starts or ends.
func isAmbiguous(token cpp.Token, line []cpp.Token) bool {
	raw := token.Raw
	switch token.Kind {
	case cpp.Comment:
		if raw[1] == '*' {
			return len(raw) < 4 || !bytes.HasSuffix(raw, []byte("*/"))
		}
		// Whether a backslash continues a comment depends on #version.
		return bytes.ContainsAny(raw, "\r\n") || !token.SpaceBefore && len(line) > 2 && line[1].Is("include") && line[2].Is("<")
	case cpp.String, cpp.Other:
		plain := token.Kind == cpp.String && raw[0] == '"' && !bytes.Contains(raw, []byte(`\"`))
		return !plain && (bytes.Contains(raw, []byte("/*")) || bytes.ContainsAny(raw, "\r\n") || bytes.Contains(raw, []byte("//")))
	default:
		return false
	}
}

// hash adds a logical line that may be active.
func (r *reader) hash(line []cpp.Token) {
	directive := line[0].Is("#")
	for i, token := range line {
		r.tokens.Bytes(token.Raw)
		r.layout.Int(token.Line<<1 | number(token.SpaceBefore))
		// Space matters in F (x), and within ^^ and 1.#INF, which are not tokens in C.
		if i > 0 && (directive || token.Is("#") || line[i-1].Is("#") || line[i-1].Is("^")) {
			r.tokens.Int(number(token.SpaceBefore))
		}
		r.usesLayout = r.usesLayout || i > 0 && token.Is("#")
		if token.Kind == cpp.Identifier && token.Raw[0] == '_' {
			r.noteBuiltin(token.Text())
		}
	}
	if directive || line[len(line)-1].Kind == cpp.Other {
		r.tokens.Int(lineEnds)
	}
}

// noteBuiltin also covers a name that ## may complete.
func (r *reader) noteBuiltin(name string) {
	r.usesLayout = r.usesLayout || strings.HasPrefix("__LINE__", name)
	r.usesNames = r.usesNames || strings.HasPrefix("__FILE__", name)
}

// hashInactive covers the tokens that can be errors even where they are skipped.
func (r *reader) hashInactive(line []cpp.Token) {
	for _, token := range line {
		if token.Kind == cpp.Other || token.Kind == cpp.String && bytes.ContainsAny(token.Raw, `\'`) || len(token.Raw) > maxToken ||
			token.Kind == cpp.Number && !isPlainNumber(string(token.Raw)) || bytes.IndexByte(token.Raw, '\\') >= 0 {
			r.tokens.Bytes(token.Raw)
		}
	}
}

// maxToken is below the length at which the compilers refuse a token.
const maxToken = 512

// isPlainNumber reports whether text is certainly valid: a short integer, or a float without exponent.
func isPlainNumber(text string) bool {
	const digits = "0123456789"
	if whole, fraction, isFloat := strings.Cut(strings.TrimSuffix(text, "f"), "."); isFloat {
		return strings.Trim(whole+fraction, digits) == ""
	}
	text = strings.TrimSuffix(text, "u")
	if hex, isHex := strings.CutPrefix(text, "0x"); isHex {
		return hex != "" && len(hex) <= 8 && strings.Trim(hex, digits+"abcdefABCDEF") == ""
	}
	return len(text) <= 9 && strings.Trim(text, digits) == "" && (text == "0" || text[0] != '0')
}
