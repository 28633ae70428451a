package why

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// The marks are plain identifiers, so any preprocessor passes on just those that are in active
// lines, in the order in which it met them.
const (
	siteMark  = "kdev_at_" // then the file's number, "_" and the site's token
	valueMark = "kdev_is_" // then a macro's name; its value follows, up to endMark
	endMark   = "kdev_end"
)

// marked is a file with a mark at each site, and before each #if the values of the macros that its group tests.
func (t *text) marked(number int) []byte {
	var out bytes.Buffer
	from := 0
	for _, token := range t.sites {
		s := site{t, token}
		out.Write(t.src[from:s.offset()])
		from = s.offset()
		if token == len(t.tokens) {
			fmt.Fprintf(&out, "\n\n%s%d_%d\n", siteMark, number, token) // The file may end in a backslash.
			break
		}
		fmt.Fprintf(&out, " %s%d_%d ", siteMark, number, token)
		u := s.unit()
		if u.directive != "" {
			out.WriteByte('\n')
		}
		if u.opens != nil && u.opens.previous == nil {
			for _, name := range t.tested(t.lastOf(u.opens)) {
				fmt.Fprintf(&out, "#ifdef %s\n%s%[1]s %[1]s %[3]s\n#endif\n", name, valueMark, endMark)
			}
		}
	}
	return out.Bytes()
}

// lastOf returns the last branch of b's group.
func (t *text) lastOf(b *branch) *branch {
	for b.last < len(t.units) && t.units[b.last].opens != nil {
		b = t.units[b.last].opens
	}
	return b
}

// tested lists the macros in the conditions that decide whether a branch is taken.
func (t *text) tested(b *branch) (names []string) {
	for _, b := range b.group() {
		u := t.units[b.head]
		for i := u.first + 2; i < u.end; i++ {
			switch name := t.tokens[i].Text(); {
			case strings.HasPrefix(name, "__has_") || strings.HasPrefix(name, "__is_"):
				for i+1 < u.end && !t.tokens[i].Is(")") { // Its operand is no macro.
					i++
				}
			case t.tokens[i].Kind == cpp.Identifier && !slices.Contains([]string{"defined", "true", "false", "and", "or", "not"}, name):
				names = lists.AppendNew(names, name)
			}
		}
	}
	return names
}

// parseMark undoes a site's mark.
func parseMark(word string, files []*text) (site, bool) {
	rest, isMark := strings.CutPrefix(word, siteMark)
	if !isMark {
		return site{}, false
	}
	file, token, _ := strings.Cut(rest, "_")
	f, errFile := strconv.Atoi(file)
	t, errToken := strconv.Atoi(token)
	if errFile != nil || errToken != nil || f >= len(files) || t > len(files[f].tokens) {
		return site{}, false
	}
	return site{files[f], t}, true
}

// ownWords reduces preprocessed text to the words that come from marked files, one to a line.
// What follows an #include without a mark is a header of the system.
func ownWords(expanded []byte, files []*text) []byte {
	var out bytes.Buffer
	own, directive := false, false
	lexer := cpp.NewLexer(expanded)
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		if token.First {
			directive = token.StartsDirective()
		}
		s, isMark := site{}, false
		if bytes.HasPrefix(token.Raw, []byte(siteMark)) {
			s, isMark = parseMark(token.Text(), files)
		}
		if !directive && (own || isMark) {
			out.Write(bytes.ReplaceAll(token.Raw, []byte("\n"), []byte(" ")))
			out.WriteByte('\n')
		}
		if isMark {
			own = s.token < len(s.tokens) && !s.unit().includes()
		}
	}
	return out.Bytes()
}
