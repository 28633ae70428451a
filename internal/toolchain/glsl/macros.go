package glsl

import (
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// macro is what is known of a name.
type macro struct {
	defined cpp.Truth
	body    string // "" unless it is certainly one token
}

// macros follows the definitions in one shader, in order, to tell which branches are certainly inactive.
// cpp.Macros cannot serve: it evaluates no condition, and gives every definition that a name has anywhere.
type macros struct {
	known map[string]macro
	// open says that any name may be defined from the start, as a script can add options.
	open bool
}

func (m *macros) lookup(name string) macro {
	if toolchain.HasPrefix(name, "GL_", "_", "VULKAN", "SPIRV") { // The compiler's own.
		return macro{defined: cpp.Maybe}
	}
	found, ok := m.known[name]
	if !ok && m.open {
		found.defined = cpp.Maybe
	}
	return found
}

// set notes a #define or #undef that takes effect if active.
func (m *macros) set(name string, to macro, active cpp.Truth) {
	if before := m.lookup(name); active == cpp.Maybe && before != to {
		to = macro{defined: to.defined} // Either body may hold.
		if before.defined != to.defined {
			to.defined = cpp.Maybe
		}
	}
	m.known[name] = to
}

// addOption notes a -D or -U. It reports false for one that could affect the text after it.
func (m *macros) addOption(option string) bool {
	name, body, _ := strings.Cut(option[len("-D"):], "=")
	if strings.ContainsAny(option, "\r\n\\") || strings.Contains(option, "/*") {
		return false
	}
	if end := strings.IndexFunc(name, isNotInName); end >= 0 {
		name, body = name[:end], ""
	}
	if strings.ContainsFunc(body, isNotInName) {
		body = ""
	}
	m.set(name, macro{defined: cpp.TruthOf(option[1] == 'D'), body: body}, cpp.Yes)
	return name != ""
}

func isNotInName(c rune) bool {
	return c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
}

// condition evaluates the plain kind of #if: defined, !, &&, || and comparisons of small numbers.
// Anything else makes the whole of it unknown, as a macro could hold operators.
type condition struct {
	*macros
	rest    []cpp.Token
	unknown bool
}

func (m *macros) evaluate(tokens []cpp.Token) cpp.Truth {
	c := condition{macros: m, rest: tokens}
	value := c.binary(0)
	if !c.unknown && len(c.rest) == 0 {
		return cpp.TruthOf(value != 0)
	}
	return cpp.Maybe
}

func (c *condition) next() (text string) {
	if len(c.rest) > 0 {
		text, c.rest = c.rest[0].Text(), c.rest[1:]
	}
	return text
}

func (c *condition) expect(text string) { c.unknown = c.next() != text || c.unknown }

// operate returns an operator's precedence, or 0 if it is not one of ours, and its result.
func operate(operator string, a, b int) (precedence int, result bool) {
	switch operator {
	case "||":
		return 1, a != 0 || b != 0
	case "&&":
		return 2, a != 0 && b != 0
	case "==":
		return 3, a == b
	case "!=":
		return 3, a != b
	case "<":
		return 4, a < b
	case "<=":
		return 4, a <= b
	case ">":
		return 4, a > b
	case ">=":
		return 4, a >= b
	}
	return 0, false
}

// number is a truth as C counts it.
func number(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *condition) binary(above int) int {
	value := c.operand()
	for len(c.rest) > 0 && !c.unknown {
		precedence, _ := operate(c.rest[0].Text(), 0, 0)
		if precedence <= above {
			break
		}
		operator := c.next()
		_, result := operate(operator, value, c.binary(precedence))
		value = number(result)
	}
	return value
}

func (c *condition) operand() int {
	switch text := c.next(); text {
	case "!":
		return number(c.operand() == 0)
	case "(":
		defer c.expect(")")
		return c.binary(0)
	case "defined":
		name := c.next()
		if name == "(" {
			name = c.next()
			c.expect(")")
		}
		defined := c.lookup(name).defined
		c.unknown = c.unknown || defined == cpp.Maybe
		return number(defined == cpp.Yes)
	default:
		return c.valueOf(text)
	}
}

func (c *condition) valueOf(text string) int {
	const maxAliases = 8 // ends a macro that names itself
	for range maxAliases {
		if text == "" || text == "defined" || strings.ContainsFunc(text, isNotInName) {
			break
		}
		if text[0] <= '9' {
			value, err := strconv.ParseInt(text, 10, 32)
			c.unknown = c.unknown || err != nil || text[0] == '0' && text != "0"
			return int(value)
		}
		found := c.lookup(text)
		if found.defined == cpp.No {
			return 0
		}
		text = found.body
	}
	c.unknown = true
	return 0
}
