package why

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// parameter is one of a template or a function that has a default.
type parameter struct {
	name, owner string
	index       int
	ofTemplate  bool
}

// editedValues returns the first token of a hunk, and the uses of the macros and constants that it is in.
func editedValues(e *syntax.Edit, h syntax.Hunk, search func(needle string) []*syntax.File) []syntax.Site {
	if h.Added.IsEmpty() {
		return nil
	}
	at := e.After.At(h.Added.First)
	values := []syntax.Site{at}
	for _, d := range at.Holders() {
		if !d.IsFunction && !d.IsClass && len(d.Names) > 0 {
			values = append(values, slices.DeleteFunc(syntax.Mentions(search(d.Names[0]), d.Names[0]), syntax.Site.Declares)...)
		}
	}
	return values
}

// defaultOf finds the parameter whose default holds a site.
func defaultOf(s syntax.Site) (p parameter, found bool) {
	depth, first := 0, s.Statement().First
	for i := s.Token - 1; i > first; i-- {
		switch at := s.At(i); {
		case at.Is(0, ")", "]", ">", ">>"):
			depth += len(s.Tokens[i].Raw)
		case at.Is(0, "(", "[", "<") && depth > 0:
			depth--
		case depth > 0:
		case at.Is(0, ","):
			p.index++
		case at.Is(0, "=") && p.index == 0:
			p.name = s.Tokens[i-1].Text()
		case at.Is(0, "(", "[", "<") && p.name == "": // The site is within an expression.
			p.index = 0
		case at.Is(0, "<") && at.Is(-1, "template"):
			_, end := s.Arguments(i)
			p.owner, p.ofTemplate = declaredName(s.At(end)), true
			return p, p.owner != ""
		case at.Is(0, "("):
			p.owner = s.Tokens[i-1].Text()
			return p, s.At(i-1).Declares() && !syntax.Decorates(p.owner) && !at.Is(-1, "for", "if", "while", "constexpr")
		}
	}
	return p, false
}

// declaredName returns the name of the function or class whose declaration starts at a site, or "".
func declaredName(s syntax.Site) string {
	for at := s; at.Token < len(s.Tokens) && !syntax.EndsStatement(s.Tokens[at.Token]); at.Token++ {
		name := s.Tokens[at.Token].Text()
		if cpp.IsName(name) && !syntax.Decorates(name) && (at.Is(1, "(") || at.Is(-1, "struct", "class", "using")) {
			return name
		} else if name == "(" {
			at.Token = s.Partner(at.Token)
		}
	}
	return ""
}

// argument returns what the use at a site passes for a parameter. It is empty where the default holds.
func (p parameter) argument(use syntax.Site) syntax.Span {
	var args []syntax.Span
	next := use.At(use.Token + 1)
	if next.Is(0, "<") && !next.Is(1, "<") {
		args, next.Token = use.Arguments(next.Token)
	}
	if !p.ofTemplate {
		if next.Is(0, "<<<", "<<") { // Its own arguments follow those of the launch.
			for next.Token < len(use.Tokens) && !next.Is(-1, ">>>") && (!next.Is(-1, ">") || !next.Is(-2, ">>")) {
				next.Token++
			}
		}
		args = nil
		if next.Is(0, "(") {
			args, _ = use.Arguments(next.Token)
		}
	}
	if p.index < len(args) {
		return args[p.index]
	}
	return syntax.Span{}
}

