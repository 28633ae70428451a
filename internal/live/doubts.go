package live

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// doubt is why a function is not called current, although its code is what kdev's own build gives.
type doubt struct {
	verdict model.CodeVerdict
	reason  string
}

// checkHostSide is for code in a program or a library, whose host code gives the launch its shape.
func (j *Judge) checkHostSide(l *link, current *build) *doubt {
	const but = "its device code is current, but "
	switch {
	case !l.Module.Embedded:
	case l.base == nil:
		if edited := j.editedSince(l, current); len(edited) > 0 {
			return &doubt{model.CodeUnknown, but + j.savedAfterBuild(edited[0], l)}
		}
	case workspace.HostChanged(l.base.Host, current.Host):
		return &doubt{model.CodeStale, but + "it was built before an edit to the host side of " + current.source}
	case l.base.Doubt != "":
		return &doubt{model.CodeUnknown, but + l.base.Doubt}
	}
	return nil
}

func (j *Judge) savedAfterBuild(file string, l *link) string {
	return file + " was saved after " + j.ws.Show(l.Module.File) + " was built, so kdev cannot tell what the host side was built from"
}

// checkSpelledOut is for a function whose text the program spells out itself, as in a Python string. kdev
// compiles a copy of that text, which an edit does not reach.
func (j *Judge) checkSpelledOut(l *link, current *build, name string) *doubt {
	if !cpp.HasWord(current.spelled, name) {
		return nil
	}
	text, files := bytes.TrimSpace(current.spelled), j.index.Now()
	var held, unchanged bool
	var lost, edited string
	for _, path := range j.index.Mentioning(name) {
		then, known := j.index.At(path, source.On(l.Started))
		switch was, is := withNeighbours(then, text), withNeighbours(files[path], text); {
		case was != "" && was != is:
			lost = j.ws.Show(path)
		case is != "" && (known || isWholeString(is)):
			held = true
		case current.Sources[path] != nil:
		case slices.Equal(then, files[path]):
			unchanged = true
		default:
			edited = j.ws.Show(path)
		}
	}
	switch {
	case lost != "" && held:
		return &doubt{model.CodeUnknown, "several files held its source, and the one in " + lost + " has been edited"}
	case lost != "":
		return &doubt{model.CodeStale, "its source in " + lost + " has been edited"}
	case held:
	case edited != "":
		return &doubt{model.CodeUnknown, "the program makes its source at run time, and " + edited + " has been edited since it started"}
	case !unchanged || !slices.ContainsFunc(l.Args, lang.IsPython): // A compiled program may be older than its source.
		return &doubt{model.CodeUnknown, "its source is built into the program, where kdev cannot compare it with a file"}
	}
	return nil
}

// withNeighbours returns a text with the character on each side of it in a file, such as a string's quotes, so that
// an addition at either end shows. It is "" if the file lacks the text.
func withNeighbours(file, text []byte) string {
	before, after, found := bytes.Cut(file, text)
	if !found {
		return ""
	}
	before, after = bytes.TrimSpace(before), bytes.TrimSpace(after)
	return string(slices.Concat(before[max(len(before)-1, 0):], text, lists.First(after, 1)))
}

// isWholeString reports whether a result of withNeighbours starts and ends as a string does, in Python or C++.
func isWholeString(text string) bool {
	return strings.ContainsAny(text[:1], `"'(\`) && strings.ContainsAny(text[len(text)-1:], `"')`)
}

// checkCopies is for a program that puts an old or altered copy of a header into the text that it compiles.
// kdev takes that for the program's own text, so no edit of the header reaches its build.
func (j *Judge) checkCopies(current *build) *doubt {
	if path, name := j.index.AlteredCopy(current.spelled, current.Sources); path != "" {
		return &doubt{model.CodeUnknown, "the program compiled its own copy of " + j.ws.Show(path) + ", in which " + name + " differs"}
	}
	return nil
}
