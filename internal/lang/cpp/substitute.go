package cpp

import (
	"slices"
	"strings"
)

// call is one use of a macro.
type call struct {
	*expander
	*definition
	args, expanded [][]token
	nesting        int
}

func isPaste(t token) bool { return t.text == "##" || t.text == "%:%:" }

// substitute puts the arguments into body, and applies # and ##.
func (c *call) substitute(body []token) (out []token) {
	space := false // left by an empty argument
	for i := 0; i < len(body) && c.work <= maxWork; {
		pasted := isPaste(body[i]) && len(out) > 0 && i+1 < len(body)
		if pasted {
			i++
		}
		first := body[i]
		tokens, n := c.operand(body[i:], pasted)
		c.work += len(tokens) + 1 + len(c.params)
		if len(tokens) == 0 {
			tokens = []token{{kind: placemarker}}
		}
		switch last := len(out) - 1; {
		case pasted && out[last].text == "," && c.variadic && first.text == c.params[len(c.params)-1]:
			// GNU: the comma goes when there are no variable arguments.
			if out = append(out, tokens...); tokens[0].kind == placemarker {
				out[last] = tokens[0]
			}
		case pasted:
			out[last] = c.paste(out[last], tokens[0])
			out = append(out, tokens[1:]...)
		default:
			out = append(out, tokens...)
			out[last+1].space = i > 0 && first.space || space
		}
		space = out[len(out)-1].kind == placemarker && out[len(out)-1].space
		i += n
	}
	return out
}

// operand returns what the start of body stands for, and how many tokens of body that takes.
func (c *call) operand(body []token, raw bool) (tokens []token, n int) {
	if !c.function {
		return body[:1], 1
	}
	if (body[0].text == "#" || body[0].text == "%:") && len(body) > 1 && body[1].kind == Identifier {
		tokens, n = c.operand(body[1:], true)
		return []token{c.stringify(tokens)}, n + 1
	}
	if body[0].text == "__VA_OPT__" && c.variadic && len(body) > 1 && body[1].text == "(" {
		end := 1 + closing(body[1:])
		if c.work += end; len(c.argument(len(c.params)-1)) > 0 {
			tokens = c.substitute(body[2:end])
		}
		return tokens, min(end+1, len(body))
	}
	switch param := slices.Index(c.params, body[0].text); {
	case param < 0:
		return body[:1], 1
	case raw || len(body) > 1 && isPaste(body[1]):
		return c.args[param], 1
	default:
		return c.argument(param), 1
	}
}

// argument returns an argument with its macros expanded.
func (c *call) argument(param int) []token {
	if c.expanded[param] == nil {
		c.expanded[param] = c.expand(c.args[param], c.nesting+1)
	}
	return c.expanded[param]
}

// closing returns the index of the parenthesis that closes tokens[0], or len(tokens).
func closing(tokens []token) int {
	depth := 0
	for i, t := range tokens {
		switch t.text {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens)
}

func (e *expander) paste(left, right token) token {
	text := left.text + right.text
	if text == "" {
		return left
	}
	e.work += len(text)
	l := Lexer{src: []byte(text)}
	kind := l.NextOrComment().Kind
	if l.pos < len(text) {
		kind = Other
	}
	return token{text: text, kind: kind, space: left.space, pasted: true}
}

func (e *expander) stringify(tokens []token) token {
	text := []byte{'"'}
	for _, t := range tokens {
		if e.work += len(t.text); e.work > maxWork || t.kind == placemarker {
			continue
		}
		if t.space && len(text) > 1 {
			text = append(text, ' ')
		}
		if t.kind == String {
			t.text = strings.ReplaceAll(strings.ReplaceAll(t.text, `\`, `\\`), `"`, `\"`)
		}
		text = append(text, t.text...)
	}
	return token{text: string(append(text, '"')), kind: String}
}