// noteOverriddenDefault names the uses that pass their own value for a parameter whose default a hunk changed.
func noteOverriddenDefault(f *model.Explanation, e *syntax.Edit, h syntax.Hunk, l launchSearch) {
	for _, value := range editedValues(e, h, l.own) {
		p, found := defaultOf(value)
		if !found {
			continue
		}
		var facts []model.Evidence
		var fixes []string
		uses := slices.DeleteFunc(syntax.Mentions(l.own(p.owner), p.owner), func(at syntax.Site) bool {
			instantiates := p.ofTemplate && at.Is(1, "<") && !at.Is(-1, "struct", "class")
			return at.Tokens[at.Token].Kind != cpp.Identifier || at.Declares() && !instantiates || !at.Is(1, "<", "<<", "<<<", "(")
		})
		for _, use := range uses {
			if arg := p.argument(use); !arg.IsEmpty() {
				given := quoted(shorten(use.Spell(arg.First, arg.End)))
				fact := model.Evidence{File: l.show(use.Path), Line: use.Line(), Text: fmt.Sprintf("passes %s for %s of %s, so the default does not count there", given, p.name, p.owner)}
				facts, fixes = append(facts, fact), append(fixes, given+" at "+fact.Place())
			}
		}
		f.Evidence = lists.AppendNew(f.Evidence, lists.First(facts, maxFacts)...)
		if len(facts) > 0 && len(facts) == len(uses) && len(l.own(p.owner)) < maxSearched && f.Verdict.HadNoEffect() {
			f.Summary += fmt.Sprintf("; it sets only the default of %s, and every use of %s overrides that", p.name, p.owner)
			f.Fix = "change " + list(fixes)
			return
		}
	}
}

// noteHostOverride warns of a value in the machine code that the host replaces before the code runs.
func noteHostOverride(f *model.Explanation, e *syntax.Edit, h syntax.Hunk, l launchSearch) {
	fact := func(at syntax.Site, text string) model.Evidence {
		return model.Evidence{File: l.show(at.Path), Line: at.Line(), Text: text}
	}
	warn := func(summary, fix string, facts ...model.Evidence) {
		f.Evidence = lists.AppendNew(f.Evidence, facts...)
		if len(e.Hunks) == 1 {
			f.Summary, f.Fix = f.Summary+"; but "+summary, fix
		}
	}
	for _, value := range editedValues(e, h, l.own) {
		if id, found := specializationID(value); found {
			facts := []model.Evidence{fact(value, "is the default of specialization constant "+id+", which holds only if the host gives no value")}
			fix := "change the value that the host gives specialization constant " + id + " when it creates the pipeline, if it gives one"
			for _, name := range []string{"pSpecializationInfo", "VkSpecializationInfo", "SpecializationInfo"} {
				if hosts := syntax.Mentions(l.others(name), name); len(hosts) > 0 {
					facts = append(facts, fact(hosts[0], "the host sets specialization constants here"))
					fix += "; see " + facts[1].Place()
					break
				}
			}
			warn("it sets only the default of specialization constant "+id+", which the host can override", fix, facts...)
			return
		}
		for _, d := range value.Holders() {
			if d.IsFunction || !d.OnDevice || len(d.Names) == 0 {
				continue
			}
			for _, use := range syntax.Mentions(l.own(d.Names[0]), d.Names[0]) {
				if use.Follows("MemcpyToSymbol") {
					write := fact(use, "the host overwrites "+d.Names[0]+contextOf(use))
					warn("it sets only the first value of "+d.Names[0]+", which the host overwrites", "change the value that is copied at "+write.Place(), write)
					return
				}
			}
		}
	}
}

// specializationID returns the id of the shader's specialization constant whose default is at a site.
func specializationID(s syntax.Site) (string, bool) {
	statement := s.Statement()
	for i := statement.First; i < s.Token; i++ {
		if at := s.At(i); at.Is(0, "constant_id") && i+2 < s.Token {
			return s.Tokens[i+2].Text(), true
		}
	}
	// A workgroup's size is a default if the same dimension has an id.
	if s.Is(-1, "=") && s.Token >= 2 && strings.HasPrefix(s.Tokens[s.Token-2].Text(), "local_size_") {
		for _, id := range syntax.Mentions([]*syntax.File{s.File}, s.Tokens[s.Token-2].Text()+"_id") {
			if id.Token+2 < len(s.Tokens) {
				return s.Tokens[id.Token+2].Text(), true
			}
		}
	}
	return "", false
}
