package cpp

import (
	"slices"
	"strings"
)

const (
	// maxWork bounds the tokens and bytes that all expansions of one operand may handle: some
	// milliseconds, and a hundred times what the headers of CUDA, HIP and libstdc++ need.
	maxWork = 1 << 20
	// maxNesting bounds macro calls within arguments, and with it the stack.
	maxNesting = 200
)

// expander expands tokens once for each way of choosing one definition per name. Only the names
// that an expansion meets are chosen, so the ways form a tree, which it walks depth first.
type expander struct {
	lookup func(name string) []string
	parsed map[string]*definition // by text
	path   []choice               // the choices of this run, in the order met
	chosen map[string]*definition
	active map[string]bool // macros being expanded
	depth  int             // how much of path this run has used
	work   int
}

type choice struct{ taken, of int }

func newExpander(lookup func(string) []string) *expander {
	return &expander{lookup: lookup, parsed: map[string]*definition{}, chosen: map[string]*definition{}, active: map[string]bool{}}
}

// each visits every expansion of tokens. It returns false if a limit stopped it.
func (e *expander) each(tokens []token, visit func([]token)) bool {
	e.path, e.work = e.path[:0], 0
	for {
		clear(e.chosen)
		clear(e.active)
		e.depth = 0
		result := e.expand(tokens, 0)
		if e.work > maxWork {
			return false
		}
		visit(result)
		for len(e.path) > 0 && e.path[len(e.path)-1].taken+1 == e.path[len(e.path)-1].of {
			e.path = e.path[:len(e.path)-1]
		}
		if len(e.path) == 0 {
			return true
		}
		e.path[len(e.path)-1].taken++
	}
}

// choose returns name's definition in this run, or nil.
func (e *expander) choose(name string) *definition {
	d, ok := e.chosen[name]
	if ok {
		return d
	}
	texts := e.lookup(name)
	text := texts[0]
	if len(texts) > 1 {
		if e.depth == len(e.path) {
			e.path = append(e.path, choice{of: len(texts)})
		}
		// Backwards, so that being undefined, which sorts first, is tried last.
		text = texts[len(texts)-1-e.path[e.depth].taken]
		e.depth++
	}
	if d, ok = e.parsed[text]; !ok {
		d = parseDefinition(text)
		e.parsed[text] = d
	}
	e.chosen[name] = d
	return d
}

// input is a stack of tokens: the next one is last.
type input []token

func (in *input) push(tokens []token) {
	for _, t := range slices.Backward(tokens) {
		*in = append(*in, t)
	}
}

// peek drops the ends of macros and returns the next token's text.
func (e *expander) peek(in *input) (text string, ok bool) {
	for ; len(*in) > 0; *in = (*in)[:len(*in)-1] {
		t := (*in)[len(*in)-1]
		if t.kind != endOfMacro {
			return t.text, true
		}
		delete(e.active, t.text)
	}
	return "", false
}

func (e *expander) pop(in *input) (t token, ok bool) {
	if _, ok = e.peek(in); !ok || e.work > maxWork {
		return t, false
	}
	t, *in = (*in)[len(*in)-1], (*in)[:len(*in)-1]
	t.painted = t.painted || t.kind == Identifier && e.active[t.text]
	e.work += 1 + len(t.text)
	return t, true
}

func (e *expander) expand(tokens []token, nesting int) (out []token) {
	if nesting > maxNesting {
		e.work = maxWork + 1
	}
	var in input
	in.push(tokens)
	space := false // left by a macro for whatever comes next
	for t, ok := e.pop(&in); ok; t, ok = e.pop(&in) {
		t.space, space = t.space || space, false
		var d *definition
		if t.kind == Identifier && !t.painted && !endsInDefined(out) {
			d = e.choose(t.text)
		}
		var args [][]token
		if d != nil && d.function {
			if next, _ := e.peek(&in); next != "(" {
				d = nil
			} else if args, ok = e.arguments(&in, d); !ok {
				return append(out, t) // the compiler would stop here
			}
		}
		if d == nil {
			out = append(out, t)
			continue
		}
		call := call{expander: e, definition: d, args: args, expanded: make([][]token, len(args)), nesting: nesting}
		body := slices.DeleteFunc(call.substitute(d.body), func(t token) bool { return t.kind == placemarker })
		in = append(in, token{text: t.text, kind: endOfMacro})
		in.push(body)
		e.active[t.text], space = true, t.space
	}
	return out
}

// endsInDefined reports whether the next name is the operand of defined, which is not expanded.
func endsInDefined(tokens []token) bool {
	n := len(tokens)
	return n > 0 && tokens[n-1].text == "defined" || n > 1 && tokens[n-1].text == "(" && tokens[n-2].text == "defined"
}

// arguments takes a call's parentheses and returns an argument for each parameter.
func (e *expander) arguments(in *input, d *definition) (args [][]token, ok bool) {
	e.pop(in)
	args = make([][]token, 1, len(d.params)+1)
	for depth := 0; ; {
		t, ok := e.pop(in)
		switch {
		case !ok:
			return nil, false
		case t.text == ")" && depth == 0:
			e.work += len(d.params)
			return append(args, make([][]token, max(len(d.params)-len(args), 0))...), true
		case t.text == "," && depth == 0 && (!d.variadic || len(args) < len(d.params)):
			args = append(args, nil)
			continue
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		}
		args[len(args)-1] = append(args[len(args)-1], t)
	}
}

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
	return token{text: text, kind: kind, space: left.space}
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
