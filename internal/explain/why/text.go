package why

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// text is one content of a source file. It never changes.
type text struct {
	path   string // real
	src    []byte
	tokens []cpp.Token
	units  []unit
	// sites are the tokens before which a mark may stand, in order: see marked.
	sites []int

	outlined     sync.Once
	declarations *outline
}

// unit is a whole directive, or the tokens of one line of code.
type unit struct {
	first, end int    // tokens
	directive  string // its name; "#" for one without, and "" for code
	branch     *branch
	// opens is the branch that a conditional directive starts.
	opens *branch
}

// branch is what stands between one conditional directive and the next of its group.
type branch struct {
	parent   *branch
	previous *branch // in the same group
	head     int     // the unit of its directive
	last     int     // the unit of the directive that ends it
}

// group lists the branches from the #if up to b.
func (b *branch) group() []*branch {
	if b.previous == nil {
		return []*branch{b}
	}
	return append(b.previous.group(), b)
}

func (u *unit) closes() bool { return cpp.RoleOf(u.directive) == cpp.ClosesGroup }

func (u *unit) conditional() bool { return u.opens != nil || u.closes() }

func (u *unit) includes() bool {
	return u.directive == "include" || u.directive == "include_next" || u.directive == "import"
}

func newText(path string, src []byte) *text {
	t := &text{path: path, src: src, tokens: cpp.Tokens(src)}
	for i, token := range t.tokens {
		if i == 0 || token.First || t.units[len(t.units)-1].directive == "" && token.Line != t.tokens[i-1].Line {
			t.units = append(t.units, unit{first: i})
		}
		u := &t.units[len(t.units)-1]
		u.end = i + 1
		if token.StartsDirective() {
			u.directive = "#"
		} else if u.directive == "#" && i == u.first+1 {
			u.directive = token.Text()
		}
	}
	t.nest()
	t.placeSites()
	return t
}

// nest links each unit to the branch that it is in. A conditional directive is outside its own group.
func (t *text) nest() {
	var open *branch
	for i := range t.units {
		u, role := &t.units[i], cpp.RoleOf(t.units[i].directive)
		var closed *branch
		if open != nil && (role == cpp.NextBranch || role == cpp.ClosesGroup) {
			closed, open = open, open.parent
			closed.last = i
		}
		u.branch = open
		if role == cpp.OpensGroup || role == cpp.NextBranch && closed != nil {
			open = &branch{parent: open, previous: closed, head: i, last: len(t.units)}
			u.opens = open
		}
	}
}

// placeSites picks each directive, what follows it, and each start of a line or statement that cannot be in a macro's arguments.
func (t *text) placeSites() {
	depth, depthAt := 0, map[*branch]int{}
	for i, u := range t.units {
		if u.opens != nil && u.opens.previous != nil { // Each branch may open the same parenthesis.
			depth = depthAt[u.opens.previous]
		}
		depthAt[u.opens] = depth
		if u.directive != "" {
			if u.directive != "version" { // GLSL allows nothing before it.
				t.sites = append(t.sites, u.first)
			}
			continue
		}
		for j := u.first; j < u.end; j++ {
			follows := j == 0 || j == u.first && t.units[i-1].directive != ""
			if follows || depth == 0 && !t.tokens[j].Is("(") && (j == u.first || endsStatement(t.tokens[j-1])) {
				t.sites = append(t.sites, j)
			}
			if t.tokens[j].Is("(") {
				depth++
			} else if t.tokens[j].Is(")") {
				depth = max(depth-1, 0)
			}
		}
	}
	t.sites = append(t.sites, len(t.tokens))
}

func endsStatement(token cpp.Token) bool { return token.Is(";") || token.Is("{") || token.Is("}") }

// site is a place in a file that the preprocessor either passes or skips.
type site struct {
	*text
	token int
}

// siteOf returns the last site at or before a token. No conditional lies between them.
func (t *text) siteOf(token int) site {
	return site{t, t.sites[max(sort.SearchInts(t.sites, token+1)-1, 0)]}
}

// inside returns the first site of a branch.
func (t *text) inside(b *branch) site { return site{t, t.units[b.head].end} }

// before returns the site at which a branch's group is evaluated.
func (t *text) before(b *branch) site { return site{t, t.units[b.group()[0].head].first} }

func (t *text) unitOf(token int) *unit {
	return &t.units[max(sort.Search(len(t.units), func(i int) bool { return t.units[i].first > token })-1, 0)]
}

func (s site) unit() *unit { return s.unitOf(s.token) }

func (s site) line() int {
	if s.token < len(s.tokens) {
		return s.tokens[s.token].Line
	}
	return len(model.SplitLines(s.src)) + 1
}

func (s site) offset() int {
	if s.token < len(s.tokens) {
		return s.tokens[s.token].Offset
	}
	return len(s.src)
}

// macro is the name that a #define or #undef is about, or "".
func (t *text) macro(u *unit) string {
	if (u.directive == "define" || u.directive == "undef") && u.end-u.first > 2 {
		return t.tokens[u.first+2].Text()
	}
	return ""
}

// spell joins tokens as they were written, without comments and line breaks.
func (t *text) spell(first, end int) string {
	var out strings.Builder
	for i, token := range t.tokens[first:end] {
		if i > 0 && token.SpaceBefore {
			out.WriteByte(' ')
		}
		out.WriteString(token.Text())
	}
	return out.String()
}

// quote is a unit, for people.
func (t *text) quote(u *unit) string { return shorten(t.spell(u.first, u.end)) }

// identifiers lists the different names among some tokens.
func (t *text) identifiers(first, end int) []string {
	var names []string
	for _, token := range t.tokens[first:end] {
		if token.Kind == cpp.Identifier && !slices.Contains(names, token.Text()) {
			names = append(names, token.Text())
		}
	}
	return names
}
