package gpubin

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// horizon says how far back the value of a line looks.
type horizon int

const (
	whole horizon = iota // to the function's inputs
	local                // no further than loads and the start of the block, so that a new way to find an address does not hide all that follows
)

// step is a line of a listing, with where its operands come from. The flow is read from top to bottom, so it is
// only an aid to alignment: whether code changed is for hashes to say.
type step struct {
	shape
	index   int
	sources []*step   // the line that last wrote each of reads; nil for an input
	values  [2]string // by horizon: equal for lines that compute the same from the same operands
	load    bool
	fixed   bool  // nothing moves across it: a label, branch, call, barrier or attribute
	partner *step // the same line in the other listing
}

// stepsOf links each line to those that wrote its operands, and works out its values.
func stepsOf(lines []string) []*step {
	steps, writers := make([]*step, len(lines)), map[string]*step{}
	for i, line := range lines {
		s := &step{shape: shapeOf(line), index: i}
		kind := classify(operation(line), "")
		s.fixed = strings.HasSuffix(line, ":") || strings.HasPrefix(line, "//") || strings.HasSuffix(strings.ToLower(line), "label") ||
			kind == "branch" || kind == "call" || kind == "barrier"
		s.load = strings.HasPrefix(kind, "load")
		if label, is := strings.CutSuffix(line, ":"); is { // Branches come before their labels too.
			writers[label] = s
		}
		steps[i] = s
	}
	start, loads := 0, map[string]int{} // of the block
	for i, s := range steps {
		if s.fixed {
			start, loads = i, map[string]int{}
		}
		fields := [2][]string{{s.text}, {s.text}}
		for _, name := range s.reads {
			source := writers[name]
			s.sources = append(s.sources, source)
			if source == nil {
				fields[whole] = append(fields[whole], name)
				continue
			}
			word := strconv.Itoa(slices.Index(source.writes, name)) // of a wide result
			fields[whole] = append(fields[whole], source.values[whole], word)
			if source.index > start && !s.load {
				fields[local] = append(fields[local], source.values[local], word, strconv.Itoa(len(s.sources)))
			}
		}
		if s.load {
			fields[local] = append(fields[local], strconv.Itoa(loads[s.text]))
			loads[s.text]++
		}
		s.values = [2]string{digest.OfFields(fields[whole]...).Short(), digest.OfFields(fields[local]...).Short()}
		for _, name := range s.writes {
			writers[name] = s
		}
	}
	return steps
}

// alignment sets two listings side by side.
type alignment struct {
	order []int      // the lines before, as they are shown: those that were only scheduled elsewhere are in today's order
	hunks []lcs.Diff // the runs that differ, counted in that order
	moved int
}

// align finds the lines that differ in more than their schedule and the names of registers, labels and values.
// A line that reads another value than before is among them.
func align(before, after []string) (a alignment) {
	was, is := stepsOf(before), stepsOf(after)
	from := [2]int{}
	eachEqual(keysOf(was), keysOf(is), func(i, j int) {
		if was[i].fixed {
			a.moved += reschedule(was[from[0]:i], is[from[1]:j])
			from = [2]int{i + 1, j + 1}
		}
	})
	a.moved += reschedule(was[from[0]:], is[from[1]:])
	var pairs [][2]int
	eachEqual(keysOf(was), keysOf(is), func(i, j int) {
		was[i].partner, is[j].partner, pairs = is[j], was[i], append(pairs, [2]int{i, j})
	})
	from = [2]int{}
	for _, p := range pairs {
		if readsAlike(was[p[0]], is[p[1]]) {
			a.hunks = addHunk(a.hunks, lcs.Diff{Start: from[0], End: p[0], ReplStart: from[1], ReplEnd: p[1]})
			from = [2]int{p[0] + 1, p[1] + 1}
		}
	}
	a.hunks = addHunk(a.hunks, lcs.Diff{Start: from[0], End: len(was), ReplStart: from[1], ReplEnd: len(is)})
	for _, s := range was {
		a.order = append(a.order, s.index)
	}
	return a
}

// keysOf gives partners a key of their own, and other lines their shape.
func keysOf(steps []*step) (keys []string) {
	for _, s := range steps {
		if s.partner != nil {
			keys = append(keys, min(s.values[whole], s.partner.values[whole]))
		} else {
			keys = append(keys, s.text)
		}
	}
	return keys
}

