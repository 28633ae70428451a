package why

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// edit is how a file differs from its baseline.
type edit struct {
	before, after *text
	binary        bool // it is no text, and so has no hunks
	hunks         []hunk
	// cosmetic are the runs of lines that differ only in comments and spacing.
	cosmetic []model.Region
}

// hunk is one run of units whose tokens differ.
type hunk struct {
	units lcs.Diff
	// removed and added are its tokens, without those at either end that stayed.
	removed, added span
}

type span struct{ first, end int }

func (s span) empty() bool { return s.first == s.end }

func newEdit(before, after *text) *edit {
	e := &edit{before: before, after: after}
	if e.binary = bytes.IndexByte(before.src, 0) >= 0 || bytes.IndexByte(after.src, 0) >= 0; e.binary {
		return e
	}
	was, is := before.keys(), after.keys()
	diffs := inPlace(lcs.DiffLines(was, is), was, is)
	for i, d := range diffs {
		for _, part := range e.split(e.slide(d, diffs[:i], diffs[i+1:], was, is)) {
			if h := e.trim(part); !h.removed.empty() || !h.added.empty() {
				e.hunks = append(e.hunks, h)
			}
		}
	}
	if slices.Equal(before.words(span{0, len(before.tokens)}), after.words(span{0, len(after.tokens)})) {
		e.hunks = nil // Lines were joined or split in a way that the diff paired badly.
	}
	e.findCosmetic()
	return e
}

// inPlace prefers "these lines were edited where they stand" to an insertion and a deletion that are no shorter.
func inPlace(diffs []lcs.Diff, was, is []string) (mended []lcs.Diff) {
	size := func(d lcs.Diff) int { return d.End - d.Start + d.ReplEnd - d.ReplStart }
	for i := 0; i < len(diffs); i++ {
		a, b := diffs[i], diffs[min(i+1, len(diffs)-1)]
		var edits []lcs.Diff
		if a.End-a.Start != a.ReplEnd-a.ReplStart && b.End-a.Start == b.ReplEnd-a.ReplStart {
			for old, now := a.Start, a.ReplStart; old < b.End; old, now = old+1, now+1 {
				if was[old] != is[now] {
					edits = append(edits, lcs.Diff{Start: old, End: old + 1, ReplStart: now, ReplEnd: now + 1})
				}
			}
		}
		if len(edits) > 0 && len(edits) <= 2 && 2*len(edits) <= size(a)+size(b) {
			mended, i = append(mended, edits...), i+1
		} else {
			mended = append(mended, a)
		}
	}
	return mended
}

// words spells each token so that two spans are equal just when a preprocessor takes them alike.
func (t *text) words(s span) []string {
	words := make([]string, 0, s.end-s.first)
	for i := s.first; i < s.end; i++ {
		token, u := t.tokens[i], t.unitOf(i)
		word := token.Text()
		if token.Kind == cpp.String {
			word = strings.ReplaceAll(word, "\r\n", "\n")
		}
		if u.directive == "define" && i == u.first+3 && token.Is("(") && !token.SpaceBefore {
			word = "parameters("
		}
		words = append(words, word)
		if u.directive != "" && i == u.end-1 {
			words[len(words)-1] += "\n"
		}
	}
	return words
}

func (t *text) keys() []string {
	keys := make([]string, len(t.units))
	for i, u := range t.units {
		keys[i] = strings.Join(t.words(span{u.first, u.end}), "\x00")
	}
	return keys
}

func (t *text) tokensOf(firstUnit, endUnit int) span {
	start := func(unit int) int {
		if unit < len(t.units) {
			return t.units[unit].first
		}
		return len(t.tokens)
	}
	return span{start(firstUnit), start(endUnit)}
}

