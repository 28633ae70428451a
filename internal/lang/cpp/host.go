package cpp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// HostSide fingerprints what the host makes of preprocessed CUDA or HIP: all tokens but the bodies of
// device functions, and the constants and inline functions that no host code names. Comments, layout
// and the values of __LINE__ do not count.
//
// It errs toward "changed": whatever it cannot show to be the device's alone counts.
type HostSide struct {
	tokens   []string
	branches []string // see AddHostBranches
}

// Add takes the next stretch of code, without directives, which starts at a line of its source.
func (h *HostSide) Add(code []byte, line int) {
	lexer := NewLexer(code)
	for token := lexer.Next(); token.Kind != EOF; token = lexer.Next() {
		text := string(token.Raw)
		if token.Kind == Number && text == strconv.Itoa(line+token.Line-1) {
			text = "__LINE__"
		}
		h.tokens = append(h.tokens, text)
	}
}

// stretch is a run of tokens that the host ignores: always, or unless it mentions name.
type stretch struct {
	from, to int
	name     string
}

// Sum returns the fingerprint.
func (h *HostSide) Sum() digest.Sum {
	ignored, byName := make([]bool, len(h.tokens)), map[string][]stretch{}
	for _, s := range h.stretches() {
		for i := s.from; i < s.to; i++ {
			ignored[i] = true
		}
		if s.name != "" {
			byName[s.name] = append(byName[s.name], s)
		}
	}
	var mention func(name string)
	mention = func(name string) {
		named := byName[name]
		delete(byName, name)
		for _, s := range named {
			for i := s.from; i < s.to; i++ {
				ignored[i] = false
				mention(h.tokens[i])
			}
		}
	}
	for i, token := range h.tokens {
		if !ignored[i] {
			mention(token)
		}
	}
	var hash digest.Stream
	hash.Text(strings.Join(h.branches, " "))
	for i, token := range h.tokens {
		if !ignored[i] {
			hash.Text(token)
		}
	}
	return hash.Sum()
}

// stretches goes through the tokens one statement head at a time: up to a semicolon or a brace.
func (h *HostSide) stretches() (all []stretch) {
	var opensScope []bool // for each open brace: whether it is a class's or a block's, and not a namespace's
	nested := 0
	for from := 0; from < len(h.tokens); {
		end := h.headEnd(from)
		if end == len(h.tokens) {
			break
		}
		if end > from+1 && h.tokens[from+1] == ":" && slices.Contains([]string{"public", "private", "protected"}, h.tokens[from]) {
			from += 2
		}
		head, next := h.tokens[from:end], end+1
		switch h.tokens[end] {
		case ";":
			if name := constantName(head); name != "" && nested == 0 {
				all = append(all, stretch{from, next, name})
			}
		case "}":
			if last := len(opensScope) - 1; last >= 0 {
				nested, opensScope = nested-flag(opensScope[last]), opensScope[:last]
			}
		default:
			if s, found := h.deviceFunction(from, end, nested == 0); found {
				all, next = append(all, s), s.to
				break
			}
			scope := !slices.Contains(head, "namespace") && (len(head) != 2 || head[0] != "extern")
			nested, opensScope = nested+flag(scope), append(opensScope, scope)
		}
		from = next
	}
	return all
}

// headEnd finds the next semicolon or brace outside parentheses.
func (h *HostSide) headEnd(from int) int {
	for i, depth := from, 0; i < len(h.tokens); i++ {
		switch h.tokens[i] {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "{", "}":
			if depth <= 0 {
				return i
			}
		}
	}
	return len(h.tokens)
}

// constantName returns the one name that a declaration gives to a constant whose value has no side effect, or "".
func constantName(head []string) string {
	at := slices.Index(head, "=")
	if at < 2 || slices.ContainsFunc(head[:at], func(t string) bool { return t == "(" || t == "extern" || t == ">" || t == "::" && head[at-2] == t }) ||
		slices.Contains(head, ",") || !isNameByte(head[at-1][0]) {
		return ""
	}
	if slices.Contains(head[:at], "constexpr") || slices.Contains(head[:at], "const") && !slices.Contains(head, "(") && !slices.Contains(head[:at], "*") {
		return head[at-1]
	}
	return ""
}

// deviceFunction reads the head that ends at an opening brace, and returns the part of that function which the host ignores.
func (h *HostSide) deviceFunction(from, brace int, atTop bool) (s stretch, found bool) {
	has, name := map[string]bool{}, ""
	for i := from; i < brace; i++ {
		switch token := h.tokens[i]; {
		case token == "__attribute__" && i+4 < brace:
			has["@"+h.tokens[i+3]], i = true, h.closing(i+1, "(", ")")
		case token == "(" && i > from:
			if name == "" {
				name = h.tokens[i-1]
			}
			i = h.closing(i, "(", ")")
		case token == ":" && name != "", token == "[" && name == "": // A constructor's initialisers, or a lambda.
			return s, false
		default:
			has[token] = true
		}
	}
	s = stretch{from: from, to: min(h.closing(brace, "{", "}")+1, len(h.tokens))}
	shared := has["@host"] || has["constexpr"] || has["auto"]
	switch {
	case name == "" || has["virtual"] || !has["@global"] && !has["@device"] && !has["constexpr"]:
		return s, false
	case has["@global"]:
		s.from = brace
	case shared:
		inline := has["inline"] || has["__inline__"] || has["static"] || has["template"] || has["constexpr"]
		s.name = name
		return s, atTop && inline && !has["operator"] && !has["::"] && isNameByte(name[0])
	}
	return s, true
}

// closing returns the index of the token that closes the one at open.
func (h *HostSide) closing(open int, opener, closer string) int {
	depth := 0
	for i := open; i < len(h.tokens); i++ {
		if depth += flag(h.tokens[i] == opener) - flag(h.tokens[i] == closer); depth == 0 {
			return i
		}
	}
	return len(h.tokens)
}

// AddHostBranches takes a source as it is written, and adds the conditionals that ask which side is being compiled.
// It is for a compile with no pass for the host, whose text lacks the host's branches.
func (h *HostSide) AddHostBranches(source []byte) {
	lexer, depth := NewLexer(source), 0
	var previous Token
	inCondition := false
	for token := lexer.Next(); token.Kind != EOF; previous, token = token, lexer.Next() {
		switch text := string(token.Raw); {
		case previous.StartsDirective() && (text == "if" || text == "ifdef" || text == "ifndef" || text == "elif"):
			inCondition, depth = true, depth+flag(depth > 0 && text != "elif")
		case previous.StartsDirective() && text == "endif":
			depth = max(depth-1, 0)
		case token.First:
			inCondition = false
		case inCondition && (text == "__CUDA_ARCH__" || text == "__HIP_DEVICE_COMPILE__"):
			depth = max(depth, 1)
		}
		if depth > 0 {
			h.branches = append(h.branches, string(token.Raw))
		}
	}
}
