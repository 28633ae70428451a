package trace

import (
	"bytes"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// macroTable follows the definitions that -dD prints. Clang's -E leaves the N of
// "#pragma unroll N" as it is, but its compiler expands it, so N's value belongs in the key.
type macroTable struct {
	bodies map[string][]byte
	// changed names were defined twice. -dD does not show pop_macro, so their value is unsure.
	changed map[string]bool
	// unsure says that a pragma used something whose value the table cannot vouch for.
	unsure bool
}

func (m *macroTable) note(rest []byte, undefined bool) {
	if m.bodies == nil {
		m.bodies, m.changed = map[string][]byte{}, map[string]bool{}
	}
	end := bytes.IndexAny(rest, "( ")
	if end < 0 {
		end = len(rest)
	}
	name := string(rest[:end])
	if old, known := m.bodies[name]; known && (undefined || !bytes.Equal(old, rest)) {
		m.changed[name] = true
	}
	if !undefined {
		m.bodies[name] = rest
	}
}

// hashUse adds the definition of name, and of all that it mentions, to the hash.
func (m *macroTable) hashUse(name string, into *digest.Stream) {
	if m.bodies == nil {
		return
	}
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		name = queue[0]
		m.unsure = m.unsure || m.changed[name] || name == "__LINE__" || name == "__COUNTER__" || name == "__builtin_LINE"
		body, defined := m.bodies[name]
		if !defined {
			continue
		}
		into.Bytes(body)
		lexer := cpp.NewLexer(body)
		for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
			m.unsure = m.unsure || token.Is("##") || token.Is("%:%:")
			if text := string(token.Raw); token.Kind == cpp.Identifier && !seen[text] {
				seen[text], queue = true, append(queue, text)
			}
		}
	}
}