// slide moves a pure insertion or deletion, among the places that give the same text, to one where it is
// whole statements. Otherwise a new function would seem to begin with the closing brace of its neighbour.
func (e *edit) slide(d lcs.Diff, earlier, later []lcs.Diff, was, is []string) lcs.Diff {
	t, keys, first, end := e.after, is, d.ReplStart, d.ReplEnd
	if first == end {
		t, keys, first, end = e.before, was, d.Start, d.End
	} else if d.Start != d.End {
		return d
	}
	// Each hunk keeps to its half of the gap to the next, so that two never overlap.
	up, down := d.Start, len(was)-d.End
	if len(earlier) > 0 {
		up = (d.Start - earlier[len(earlier)-1].End) / 2
	}
	if len(later) > 0 {
		down = (later[0].Start - d.End) / 2
	}
	by := 0
	for by > -up && keys[first+by-1] == keys[end+by-1] {
		by--
	}
	for ; !t.whole(first+by, end+by); by++ {
		if by == down || keys[first+by] != keys[end+by] {
			return d
		}
	}
	return lcs.Diff{Start: d.Start + by, End: d.End + by, ReplStart: d.ReplStart + by, ReplEnd: d.ReplEnd + by}
}

// whole reports whether some units close all that they open, and end a statement.
func (t *text) whole(first, end int) bool {
	depth := 0
	for _, u := range t.units[first:end] {
		if u.opens != nil && u.opens.previous == nil {
			depth++
		} else if u.closes() {
			depth--
		}
		for i := u.first; i < u.end && u.directive == "" && depth >= 0; i++ {
			if t.tokens[i].Is("{") {
				depth++
			} else if t.tokens[i].Is("}") {
				depth--
			}
		}
		if depth < 0 {
			return false
		}
	}
	last := t.units[end-1]
	return depth == 0 && (last.directive != "" || endsStatement(t.tokens[last.end-1]))
}

// split parts neighbouring lines that were each edited in place and can stand alone, such as two settings.
func (e *edit) split(d lcs.Diff) []lcs.Diff {
	n := d.End - d.Start
	if n != d.ReplEnd-d.ReplStart || n > maxRegionCompiles {
		return []lcs.Diff{d}
	}
	var parts []lcs.Diff
	for i := range n {
		was, is := d.Start+i, d.ReplStart+i
		old, now := &e.before.units[was], &e.after.units[is]
		if !e.before.whole(was, was+1) || !e.after.whole(is, is+1) || e.before.macro(old) != e.after.macro(now) ||
			e.before.tokens[old.first].Text() != e.after.tokens[now.first].Text() || now.directive == "" && e.after.tokens[now.first].Col > 1 {
			return []lcs.Diff{d}
		}
		parts = append(parts, lcs.Diff{Start: was, End: was + 1, ReplStart: is, ReplEnd: is + 1})
	}
	return parts
}

func (e *edit) trim(d lcs.Diff) hunk {
	h := hunk{units: d, removed: e.before.tokensOf(d.Start, d.End), added: e.after.tokensOf(d.ReplStart, d.ReplEnd)}
	was, is := e.before.words(h.removed), e.after.words(h.added)
	for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
		was, is, h.removed.first, h.added.first = was[1:], is[1:], h.removed.first+1, h.added.first+1
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is, h.removed.end, h.added.end = was[:len(was)-1], is[:len(is)-1], h.removed.end-1, h.added.end-1
	}
	return h
}

