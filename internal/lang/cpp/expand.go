package cpp

import "slices"

const (
	// maxWork bounds the tokens and bytes that all expansions of one operand may handle: some
	// milliseconds, and far more than the headers of CUDA, HIP and libstdc++ need.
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

	// suspects, if set, are the only words that can lead to a probe. Other macros then stay as they
	// are wherever they cannot touch one, so that their choices do not multiply.
	suspects map[string]bool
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

// replace pushes what a macro expanded to. An empty argument at its end leaves its space to what follows.
func (in *input) replace(name string, body []token) {
	if n := len(body); n > 0 && body[n-1].kind == placemarker && body[n-1].space {
		for i := len(*in) - 1; i >= 0; i-- {
			if (*in)[i].space = true; (*in)[i].kind != endOfMacro {
				break
			}
		}
	}
	*in = append(*in, token{text: name, kind: endOfMacro})
	in.push(slices.DeleteFunc(body, func(t token) bool { return t.kind == placemarker }))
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
	var probe probeOperand
	for t, ok := e.pop(&in); ok; t, ok = e.pop(&in) {
		t.space, space = t.space || space, false
		var d *definition
		if t.kind == Identifier && !t.painted && !endsInDefined(out) && (nesting > 0 || probe.open || e.matters(t, in)) {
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
			probe.pass(t)
			continue
		}
		call := call{expander: e, definition: d, args: args, expanded: make([][]token, len(args)), nesting: nesting}
		in.replace(t.text, call.substitute(d.body))
		e.active[t.text], space = true, t.space
	}
	return out
}

// probeOperand tracks whether output is between a probe and the end of its parentheses.
type probeOperand struct {
	open  bool
	depth int
}

func (p *probeOperand) pass(t token) {
	switch {
	case isProbe(t.text):
		*p = probeOperand{open: true}
	case t.text == "(":
		p.depth++
	case t.text == ")":
		p.depth--
		p.open = p.open && p.depth > 0
	}
}

// matters reports whether name, or anything that it could take as arguments, is a suspect or may have been pasted from one.
func (e *expander) matters(name token, in input) bool {
	if e.suspects == nil || e.suspects[name.text] || name.pasted {
		return true
	}
	depth := 0
	for _, t := range slices.Backward(in) {
		switch e.work++; {
		case t.kind == endOfMacro:
		case e.suspects[t.text] || t.pasted:
			return true
		case t.text == "(":
			depth++
		case depth == 0 && t.kind != Identifier:
			return false
		case t.text == ")":
			depth--
		}
	}
	return false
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
