package why

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// maxAssignments is how many variables a value is followed through, on its way to a launch.
const maxAssignments = 6

// noteLaunchReached says so if host code at a site is part of a launch, or gives a value that one uses.
func (l launchSearch) noteLaunchReached(f *model.Explanation, edit site) {
	sites, seen := []site{edit}, map[site]bool{}
	for range maxAssignments + 1 {
		var next []site
		for _, at := range sites {
			if launch, found := at.launchIn(); found {
				place := model.Evidence{File: l.show(launch.path), Line: launch.line(), Text: "launches with it: " + shorten(launch.spell(launch.statement().first, launch.statement().end))}
				f.Summary, f.Evidence = f.Summary+"; but it reaches the launch at "+place.Place(), append(f.Evidence, place)
				return
			}
			for _, value := range l.receivers(at) {
				if !seen[value] {
					seen[value] = true
					next = append(next, l.readersOf(value)...)
				}
			}
		}
		sites = next
	}
}

// launchIn finds a launch in a site's statement.
func (s site) launchIn() (site, bool) {
	around := s.statement()
	for i := around.first; i < around.end; i++ {
		at := site{s.text, i}
		if word := s.tokens[i].Text(); at.is(0, "<<<") || at.is(0, "<<") && at.is(1, "<") || strings.Contains(word, "Launch") && strings.Contains(word, "Kernel") {
			return at, true
		}
	}
	return s, false
}

// receivers returns the names that take the value at a site: the variable or macro that its statement sets,
// the function that returns it, or the parameter that it is passed as.
func (l launchSearch) receivers(s site) (names []site) {
	around := s.statement()
	if d := s.enclosing(); d != nil && d.function && s.after("return") {
		return slices.DeleteFunc(mentions([]*text{s.text}, d.name()), func(at site) bool { return !at.declares() })
	}
	if around.end == around.first || s.is(around.first-1-s.token, "{") && s.is(around.end-s.token, "}") {
		around.first = site{s.text, max(around.first-2, 0)}.statement().first // The site is in a braced list.
	}
	for i := s.token; i >= around.first; i-- {
		switch at := (site{s.text, i}); {
		case s.tokens[i].Kind != cpp.Identifier:
		case at.is(1, "=", "[") && i < s.token, at.declares() && (at.is(1, "(", "{", "=") || at.unit().directive != ""):
			return append(names, at)
		case at.is(1, "("):
			names = append(names, l.parameterFor(at, s.token)...)
		}
	}
	return names
}

// parameterFor returns the parameter of the project's function called at a site that takes the argument with a token in it.
func (l launchSearch) parameterFor(call site, token int) (names []site) {
	arguments, _ := call.arguments(call.token + 1)
	index := slices.IndexFunc(arguments, func(a span) bool { return a.first <= token && token < a.end })
	name := call.tokens[call.token].Text()
	for _, at := range mentions(l.own(name), name) {
		if index >= 0 && at.declares() && at.is(1, "(") {
			if parameters, _ := at.arguments(at.token + 1); index < len(parameters) && !parameters[index].empty() {
				names = append(names, site{at.text, parameters[index].end - 1})
			}
		}
	}
	return names
}

// readersOf returns the later mentions of a function's variable, or all those of any other name.
func (l launchSearch) readersOf(value site) []site {
	name, d := value.tokens[value.token].Text(), value.enclosing()
	if d == nil || !d.function || d.name() == name {
		return mentions(l.own(name), name)
	}
	return slices.DeleteFunc(mentions([]*text{value.text}, name), func(at site) bool { return at.token <= value.token || at.enclosing() != d })
}