// undo returns today's text with some hunks as they were. The other lines keep their numbers.
func (e *edit) undo(hunks ...hunk) []byte {
	var out bytes.Buffer
	from, shifted := 0, false
	keep := func(end int) { // Today's units, up to end.
		for ; from < end; from++ {
			u := e.after.units[from]
			// A #line in a skipped branch is lost, so it is repeated after each condition.
			if shifted && from > 0 && e.after.units[from-1].conditional() {
				fmt.Fprintf(&out, "\n#line %d\n", site{e.after, u.first}.line())
			}
			out.Write(e.after.between(span{u.first, u.end}))
		}
	}
	out.Write(e.after.src[:site{e.after, 0}.offset()])
	for _, h := range hunks {
		keep(h.units.ReplStart)
		old, now := e.before.tokensOf(h.units.Start, h.units.End), e.after.tokensOf(h.units.ReplStart, h.units.ReplEnd)
		if now.first == len(e.after.tokens) {
			out.WriteString("\n")
		}
		out.Write(e.before.between(old))
		height := func(t *text, s span) int { return site{t, s.end}.line() - site{t, s.first}.line() }
		from = h.units.ReplEnd
		if height(e.before, old) != height(e.after, now) || old.end == len(e.before.tokens) {
			fmt.Fprintf(&out, "\n#line %d\n", site{e.after, now.end}.line())
			shifted = true
		}
	}
	keep(len(e.after.units))
	return append([]byte{}, out.Bytes()...)
}

// between is the source from one token up to another.
func (t *text) between(s span) []byte {
	return t.src[site{t, s.first}.offset():site{t, s.end}.offset()]
}

// movesLines reports whether any token that stayed may be on another line than before.
func (e *edit) movesLines() bool {
	was, is := 0, 0
	for _, h := range append(slices.Clip(e.hunks), hunk{removed: span{first: len(e.before.tokens)}}) {
		for ; was < h.removed.first; was, is = was+1, is+1 {
			if is >= len(e.after.tokens) || e.before.tokens[was].Line != e.after.tokens[is].Line {
				return true
			}
		}
		was, is = h.removed.end, h.added.end
	}
	return false
}

// lines gives the lines that a hunk touches on one side: those of its tokens, or of the place where it has none.
func (t *text) lines(tokens span, firstUnit, endUnit int) span {
	switch {
	case firstUnit == endUnit:
		at := site{t, tokens.first}.line()
		return span{at, at}
	case tokens.empty():
		at := t.tokens[max(tokens.first-1, t.units[firstUnit].first)].Line
		return span{at, at + 1}
	}
	return span{t.tokens[tokens.first].Line, t.tokens[tokens.end-1].Line + 1}
}

func (e *edit) linesOf(h hunk) (was, is span) {
	return e.before.lines(h.removed, h.units.Start, h.units.End), e.after.lines(h.added, h.units.ReplStart, h.units.ReplEnd)
}

// region describes a hunk, without a verdict.
func (e *edit) region(h hunk) model.Region {
	was, is := e.linesOf(h)
	return newRegion(model.SplitLines(e.before.src), model.SplitLines(e.after.src), was, is)
}

func newRegion(before, after []string, was, is span) model.Region {
	const maxLines, maxWidth = 6, 400
	cut := func(lines []string, s span) (kept []string) {
		for n := s.first; n < min(s.end, s.first+maxLines, len(lines)+1); n++ {
			kept = append(kept, model.Clip(lines[n-1], maxWidth))
		}
		if s.end-s.first > maxLines {
			kept = append(kept, "…")
		}
		return kept
	}
	return model.Region{Line: is.first, EndLine: max(is.end-1, is.first), Deleted: is.empty(), Before: cut(before, was), After: cut(after, is)}
}

func (e *edit) findCosmetic() {
	before, after := model.SplitLines(e.before.src), model.SplitLines(e.after.src)
	touch := func(a, b span) bool { return a.first <= b.end && b.first <= a.end }
	for _, d := range lcs.DiffLines(before, after) {
		was, is := span{d.Start + 1, d.End + 1}, span{d.ReplStart + 1, d.ReplEnd + 1}
		if !slices.ContainsFunc(e.hunks, func(h hunk) bool {
			old, now := e.linesOf(h)
			return touch(old, was) || touch(now, is)
		}) {
			e.cosmetic = append(e.cosmetic, newRegion(before, after, was, is))
		}
	}
}

func sortRegions(regions []model.Region) []model.Region {
	slices.SortStableFunc(regions, func(a, b model.Region) int { return cmp.Compare(a.Line, b.Line) })
	return regions
}
