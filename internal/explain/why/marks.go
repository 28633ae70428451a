package why

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
)

// The marks are plain identifiers, so any preprocessor passes on just those that are in active
// lines, in the order in which it met them.
const (
	siteMark  = "kdev_at_" // then the file's number, "_" and the site's token
	valueMark = "kdev_is_" // then a macro's name; its value follows, up to endMark
	endMark   = "kdev_end"
)

// marked is a file with a mark at each site, and before each #if the values of the macros that its group tests.
func marked(t *syntax.File, number int) []byte {
	var out bytes.Buffer
	from := 0
	for _, token := range t.Sites {
		s := t.At(token)
		out.Write(t.Src[from:s.Offset()])
		from = s.Offset()
		if token == len(t.Tokens) {
			fmt.Fprintf(&out, "\n\n%s%d_%d\n", siteMark, number, token) // The file may end in a backslash.
			break
		}
		fmt.Fprintf(&out, " %s%d_%d ", siteMark, number, token)
		u := s.Unit()
		if u.Directive != "" {
			out.WriteByte('\n')
		}
		if u.Opens != nil && u.Opens.Previous == nil {
			for _, name := range t.Tested(t.LastOf(u.Opens)) {
				fmt.Fprintf(&out, "#ifdef %s\n%s%[1]s %[1]s %[3]s\n#endif\n", name, valueMark, endMark)
			}
		}
	}
	return out.Bytes()
}

// parseMark undoes a site's mark.
func parseMark(word string, files []*syntax.File) (syntax.Site, bool) {
	rest, isMark := strings.CutPrefix(word, siteMark)
	if !isMark {
		return syntax.Site{}, false
	}
	file, token, _ := strings.Cut(rest, "_")
	f, errFile := strconv.Atoi(file)
	t, errToken := strconv.Atoi(token)
	if errFile != nil || errToken != nil || f >= len(files) || t > len(files[f].Tokens) {
		return syntax.Site{}, false
	}
	return files[f].At(t), true
}

// ownWords reduces preprocessed text to the words that come from marked files, one to a line.
// What follows an #include without a mark is a header of the system.
func ownWords(expanded []byte, files []*syntax.File) []byte {
	var out bytes.Buffer
	own, directive := false, false
	lexer := cpp.NewLexer(expanded)
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		if token.First {
			directive = token.StartsDirective()
		}
		s, isMark := syntax.Site{}, false
		if bytes.HasPrefix(token.Raw, []byte(siteMark)) {
			s, isMark = parseMark(token.Text(), files)
		}
		if !directive && (own || isMark) {
			out.Write(bytes.ReplaceAll(token.Raw, []byte("\n"), []byte(" ")))
			out.WriteByte('\n')
		}
		if isMark {
			own = s.Token < len(s.Tokens) && !s.Unit().Includes()
		}
	}
	return out.Bytes()
}
