package why

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// maxAssignments is how many variables a value is followed through, on its way to a launch.
const maxAssignments = 6

// noteLaunchReached says so if host code at a site is part of a launch, or gives a value that one uses.
func (l launchSearch) noteLaunchReached(f *model.Explanation, edit syntax.Site) {
	sites, seen := []syntax.Site{edit}, map[syntax.Site]bool{}
	for range maxAssignments + 1 {
		var next []syntax.Site
		for _, at := range sites {
			if launch, found := launchIn(at); found {
				place := model.Evidence{File: l.show(launch.Path), Line: launch.Line(), Text: "launches with it: " + shorten(launch.Spell(launch.Statement().First, launch.Statement().End))}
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
func launchIn(s syntax.Site) (syntax.Site, bool) {
	around := s.Statement()
	for i := around.First; i < around.End; i++ {
		at := s.At(i)
		if word := s.Tokens[i].Text(); at.Is(0, "<<<") || at.Is(0, "<<") && at.Is(1, "<") || strings.Contains(word, "Launch") && strings.Contains(word, "Kernel") {
			return at, true
		}
	}
	return s, false
}

// receivers returns the names that take the value at a site: the variable or macro that its statement sets,
// the function that returns it, or the parameter that it is passed as.
func (l launchSearch) receivers(s syntax.Site) (names []syntax.Site) {
	around := s.Statement()
	if d := s.Enclosing(); d != nil && d.IsFunction && s.Follows("return") {
		return slices.DeleteFunc(syntax.Mentions([]*syntax.File{s.File}, d.Name()), func(at syntax.Site) bool { return !at.Declares() })
	}
	if around.End == around.First || s.Is(around.First-1-s.Token, "{") && s.Is(around.End-s.Token, "}") {
		around.First = s.At(max(around.First-2, 0)).Statement().First // The site is in a braced list.
	}
	for i := s.Token; i >= around.First; i-- {
		switch at := s.At(i); {
		case s.Tokens[i].Kind != cpp.Identifier:
		case at.Is(1, "=", "[") && i < s.Token, at.Declares() && (at.Is(1, "(", "{", "=") || at.Unit().Directive != ""):
			return append(names, at)
		case at.Is(1, "("):
			names = append(names, l.parameterFor(at, s.Token)...)
		}
	}
	return names
}

// parameterFor returns the parameter of the project's function called at a site that takes the argument with a token in it.
func (l launchSearch) parameterFor(call syntax.Site, token int) (names []syntax.Site) {
	arguments, _ := call.Arguments(call.Token + 1)
	index := slices.IndexFunc(arguments, func(a syntax.Span) bool { return a.First <= token && token < a.End })
	name := call.Tokens[call.Token].Text()
	for _, at := range syntax.Mentions(l.own(name), name) {
		if index >= 0 && at.Declares() && at.Is(1, "(") {
			if parameters, _ := at.Arguments(at.Token + 1); index < len(parameters) && !parameters[index].IsEmpty() {
				names = append(names, at.At(parameters[index].End-1))
			}
		}
	}
	return names
}

// readersOf returns the later mentions of a function's variable, or all those of any other name.
func (l launchSearch) readersOf(value syntax.Site) []syntax.Site {
	name, d := value.Tokens[value.Token].Text(), value.Enclosing()
	if d == nil || !d.IsFunction || d.Name() == name {
		return syntax.Mentions(l.own(name), name)
	}
	return slices.DeleteFunc(syntax.Mentions([]*syntax.File{value.File}, name), func(at syntax.Site) bool { return at.Token <= value.Token || at.Enclosing() != d })
}
