package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Code is the view of one function's source and listing, side by side.
type Code struct {
	Kernel   *model.Kernel
	Address  Address
	Past     Answer[*Past]
	Pair     Pair         // only To is shown
	Function *model.Delta // nil if the build has none that the address names
	Text     Answer[*CodeText]
	Linking  bool // the compile with line tables is under way
	// Unlinked says why the lines are not linked, if that was not tried.
	Unlinked string
}

func (v *Code) heading() (Path, string) { return KernelsPath, Base(v.Kernel.Name) }

// Option is an entry of a menu.
type Option struct {
	Value, Label string
	Selected     bool
}

// ChooseFunction takes the function that the address names, or else the first.
func (v *Code) ChooseFunction() {
	for _, d := range (Pair{To: v.Pair.To}).Functions() {
		if name := v.Address.Query.Get("function"); name == "" || name == listingName(d.Symbol, d.Arch) {
			v.Function = &d
			return
		}
	}
}

// Functions lists those of the build.
func (v *Code) Functions() (options []Option) {
	all := Pair{To: v.Pair.To}.Functions()
	names := namesOf(all)
	for _, d := range all {
		o := Option{listingName(d.Symbol, d.Arch), names.Of(d), v.Function != nil && d.Symbol == v.Function.Symbol && d.Arch == v.Function.Arch}
		if d.Arch != v.Kernel.Arch {
			o.Label += " [" + d.Arch + "]"
		}
		options = append(options, o)
	}
	return options
}

// BuildOptions lists a kernel's builds, newest first. The first entry has no value, and stands for the default.
func (p *Page) BuildOptions(past *Past, byDefault, chosen string) []Option {
	options := []Option{{Label: byDefault, Selected: chosen == ""}}
	for _, b := range past.Newest() {
		value := strconv.Itoa(b.Number)
		options = append(options, Option{value, b.Label(p), value == chosen})
	}
	return options
}

// CodeText is a function's sources and listings, coloured and linked.
type CodeText struct {
	Sources, Listings []Pane
	Notes             []string
	Linked            bool
}

// Pane is one file or one listing.
type Pane struct {
	Title string
	Runs  []Run
}

// Run is some lines in a row. Those of a file that are far from any which gave an instruction are folded.
type Run struct {
	Folded bool
	Lines  []LinkedLine
}

// LinkedLine is a line of either side. Two lines are linked if their Links share a word.
type LinkedLine struct {
	Line
	Links string
	Band  int    // its colour, from 1; 0 for none
	Place string // of an instruction: FILE:LINE
}

const (
	bandCount = 6
	// maxRun is how many lines show before the rest are folded, so that the browser need not lay them out.
	maxRun = 2000
)

// NewCodeText colours a function's code, and links it to its sources.
func NewCodeText(code *model.BuildCode) *CodeText {
	l := &linker{files: slices.Sorted(maps.Keys(code.Sources)), bands: map[model.SourcePlace]int{}, used: map[model.SourcePlace]bool{}}
	text := &CodeText{Notes: code.Notes}
	for i, listing := range code.Listings {
		text.Listings = append(text.Listings, l.listingPane(listing, i == 0))
	}
	text.Linked = len(l.used) > 0
	if !text.Linked {
		l.met = l.files
	}
	for _, file := range l.met {
		text.Sources = append(text.Sources, l.sourcePane(file, code.Sources[file]))
	}
	return text
}

// linker learns from the listings which source lines gave instructions, and then marks those lines.
type linker struct {
	files []string // sorted
	met   []string // the files, as the code first meets them from the outside in
	// used holds the lines that gave an instruction, or a call that one was inlined into. bands holds the colours of the first kind.
	used  map[model.SourcePlace]bool
	bands map[model.SourcePlace]int
}

// key is a line's word in LinkedLine.Links.
func (l *linker) key(at model.SourcePlace) string {
	return fmt.Sprint("f", slices.Index(l.files, at.File), "-", at.Line)
}

// listingPane folds a long callee whole, and the function itself only past maxRun lines.
func (l *linker) listingPane(listing model.CodeListing, isMain bool) Pane {
	var lines []LinkedLine
	for n, line := range listing.Lines {
		linked := LinkedLine{Line: Line{n + 1, HighlightAssembly(line.Text)}, Links: strings.Join(lists.Map(line.From, l.key), " ")}
		for _, at := range slices.Backward(line.From) {
			l.used[at], l.met = true, lists.AppendNew(l.met, at.File)
		}
		if len(line.From) > 0 {
			at := line.From[0]
			if l.bands[at] == 0 {
				l.bands[at] = len(l.bands)%bandCount + 1
			}
			linked.Band, linked.Place = l.bands[at], fmt.Sprint(at.File, ":", at.Line)
		}
		lines = append(lines, linked)
	}
	const longCallee = 100
	pane := Pane{Title: cmp.Or(FunctionName(listing.Name), "data")}
	for chunk := range slices.Chunk(lines, maxRun) {
		pane.Runs = append(pane.Runs, Run{Folded: !isMain && len(lines) > longCallee || len(pane.Runs) > 0, Lines: chunk})
	}
	return pane
}

// sourcePane folds the lines that are far from any which is linked.
func (l *linker) sourcePane(file string, text []byte) Pane {
	pane := Pane{Title: file}
	for _, line := range Highlight(text) {
		const context = 4
		linked, near := LinkedLine{Line: line}, len(l.used) == 0 && line.Number <= maxRun
		for n := line.Number - context; n <= line.Number+context; n++ {
			near = near || l.used[model.SourcePlace{File: file, Line: n}]
		}
		if at := (model.SourcePlace{File: file, Line: line.Number}); l.used[at] {
			linked.Links, linked.Band = l.key(at), l.bands[at]
		}
		if n := len(pane.Runs); n == 0 || pane.Runs[n-1].Folded == near {
			pane.Runs = append(pane.Runs, Run{Folded: !near})
		}
		last := &pane.Runs[len(pane.Runs)-1]
		last.Lines = append(last.Lines, linked)
	}
	for i, run := range pane.Runs {
		pane.Runs[i].Folded = run.Folded && len(run.Lines) > 2 // A fold would take as much room.
	}
	return pane
}

// assemblyToken has one group for each of assemblyStyles. The last is a word, which is an opcode if it is the line's first.
var (
	assemblyToken  = lazyregexp.New(`((?://|; ).*)|(^\s*[\w.$]+:$|@!?%?\w+|\.L\w+)|(%[\w.]+|\b(?:U?[RP]|[vsa])\d+\b|\b[vsa]\[\d+:\d+\]|\bU?(?:RZ|PT)\b)|(-?\b\d[\w.]*|"[^"]*")|([A-Za-z_][\w.]*)`)
	assemblyStyles = []Style{Comment, Directive, Register, Literal, Keyword}
)

// HighlightAssembly colours a line of any GPU's listing. It goes by looks, so a wrong guess costs only a colour.
func HighlightAssembly(text string) (spans []Span) {
	done, hasOpcode := 0, false
	for _, m := range assemblyToken.Get().FindAllStringSubmatchIndex(text, -1) {
		for i, style := range assemblyStyles {
			if m[2*i+2] < 0 || style == Keyword && hasOpcode {
				continue
			}
			if m[0] > done {
				spans = append(spans, Span{Plain, text[done:m[0]]})
			}
			spans, done, hasOpcode = append(spans, Span{style, text[m[0]:m[1]]}), m[1], hasOpcode || style == Keyword
		}
	}
	if done < len(text) {
		spans = append(spans, Span{Plain, text[done:]})
	}
	return spans
}