// reschedule makes partners of the lines of a block that have one value, and puts those of was in the order of is.
// It returns how many it had to move.
func reschedule(was, is []*step) (moved int) {
	match(was, is, whole)
	match(was, is, local)
	matched := lists.Without(is, func(s *step) bool { return s.partner == nil })
	for i, s := range was {
		if s.partner != nil {
			was[i], matched = matched[0].partner, matched[1:]
			if was[i] != s {
				moved++
			}
		}
	}
	return moved
}

// match makes partners of the free lines that have one value.
func match(was, is []*step, within horizon) {
	type place struct {
		value  string
		fences int // the fixed lines above it, which the other side may lack
	}
	eachFree := func(steps []*step, visit func(*step, place)) {
		fences := 0
		for _, s := range steps {
			if s.fixed {
				fences++
			} else if s.partner == nil {
				visit(s, place{s.values[within], fences})
			}
		}
	}
	waiting := map[place][]*step{}
	eachFree(was, func(s *step, at place) { waiting[at] = append(waiting[at], s) })
	eachFree(is, func(s *step, at place) {
		if found := waiting[at]; len(found) > 0 {
			s.partner, found[0].partner, waiting[at] = found[0], s, found[1:]
		}
	})
}

// readsAlike reports whether two lines of one shape take their operands from the same lines. An operand from a line
// that changed counts as the same, so that one change does not mark all that follows from it.
func readsAlike(was, is *step) bool {
	for i, old := range was.sources {
		switch now := is.sources[i]; {
		case old == nil && now == nil: // An input, such as the thread's index on AMD. Ids come from another listing.
			if was.reads[i] != is.reads[i] && was.reads[i][0] != '%' {
				return false
			}
		case old == nil || now == nil || old.partner == nil || now.partner == nil:
		case old.partner != now && (old.values[whole] != now.values[whole] || old.fixed),
			slices.Index(old.writes, was.reads[i]) != slices.Index(now.writes, is.reads[i]):
			return false
		}
	}
	return true
}

// eachEqual visits the pairs of lines that a shortest edit keeps.
func eachEqual(before, after []string, visit func(i, j int)) {
	i, j := 0, 0
	for _, h := range append(diffTexts(before, after), lcs.Diff{Start: len(before)}) {
		for ; i < h.Start; i, j = i+1, j+1 {
			visit(i, j)
		}
		i, j = h.End, h.ReplEnd
	}
}

// diffTexts finds a shortest edit. The diff of go-udiff would give up after 100 changes, and replace all the rest.
func diffTexts(before, after []string) (hunks []lcs.Diff) {
	const firstCode = 0xe000 // above the surrogates, which a string cannot hold
	codes := map[string]rune{}
	var sides [2][]rune
	for side, lines := range [][]string{before, after} {
		for _, line := range lines {
			if codes[line] == 0 {
				codes[line] = firstCode + rune(len(codes))
			}
			sides[side] = append(sides[side], codes[line])
		}
	}
	b, a := 0, 0
	for _, d := range diffmatchpatch.New().DiffMainRunes(sides[0], sides[1], false) {
		h, n := lcs.Diff{Start: b, ReplStart: a}, utf8.RuneCountInString(d.Text)
		if d.Type != diffmatchpatch.DiffInsert {
			b += n
		}
		if d.Type != diffmatchpatch.DiffDelete {
			a += n
		}
		h.End, h.ReplEnd = b, a
		if d.Type != diffmatchpatch.DiffEqual {
			hunks = addHunk(hunks, h)
		}
	}
	return hunks
}

// addHunk joins a hunk to the last if they touch, and drops an empty one.
func addHunk(hunks []lcs.Diff, h lcs.Diff) []lcs.Diff {
	if last := len(hunks) - 1; last >= 0 && hunks[last].End == h.Start && hunks[last].ReplEnd == h.ReplStart {
		hunks[last].End, hunks[last].ReplEnd = h.End, h.ReplEnd
	} else if h.End > h.Start || h.ReplEnd > h.ReplStart {
		hunks = append(hunks, h)
	}
	return hunks
}
