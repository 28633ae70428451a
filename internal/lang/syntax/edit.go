package syntax

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/kdev-tools/kdev/internal/model"
)

// Edit is how a file differs from its baseline.
type Edit struct {
	Before, After *File
	IsBinary      bool // it is no text, and so has no hunks
	Hunks         []Hunk
	// Cosmetic are the runs of lines that differ only in comments and spacing.
	Cosmetic []model.Region
}

// Hunk is one run of units whose tokens differ.
type Hunk struct {
	Units lcs.Diff
	// Removed and added are its tokens, without those at either end that stayed.
	Removed, Added Span
}

// NewEdit compares two contents of a file.
func NewEdit(before, after *File) *Edit {
	e := &Edit{Before: before, After: after}
	if e.IsBinary = bytes.IndexByte(before.Src, 0) >= 0 || bytes.IndexByte(after.Src, 0) >= 0; e.IsBinary {
		return e
	}
	was, is := before.keys(), after.keys()
	diffs := inPlace(lcs.DiffLines(was, is), was, is)
	for i, d := range diffs {
		for _, part := range e.split(e.slide(d, diffs[:i], diffs[i+1:], was, is)) {
			if h := e.trim(part); !h.Removed.IsEmpty() || !h.Added.IsEmpty() {
				e.Hunks = append(e.Hunks, h)
			}
		}
	}
	if _, differs := after.FirstDifference(before); !differs {
		e.Hunks = nil // Lines were joined or split in a way that the diff paired badly.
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

func (t *File) keys() []string {
	keys := make([]string, len(t.Units))
	for i, u := range t.Units {
		keys[i] = strings.Join(t.Words(u.Span), "\x00")
	}
	return keys
}

// slide moves a pure insertion or deletion, among the places that give the same text, to one where it is
// whole statements. Otherwise a new function would seem to begin with the closing brace of its neighbour.
func (e *Edit) slide(d lcs.Diff, earlier, later []lcs.Diff, was, is []string) lcs.Diff {
	t, keys, first, end := e.After, is, d.ReplStart, d.ReplEnd
	if first == end {
		t, keys, first, end = e.Before, was, d.Start, d.End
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
func (t *File) whole(first, end int) bool {
	depth := 0
	for _, u := range t.Units[first:end] {
		if u.Opens != nil && u.Opens.Previous == nil {
			depth++
		} else if u.Closes() {
			depth--
		}
		for i := u.First; i < u.End && u.Directive == "" && depth >= 0; i++ {
			if t.Tokens[i].Is("{") {
				depth++
			} else if t.Tokens[i].Is("}") {
				depth--
			}
		}
		if depth < 0 {
			return false
		}
	}
	last := t.Units[end-1]
	return depth == 0 && (last.Directive != "" || EndsStatement(t.Tokens[last.End-1]))
}

// maxSettings is how many neighbouring lines may each be a hunk. More are taken for one rewrite.
const maxSettings = 8

// split parts neighbouring lines that were each edited in place and can stand alone, such as two settings.
func (e *Edit) split(d lcs.Diff) []lcs.Diff {
	n := d.End - d.Start
	if n != d.ReplEnd-d.ReplStart || n > maxSettings {
		return []lcs.Diff{d}
	}
	var parts []lcs.Diff
	for i := range n {
		was, is := d.Start+i, d.ReplStart+i
		old, now := &e.Before.Units[was], &e.After.Units[is]
		if !e.Before.whole(was, was+1) || !e.After.whole(is, is+1) || e.Before.Macro(old) != e.After.Macro(now) ||
			e.Before.Tokens[old.First].Text() != e.After.Tokens[now.First].Text() || now.Directive == "" && e.After.Tokens[now.First].Col > 1 {
			return []lcs.Diff{d}
		}
		parts = append(parts, lcs.Diff{Start: was, End: was + 1, ReplStart: is, ReplEnd: is + 1})
	}
	return parts
}

func (e *Edit) trim(d lcs.Diff) Hunk {
	h := Hunk{Units: d, Removed: e.Before.TokensOfUnits(d.Start, d.End), Added: e.After.TokensOfUnits(d.ReplStart, d.ReplEnd)}
	was, is := e.Before.Words(h.Removed), e.After.Words(h.Added)
	for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
		was, is, h.Removed.First, h.Added.First = was[1:], is[1:], h.Removed.First+1, h.Added.First+1
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is, h.Removed.End, h.Added.End = was[:len(was)-1], is[:len(is)-1], h.Removed.End-1, h.Added.End-1
	}
	return h
}

// Undo returns today's text with some hunks as they were. The other lines keep their numbers.
func (e *Edit) Undo(hunks ...Hunk) []byte {
	var out bytes.Buffer
	from, shifted := 0, false
	keep := func(end int) { // Today's units, up to end.
		for ; from < end; from++ {
			u := e.After.Units[from]
			// A #line in a skipped branch is lost, so it is repeated after each condition.
			if shifted && from > 0 && e.After.Units[from-1].IsConditional() {
				fmt.Fprintf(&out, "\n#line %d\n", Site{e.After, u.First}.Line())
			}
			out.Write(e.After.between(u.Span))
		}
	}
	out.Write(e.After.Src[:Site{e.After, 0}.Offset()])
	for _, h := range hunks {
		keep(h.Units.ReplStart)
		old, now := e.Before.TokensOfUnits(h.Units.Start, h.Units.End), e.After.TokensOfUnits(h.Units.ReplStart, h.Units.ReplEnd)
		if now.First == len(e.After.Tokens) {
			out.WriteString("\n")
		}
		out.Write(e.Before.between(old))
		height := func(t *File, s Span) int { return Site{t, s.End}.Line() - Site{t, s.First}.Line() }
		from = h.Units.ReplEnd
		if height(e.Before, old) != height(e.After, now) || old.End == len(e.Before.Tokens) {
			fmt.Fprintf(&out, "\n#line %d\n", Site{e.After, now.End}.Line())
			shifted = true
		}
	}
	keep(len(e.After.Units))
	return append([]byte{}, out.Bytes()...)
}

// between is the source from one token up to another.
func (t *File) between(s Span) []byte {
	return t.Src[Site{t, s.First}.Offset():Site{t, s.End}.Offset()]
}

// MovesLines reports whether any token that stayed may be on another line than before.
func (e *Edit) MovesLines() bool {
	was, is := 0, 0
	for _, h := range append(slices.Clip(e.Hunks), Hunk{Removed: Span{First: len(e.Before.Tokens)}}) {
		for ; was < h.Removed.First; was, is = was+1, is+1 {
			if is >= len(e.After.Tokens) || e.Before.Tokens[was].Line != e.After.Tokens[is].Line {
				return true
			}
		}
		was, is = h.Removed.End, h.Added.End
	}
	return false
}

// lines gives the lines that a hunk touches on one side: those of its tokens, or of the place where it has none.
func (t *File) lines(tokens Span, firstUnit, endUnit int) Span {
	switch {
	case firstUnit == endUnit:
		at := Site{t, tokens.First}.Line()
		return Span{at, at}
	case tokens.IsEmpty():
		at := t.Tokens[max(tokens.First-1, t.Units[firstUnit].First)].Line
		return Span{at, at + 1}
	}
	return Span{t.Tokens[tokens.First].Line, t.Tokens[tokens.End-1].Line + 1}
}

func (e *Edit) linesOf(h Hunk) (was, is Span) {
	return e.Before.lines(h.Removed, h.Units.Start, h.Units.End), e.After.lines(h.Added, h.Units.ReplStart, h.Units.ReplEnd)
}

// Region describes a hunk, without a verdict.
func (e *Edit) Region(h Hunk) model.Region {
	was, is := e.linesOf(h)
	return newRegion(model.SplitLines(e.Before.Src), model.SplitLines(e.After.Src), was, is)
}

func newRegion(before, after []string, was, is Span) model.Region {
	const maxLines, maxWidth = 6, 400
	cut := func(lines []string, s Span) (kept []string) {
		for n := s.First; n < min(s.End, s.First+maxLines, len(lines)+1); n++ {
			kept = append(kept, model.Clip(lines[n-1], maxWidth))
		}
		if s.End-s.First > maxLines {
			kept = append(kept, "…")
		}
		return kept
	}
	return model.Region{Line: is.First, EndLine: max(is.End-1, is.First), Deleted: is.IsEmpty(), Before: cut(before, was), After: cut(after, is)}
}

func (e *Edit) findCosmetic() {
	before, after := model.SplitLines(e.Before.Src), model.SplitLines(e.After.Src)
	touch := func(a, b Span) bool { return a.First <= b.End && b.First <= a.End }
	for _, d := range lcs.DiffLines(before, after) {
		was, is := Span{d.Start + 1, d.End + 1}, Span{d.ReplStart + 1, d.ReplEnd + 1}
		if !slices.ContainsFunc(e.Hunks, func(h Hunk) bool {
			old, now := e.linesOf(h)
			return touch(old, was) || touch(now, is)
		}) {
			e.Cosmetic = append(e.Cosmetic, newRegion(before, after, was, is))
		}
	}
}
