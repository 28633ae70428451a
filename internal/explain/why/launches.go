package why

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxCallers is how far a launch is followed toward main. Two steps reach the usual switch over a kernel's versions.
const maxCallers = 3

// launchSearch looks for the launches of one kernel's entry points in the project's sources.
type launchSearch struct {
	// own returns the texts of the kernel's files that hold a string, and others those of the rest of the project.
	own, others func(needle string) []*syntax.File
	show        func(path string) string
	// exhaustive makes each step search the rest of the project, even if the kernel's files have a use.
	exhaustive bool
}

// uses returns the mentions of a function that may lead to a call. home is the text that defines it, if that is known.
func (l launchSearch) uses(name string, home *syntax.File) []syntax.Site {
	idle := func(at syntax.Site) bool {
		d := at.Enclosing()
		recursive := d != nil && slices.Contains(d.Names, name) && at.Balanced()
		return at.Declares() || recursive || at.Follows("FuncSet", "FuncGetAttr", "Occupancy")
	}
	found := slices.DeleteFunc(syntax.Mentions(l.own(name), name), idle)
	if len(found) > 0 && !l.exhaustive {
		return found
	}
	// Another file with a function of its own by that name means that one.
	others := slices.DeleteFunc(l.others(name), func(t *syntax.File) bool {
		return t != home && slices.ContainsFunc(syntax.Mentions([]*syntax.File{t}, name), func(at syntax.Site) bool {
			return at.Declares() && t.At(at.Statement().End).Is(0, "{")
		})
	})
	return append(found, slices.DeleteFunc(syntax.Mentions(others, name), idle)...)
}

// isLaunch reports whether the name at a site is launched there.
func isLaunch(s syntax.Site) bool {
	next := s.At(s.Token + 1)
	if next.Is(0, "<") && !next.Is(1, "<") {
		_, next.Token = s.Arguments(next.Token)
	}
	return next.Is(0, "<<<", "<<") || s.Tokens[s.Token].Kind == cpp.Identifier && s.Follows("Launch", "launch")
}

// mayMiss reports whether a name may have uses that the search does not find: it is too common, or a macro pastes it together.
func (l launchSearch) mayMiss(name string) bool {
	if len(l.own(name)) == maxSearched || len(l.others(name)) == maxSearched {
		return true
	}
	for _, t := range l.own("##") {
		for i, token := range t.Tokens {
			if at := t.At(i); at.Is(1, "##") && strings.HasPrefix(name, token.Text()) || at.Is(-1, "##") && strings.HasSuffix(name, token.Text()) ||
				at.Is(-1, "##") && isLaunch(at) && at.Is(1, "<", "<<", "<<<") {
				return true
			}
		}
	}
	return false
}

// trace says where a function is launched and under which conditions. dead is why it cannot run, or "".
func (l launchSearch) trace(name string) (facts []model.Evidence, dead string) {
	uses := l.uses(name, nil)
	if len(uses) == 0 && !l.mayMiss(name) {
		return nil, "kdev finds no launch of " + name + " in the project"
	}
	fact := func(at syntax.Site, verb, object string) model.Evidence {
		return model.Evidence{File: l.show(at.Path), Line: at.Line(), Text: verb + " " + object + contextOf(at)}
	}
	launches := lists.Keep(uses, isLaunch)
	if len(launches) == 0 {
		// A host that loads a binary asks for its functions by name.
		if i := slices.IndexFunc(uses, func(at syntax.Site) bool { return at.Tokens[at.Token].Kind != cpp.Identifier }); i >= 0 {
			facts = append(facts, fact(uses[i], "names", name))
		}
		return facts, ""
	}
	for _, at := range lists.First(launches, maxFacts) {
		facts = lists.AppendNew(facts, fact(at, "launches", name))
	}
	for step := 0; step < maxCallers && len(uses) > 0; step++ {
		d := uses[0].Enclosing()
		if d == nil || !isCalledByName(d) || !uses[0].Balanced() || slices.ContainsFunc(uses, func(at syntax.Site) bool { return at.Enclosing() != d }) {
			break
		}
		caller := d.Name()
		uses = l.uses(caller, d.Site.File)
		// Other projects may call into a library, but not into a program.
		if len(uses) == 0 && !l.mayMiss(caller) && (!d.IsFunction || slices.Contains(d.Uses, "static") || l.hasMain()) {
			if !l.exhaustive {
				l.exhaustive = true
				return l.trace(name)
			}
			return facts, fmt.Sprintf("%s is launched only through %s, which nothing in the project calls", name, quoted(caller))
		}
		if len(uses) == 1 && uses[0].Tokens[uses[0].Token].Kind == cpp.Identifier && uses[0].Is(1, "(", "<") {
			facts = append(facts, fact(uses[0], "calls", quoted(caller)))
		}
	}
	return facts, ""
}

// isCalledByName is false for main, members, operators, and what a macro such as TEST defines.
func isCalledByName(d *syntax.Declaration) bool {
	name := d.Name()
	return d.Class == nil && name != "main" && len(d.Names) > 0 && !d.IsOperator() && (!d.IsFunction || name != strings.ToUpper(name) && !d.IsQualified)
}

func (l launchSearch) hasMain() bool {
	return slices.ContainsFunc(syntax.Mentions(l.own("main"), "main"), syntax.Site.Declares)
}

// noteLaunches says where the changed functions are launched, and warns if none is. entries are all those of the kernel.
func (l launchSearch) noteLaunches(f *model.Explanation, changed, entries []string) {
	var dead []string
	for _, name := range lists.First(changed, maxFacts) {
		facts, reason := l.trace(name)
		f.Evidence = lists.AppendNew(f.Evidence, facts...)
		if reason != "" {
			dead = append(dead, reason)
		}
	}
	if len(dead) == 0 {
		return
	}
	fix := "launch " + list(changed)
	hasHost := l.hasMain()
	unchanged := lists.Without(entries, func(name string) bool { return slices.Contains(changed, name) })
	for _, name := range lists.First(unchanged, maxFacts*maxFacts) {
		if facts, reason := l.trace(name); reason == "" && len(facts) > 0 {
			fix, hasHost = fmt.Sprintf("%s, or make the edit in a function that is launched, such as %s at %s", fix, name, facts[0].Place()), true
			break
		}
	}
	switch {
	case !hasHost: // The project holds only kernels, so it cannot tell what runs.
	case len(dead) == len(changed):
		f.Summary, f.Fix = f.Summary+"; but "+strings.Join(dead, ", and "), fix
	default:
		for _, reason := range dead {
			f.Evidence = append(f.Evidence, model.Evidence{Text: reason})
		}
	}
}

// entryNames lists the short names of some functions, but for those that are gone and a shader's main.
func entryNames(deltas []model.Delta) (names []string) {
	for _, d := range deltas {
		if name := gpubin.ShortName(d.Function); d.Change != model.Removed && name != "main" && cpp.IsName(name) && !strings.Contains(name, "…") {
			names = lists.AppendNew(names, name)
		}
	}
	return names
}
