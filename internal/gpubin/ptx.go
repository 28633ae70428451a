package gpubin

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// looksLikePTX reports whether the first thing after comments is a .version directive.
func looksLikePTX(head []byte) bool {
	lexer := ptxLexer{text: strings.TrimPrefix(string(head), "\ufeff")}
	return lexer.next().text == ".version"
}

type ptxToken struct {
	text   string
	spaced bool // white space comes before it
}

type ptxLexer struct{ text string }

func isPTXWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c == '%' || c == '.'
}

// next gives an empty token at the end.
func (l *ptxLexer) next() (token ptxToken) {
	for {
		size := len(l.text)
		if l.text = strings.TrimLeft(l.text, " \t\r\n"); strings.HasPrefix(l.text, "//") {
			l.restOfLine()
		} else if strings.HasPrefix(l.text, "/*") {
			_, l.text, _ = strings.Cut(l.text[2:], "*/")
		}
		if len(l.text) == size {
			break
		}
		token.spaced = true
	}
	end := 0
	for end < len(l.text) && isPTXWordByte(l.text[end]) {
		end++
	}
	if end == 0 && l.text != "" {
		end = 1
		if l.text[0] == '"' {
			end += strings.IndexByte(l.text[1:], '"') + 1
		}
	}
	token.text, l.text = l.text[:end], l.text[end:]
	return token
}

func (l *ptxLexer) restOfLine() (line string) {
	line, l.text, _ = strings.Cut(l.text, "\n")
	return line
}

// ptxItem is a top-level statement: a function, a variable or a directive.
type ptxItem struct {
	tokens []ptxToken
	locs   map[int][]string // the .loc directives before the token at an index
	node   *node
}

type ptxFile struct {
	items  []ptxItem
	header []string
	files  map[string]string // by number
}

var errUnfinishedPTX = errors.New("the text ends inside a statement")

func splitPTX(data []byte) (*ptxFile, error) {
	lexer := ptxLexer{text: strings.TrimPrefix(string(bytes.TrimRight(data, "\x00")), "\ufeff")}
	file := &ptxFile{files: map[string]string{}}
	var item ptxItem
	depth, initialiser := 0, false
	for token := lexer.next(); token.text != ""; token = lexer.next() {
		switch token.text {
		case ".version", ".target", ".address_size":
			value, _, _ := strings.Cut(lexer.restOfLine(), "//")
			file.header = append(file.header, token.text+" "+strings.TrimSpace(value))
			continue
		case ".file":
			number := lexer.next().text
			file.files[number] = unquoted(lexer.next().text)
			lexer.restOfLine()
			continue
		case ".loc":
			if item.locs == nil {
				item.locs = map[int][]string{}
			}
			item.locs[len(item.tokens)] = append(item.locs[len(item.tokens)], lexer.restOfLine())
			continue
		case "{":
			depth++
		case "}":
			depth--
		case "=":
			initialiser = initialiser || depth == 0
		}
		item.tokens = append(item.tokens, token)
		pragma := len(item.tokens) > 3 && item.tokens[len(item.tokens)-3].text == ".pragma" // One may precede a body.
		if depth == 0 && (token.text == ";" && !pragma || token.text == "}" && !initialiser) {
			if item.tokens[0].text != ".section" { // Sections hold only debugging data.
				file.items = append(file.items, item)
			}
			item, initialiser = ptxItem{}, false
		}
	}
	if len(item.tokens) > 0 {
		return nil, errUnfinishedPTX
	}
	return file, nil
}

func unquoted(text string) string {
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return strings.Trim(text, `"`)
}

// declaration gives the directives of an item and the name that follows them.
func (item ptxItem) declaration() (directives []string, name string) {
	depth := 0
	for _, t := range item.tokens {
		switch c := t.text[0]; {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth > 0 || c >= '0' && c <= '9':
		case c == '.':
			directives = append(directives, t.text)
		case isPTXWordByte(c):
			return directives, t.text
		}
	}
	return directives, ""
}

func parsePTX(data []byte) (*module, *ptxFile, error) {
	file, err := splitPTX(data)
	if err != nil {
		return nil, nil, err
	}
	m := &module{arch: "compute"}
	common, callable := m.add("", helperNode), m.add("", helperNode)
	for _, line := range file.header {
		common.addText(line)
		if target, ok := strings.CutPrefix(line, ".target sm_"); ok {
			number, _, _ := strings.Cut(target, ",")
			m.arch = "compute_" + number
		}
	}
	byName := map[string]*node{}
	for i := range file.items {
		file.items[i].declare(m, byName, common, callable)
	}
	for _, item := range file.items {
		item.render(byName, callable)
	}
	m.undefined = slices.DeleteFunc(m.undefined, suppliedByRuntime)
	m.relocatable = len(m.undefined) > 0
	return m, file, nil
}

func (item *ptxItem) declare(m *module, byName map[string]*node, common, callable *node) {
	directives, raw := item.declaration()
	has := func(directive string) bool { return slices.Contains(directives, directive) }
	if raw == "" || has(".alias") {
		item.node = common
		return
	}
	n := byName[raw]
	if n == nil {
		n = m.add(Symbol(raw), helperNode)
		byName[raw] = n
	}
	item.node = n
	function := has(".entry") || has(".func")
	switch {
	case has(".extern"):
		if !has(".shared") {
			m.undefined = append(m.undefined, n.name)
		}
		return
	case function && item.tokens[len(item.tokens)-1].text == ";": // The definition follows.
		return
	case has(".entry"):
		n.kind, n.entry = codeNode, &model.Function{}
		n.use(common)
	case function:
		n.kind = codeNode
		callable.use(n)
	default:
		n.kind = dataNode
	}
	if has(".visible") || has(".weak") || has(".common") {
		m.defined = append(m.defined, n.name)
	}
}
