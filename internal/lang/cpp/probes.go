package cpp

import (
	"slices"
	"strings"
)

// Probe is a header whose existence a condition may test.
type Probe struct {
	File         int // index of the file whose #if evaluates it
	Name         string
	Angled, Next bool
	Embed        bool // by __has_embed, which may have a search path of its own
}

// Probes returns every header that __has_include, __has_include_next or __has_embed could test in a
// translation unit made of files, with these -D macros. It may return too many. Where it could be
// returning too few, complete is false. Nil files are skipped.
func Probes(files []*File, defines []string) (probes []Probe, complete bool) {
	// GNU modes predefine two plain names, which change a path such as linux/x.h.
	all := append(slices.Clone(files), Defines(defines), Defines([]string{"linux", "unix"}))
	all = slices.DeleteFunc(all, func(f *File) bool { return f == nil })
	p := prober{macros: NewMacros(&File{}, all), suspects: map[string]bool{}, complete: true}
	p.macros.filter = newWordFilter(all)
	p.expander = newExpander(p.macros.lookup)
	p.expander.suspects = p.suspects
	p.findSuspects()

	seen, listed := map[string][]Probe{}, map[Probe]bool{}
	for i, f := range files {
		if f == nil || !p.marked[f] {
			continue
		}
		for _, condition := range f.conditions {
			found, ok := seen[condition]
			if !ok && p.isSuspect(condition) {
				found = p.condition(tokenize(condition, true))
				seen[condition] = found
			}
			for _, probe := range found {
				if probe.File = i; !listed[probe] {
					listed[probe] = true
					probes = append(probes, probe)
				}
			}
		}
	}
	return probes, p.complete
}

// prober expands only what can lead to a probe, which is a tiny part of a translation unit.
type prober struct {
	macros    *Macros
	expander  *expander
	suspects  map[string]bool // words whose expansion may hold a probe
	marked    map[*File]bool  // files that may mention a suspect
	complete  bool
	exhausted bool // a term hit the expander's limit, and more of them would only cost time
}

// maxSuspects bounds the search, which reads a file's macros once for each. Toolkits have a few dozen at most.
const maxSuspects = 1000

// findSuspects starts from the operators, and adds each macro that mentions a suspect. Where ##
// could build a suspect's name, the words that it would need are suspects too.
func (p *prober) findSuspects() {
	p.marked = map[*File]bool{}
	var queue []string
	add := func(word string) {
		if !p.suspects[word] {
			p.suspects[word] = true
			queue = append(queue, word)
		}
	}
	addName := func(name string) {
		add(name)
		for _, word := range p.macros.filter.pastedFrom(name) {
			add(word)
		}
	}
	for _, operator := range probeOperators {
		addName(operator)
	}
	for i := 0; i < len(queue); i++ {
		if i == maxSuspects {
			p.complete = false
			return
		}
		word, hash := queue[i], hashOf(queue[i])
		if !p.macros.filter.has(hash) {
			continue
		}
		for _, f := range p.macros.files {
			if !f.mayMention(hash) {
				continue
			}
			p.marked[f] = true
			for _, m := range f.macros {
				if strings.Contains(m.rest(), word) && anyWord(m.rest(), func(w string) bool { return w == word }) {
					addName(m.name())
				}
			}
		}
	}
}

func (p *prober) isSuspect(text string) bool {
	return anyWord(text, func(word string) bool { return p.suspects[word] })
}

// anyWord reports whether a run of identifier bytes in text satisfies match.
func anyWord(text string, match func(string) bool) bool {
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && identByte[text[end]]; end++ {
		}
		if end > start && match(text[start:end]) {
			return true
		}
	}
	return false
}

// condition expands each term that holds a suspect by itself, so that choices do not multiply.
func (p *prober) condition(tokens []token) (found []Probe) {
	for len(tokens) > 0 {
		end := 1
		if tokens[0].kind == Identifier {
			// A name's arguments may be spelled by the macros that follow it.
			for end < len(tokens) && (tokens[end].kind == Identifier || tokens[end].text == "(") {
				if tokens[end].text == "(" {
					end += closing(tokens[end:])
				}
				end = min(end+1, len(tokens))
			}
		}
		if slices.ContainsFunc(tokens[:end], func(t token) bool { return p.suspects[t.text] }) {
			found = append(found, p.term(tokens[:end])...)
		}
		tokens = tokens[end:]
	}
	return found
}

func (p *prober) term(tokens []token) (found []Probe) {
	if p.exhausted {
		return nil
	}
	unreadable, listed := false, map[Probe]bool{}
	finished := p.expander.each(tokens, func(tokens []token) {
		for i, t := range tokens {
			if !isProbe(t.text) || endsInDefined(tokens[:i]) {
				continue
			}
			if i+1 == len(tokens) || tokens[i+1].text != "(" {
				unreadable = true
				continue
			}
			h, ok := headerOf(tokens[i+2:])
			unreadable = unreadable || !ok
			if p.restsOnCompiler(h, tokens[i+2:]) {
				p.complete = false
			}
			// Compilers differ on the blanks between tokens in angle brackets.
			for _, name := range []string{h.Name, strings.TrimSpace(h.Name), strings.ReplaceAll(h.Name, " ", "")} {
				probe := Probe{Name: name, Angled: h.Angled, Next: strings.Contains(t.text, "_next"), Embed: t.text == "__has_embed"}
				if ok && !listed[probe] {
					listed[probe] = true
					found = append(found, probe)
				}
				if !h.Angled {
					break
				}
			}
		}
	})
	p.exhausted = !finished
	// An unreadable operand beside good ones comes from a choice that the compiler would refuse.
	if !finished || unreadable && len(found) == 0 {
		p.complete = false
	}
	return found
}

// restsOnCompiler reports whether this run left in a probe's operand a name that the compiler may define.
func (p *prober) restsOnCompiler(h Header, operand []token) bool {
	for name, d := range p.expander.chosen {
		left := strings.Contains(h.Name, name) || len(operand) > 0 && strings.Contains(operand[0].text, name)
		if d == nil && left && p.mayBePredefined(name) {
			return true
		}
	}
	return false
}

func (p *prober) mayBePredefined(name string) bool {
	capital := func(i int) bool { return len(name) > i && 'A' <= name[i] && name[i] <= 'Z' }
	if strings.HasPrefix(name, "__") {
		return capital(2) || strings.HasSuffix(name, "__") || strings.HasPrefix(name, "__cp")
	}
	return name[0] == '_' && capital(1) && len(p.macros.lookup(name)) == 1
}
