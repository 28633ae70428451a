package why

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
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
func editedValues(e *edit, h hunk, search func(needle string) []*text) []site {
	if h.added.empty() {
		return nil
	}
	at := site{e.after, h.added.first}
	values := []site{at}
	for _, d := range at.holders() {
		if !d.function && !d.aggregate && len(d.names) > 0 {
			values = append(values, slices.DeleteFunc(mentions(search(d.names[0]), d.names[0]), site.declares)...)
		}
	}
	return values
}

// defaultOf finds the parameter whose default holds a site.
func (s site) defaultOf() (p parameter, found bool) {
	depth, first := 0, s.statement().first
	for i := s.token - 1; i > first; i-- {
		switch at := (site{s.text, i}); {
		case at.is(0, ")", "]", ">", ">>"):
			depth += len(s.tokens[i].Raw)
		case at.is(0, "(", "[", "<") && depth > 0:
			depth--
		case depth > 0:
		case at.is(0, ","):
			p.index++
		case at.is(0, "=") && p.index == 0:
			p.name = s.tokens[i-1].Text()
		case at.is(0, "(", "[", "<") && p.name == "": // The site is within an expression.
			p.index = 0
		case at.is(0, "<") && at.is(-1, "template"):
			_, end := s.arguments(i)
			p.owner, p.ofTemplate = site{s.text, end}.declaredName(), true
			return p, p.owner != ""
		case at.is(0, "("):
			p.owner = s.tokens[i-1].Text()
			return p, site{s.text, i - 1}.declares() && !decorates(p.owner) && !at.is(-1, "for", "if", "while", "constexpr")
		}
	}
	return p, false
}

// declaredName returns the name of the function or class whose declaration starts at a site, or "".
func (s site) declaredName() string {
	for at := s; at.token < len(s.tokens) && !endsStatement(s.tokens[at.token]); at.token++ {
		name := s.tokens[at.token].Text()
		if cpp.IsName(name) && !decorates(name) && (at.is(1, "(") || at.is(-1, "struct", "class", "using")) {
			return name
		} else if name == "(" {
			at.token = s.partner(at.token)
		}
	}
	return ""
}

// argument returns what the use at a site passes for a parameter. It is empty where the default holds.
func (p parameter) argument(use site) span {
	var args []span
	next := site{use.text, use.token + 1}
	if next.is(0, "<") && !next.is(1, "<") {
		args, next.token = use.arguments(next.token)
	}
	if !p.ofTemplate {
		if next.is(0, "<<<", "<<") { // Its own arguments follow those of the launch.
			for next.token < len(use.tokens) && !next.is(-1, ">>>") && (!next.is(-1, ">") || !next.is(-2, ">>")) {
				next.token++
			}
		}
		args = nil
		if next.is(0, "(") {
			args, _ = use.arguments(next.token)
		}
	}
	if p.index < len(args) {
		return args[p.index]
	}
	return span{}
}

// noteOverriddenDefault names the uses that pass their own value for a parameter whose default a hunk changed.
func noteOverriddenDefault(f *model.Explanation, e *edit, h hunk, l launchSearch) {
	for _, value := range editedValues(e, h, l.own) {
		p, found := value.defaultOf()
		if !found {
			continue
		}
		var facts []model.Evidence
		var fixes []string
		uses := slices.DeleteFunc(mentions(l.own(p.owner), p.owner), func(at site) bool {
			instantiates := p.ofTemplate && at.is(1, "<") && !at.is(-1, "struct", "class")
			return at.tokens[at.token].Kind != cpp.Identifier || at.declares() && !instantiates || !at.is(1, "<", "<<", "<<<", "(")
		})
		for _, use := range uses {
			if arg := p.argument(use); !arg.empty() {
				given := quoted(shorten(use.spell(arg.first, arg.end)))
				fact := model.Evidence{File: l.show(use.path), Line: use.line(), Text: fmt.Sprintf("passes %s for %s of %s, so the default does not count there", given, p.name, p.owner)}
				facts, fixes = append(facts, fact), append(fixes, given+" at "+fact.Place())
			}
		}
		f.Evidence = lists.AppendNew(f.Evidence, facts[:min(len(facts), maxFacts)]...)
		if len(facts) > 0 && len(facts) == len(uses) && len(l.own(p.owner)) < maxSearched && f.Verdict.HadNoEffect() {
			f.Summary += fmt.Sprintf("; it sets only the default of %s, and every use of %s overrides that", p.name, p.owner)
			f.Fix = "change " + list(fixes)
			return
		}
	}
}

// noteHostOverride warns of a value in the machine code that the host replaces before the code runs.
func noteHostOverride(f *model.Explanation, e *edit, h hunk, l launchSearch) {
	fact := func(at site, text string) model.Evidence {
		return model.Evidence{File: l.show(at.path), Line: at.line(), Text: text}
	}
	warn := func(summary, fix string, facts ...model.Evidence) {
		f.Evidence = lists.AppendNew(f.Evidence, facts...)
		if len(e.hunks) == 1 {
			f.Summary, f.Fix = f.Summary+"; but "+summary, fix
		}
	}
	for _, value := range editedValues(e, h, l.own) {
		if id, found := value.specializationID(); found {
			facts := []model.Evidence{fact(value, "is the default of specialization constant "+id+", which holds only if the host gives no value")}
			fix := "change the value that the host gives specialization constant " + id + " when it creates the pipeline, if it gives one"
			for _, name := range []string{"pSpecializationInfo", "VkSpecializationInfo", "SpecializationInfo"} {
				if hosts := mentions(l.others(name), name); len(hosts) > 0 {
					facts = append(facts, fact(hosts[0], "the host sets specialization constants here"))
					fix += "; see " + facts[1].Place()
					break
				}
			}
			warn("it sets only the default of specialization constant "+id+", which the host can override", fix, facts...)
			return
		}
		for _, d := range value.holders() {
			if d.function || !d.device || len(d.names) == 0 {
				continue
			}
			for _, use := range mentions(l.own(d.names[0]), d.names[0]) {
				if use.after("MemcpyToSymbol") {
					write := fact(use, "the host overwrites "+d.names[0]+use.context())
					warn("it sets only the first value of "+d.names[0]+", which the host overwrites", "change the value that is copied at "+write.Place(), write)
					return
				}
			}
		}
	}
}

// specializationID returns the id of the shader's specialization constant whose default is at a site.
func (s site) specializationID() (string, bool) {
	statement := s.statement()
	for i := statement.first; i < s.token; i++ {
		if at := (site{s.text, i}); at.is(0, "constant_id") && i+2 < s.token {
			return s.tokens[i+2].Text(), true
		}
	}
	// A workgroup's size is a default if the same dimension has an id.
	if s.is(-1, "=") && s.token >= 2 && strings.HasPrefix(s.tokens[s.token-2].Text(), "local_size_") {
		for _, id := range mentions([]*text{s.text}, s.tokens[s.token-2].Text()+"_id") {
			if id.token+2 < len(s.tokens) {
				return s.tokens[id.token+2].Text(), true
			}
		}
	}
	return "", false
}
