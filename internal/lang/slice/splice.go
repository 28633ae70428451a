package slice

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// ErrReachesFurther means that an edit may change how other files are preprocessed, so that Splice cannot follow it.
var ErrReachesFurther = errors.New("the edit changes includes, or macros that other files may use")

// StubName is the file with which a Preprocessor starts.
const StubName = "stub"

// Preprocessor runs the real one, with -dD and -dI and no forced include, over some files in a folder of their own.
type Preprocessor func(files map[string]string) (string, error)

// inclusion is where one file stands in a preprocessed text.
type inclusion struct {
	file       string // in quotes
	start, end int
	isMain     bool
	// own is the file's own text: before the first include, between two, and after the last.
	own      []stretch
	includes []include
}

type stretch struct {
	place
	text string
}

// include is a directive that was followed, and all that it brought in.
type include struct {
	name, text string
}

// Splice returns what a preprocessed text would be if one of its files had another content. It preprocesses only that
// file: each header is replaced by the macros that it defined. isFile gets a file as the preprocessor names it.
func Splice(text string, isFile func(file string) bool, content []byte, preprocess Preprocessor) (string, error) {
	old, ok := findInclusion(text, isFile)
	if !ok {
		return "", ErrReachesFurther
	}
	files, err := old.stubs(text, content)
	if err != nil {
		return "", err
	}
	output, err := preprocess(files)
	if err != nil {
		return "", err
	}
	now, ok := findInclusion(output, func(file string) bool { return strings.HasSuffix(file, "/"+editedName) })
	if !ok || len(now.includes) != len(old.includes) {
		return "", ErrReachesFurther
	}
	parts := []string{text[:old.start]}
	for i, own := range now.own {
		isLast := i == len(old.includes)
		if !isLast && now.includes[i].name != old.stubOf(old.includes[i].name) || (!isLast || !old.isMain) && macrosIn(own.text) != macrosIn(old.own[i].text) {
			return "", ErrReachesFurther
		}
		// The old text stays where it can, so that Unit.Edited need not read the headers after it again.
		if sameCode(own, old.own[i]) && !isLast {
			parts = append(parts, old.own[i].text)
		} else {
			parts = append(parts, own.marker(), own.text)
		}
		if !isLast {
			parts = append(parts, old.includes[i].text)
		}
	}
	return strings.Join(append(parts, text[old.end:]), ""), nil
}

const editedName = "kdev-edited"

// stubOf names the file that stands in for a header.
func (in *inclusion) stubOf(name string) string {
	return "kdev-header" + strconv.Itoa(slices.IndexFunc(in.includes, func(other include) bool { return other.name == name }))
}

// stubs returns the files with which a Preprocessor gives the file's own text for a new content.
func (in *inclusion) stubs(text string, content []byte) (map[string]string, error) {
	files := map[string]string{StubName: macrosIn(text[:in.start]) + `#include "` + editedName + "\"\n", in.stubOf(""): ""}
	for _, included := range in.includes {
		stub, macros := in.stubOf(included.name), macrosIn(included.text)
		if _, again := files[stub]; again && macros != "" {
			return nil, ErrReachesFurther
		} else if !again {
			guard := strings.ReplaceAll(stub, "-", "_")
			files[stub] = fmt.Sprintf("#ifndef %s\n#define %[1]s\n%s#endif\n", guard, macros)
		}
	}
	content = bytes.TrimPrefix(content, []byte("\xef\xbb\xbf"))
	lines := strings.Split(string(content), "\n")
	for _, directive := range cpp.Scan(content).Includes {
		if directive.Line > len(lines) {
			return nil, ErrReachesFurther
		}
		line := strings.TrimSpace(lines[directive.Line-1])
		if !strings.HasPrefix(line, "#") || strings.HasSuffix(line, `\`) || strings.Count(line, "/*") != strings.Count(line, "*/") {
			return nil, ErrReachesFurther
		}
		lines[directive.Line-1] = `#include "` + in.stubOf(directive.Name) + `"`
	}
	files[editedName] = "#line 1 " + in.file + "\n" + strings.Join(lines, "\n") + "\n"
	return files, nil
}

// directives calls visit with each line of a preprocessed text that starts with "#", and its offsets.
func directives(text string, visit func(line string, start, end int)) {
	for at := 0; at < len(text); {
		if text[at] != '#' {
			next := strings.Index(text[at:], "\n#")
			if next < 0 {
				return
			}
			at += next + 1
		}
		line, _, _ := strings.Cut(text[at:], "\n")
		end := min(at+len(line)+1, len(text))
		visit(line, at, end)
		at = end
	}
}

func macrosIn(text string) string {
	var macros strings.Builder
	directives(text, func(line string, start, end int) {
		if strings.HasPrefix(line, "#define ") || strings.HasPrefix(line, "#undef ") {
			macros.WriteString(text[start:end])
		}
	})
	return macros.String()
}

// findInclusion fails unless the file was entered just once.
func findInclusion(text string, isFile func(file string) bool) (in inclusion, ok bool) {
	var (
		entered, depth int // depth is 1 in the file's own text, and 0 outside the file
		last           place
		lastEnd        int // of the last marker
		own            stretch
		ownStart       int
		includeStart   int
	)
	directives(text, func(line string, start, end int) {
		m, isMarker := parseMarker(line)
		switch {
		case !isMarker && depth == 1 && strings.HasPrefix(line, "#i"): // #include, #include_next or #import
			own.text = text[ownStart:start]
			in.own, in.includes = append(in.own, own), append(in.includes, include{includedName(line), text[start:end]})
			own.place, ownStart, includeStart = last, end, start
			own.line += strings.Count(text[lastEnd:end], "\n")
		case !isMarker:
		case (m.enters || depth == 0 && strings.HasPrefix(last.file, `"<`) && m.file[1] != '<') && isFile(cpp.UnquoteName(m.file)):
			entered++
			in.file, in.start, in.end, in.isMain = m.file, end, len(text), !m.enters
			depth, own.place, ownStart = 1, m.place, end
		case depth > 0 && m.enters:
			depth++
		case depth == 1 && m.leaves:
			depth, in.end = 0, start
		case depth > 1 && m.leaves:
			if depth--; depth == 1 && len(in.includes) > 0 {
				in.includes[len(in.includes)-1].text = text[includeStart:end]
				own.place, ownStart = m.place, end
			}
		}
		if isMarker {
			last, lastEnd = m.place, end
		}
	})
	if entered != 1 || ownStart > in.end {
		return in, false
	}
	own.text = text[ownStart:in.end]
	in.own = append(in.own, own)
	return in, true
}

// includedName is the name in a directive that -dI printed.
func includedName(line string) string {
	name := line[strings.IndexAny(line, `<"`)+1:]
	return name[:max(strings.IndexAny(name, `>"`), 0)]
}

// sameCode reports whether two stretches have the same tokens on the same lines, and the same pragmas.
func sameCode(a, b stretch) bool {
	ra, rb := newReader(a.text, a.place), newReader(b.text, b.place)
	for ; ; ra.advance() {
		if !slices.EqualFunc(ra.pragmas, rb.pragmas, func(p, q pragma) bool { return p.text == q.text }) {
			return false
		} else if ra.atEnd() || rb.atEnd() {
			return ra.atEnd() == rb.atEnd()
		} else if ra.ahead.text != rb.ahead.text || ra.aheadPlace.line != rb.aheadPlace.line {
			return false
		}
		rb.advance()
	}
}
