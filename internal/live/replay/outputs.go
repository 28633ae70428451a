package replay

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// chunkSize is the unit in which states share memory.
const chunkSize = 1 << 20

// state is the content of every region, in chunks. A chunk that is like that of an earlier state is the same slice.
type state [][][]byte

func newState(memory [][]byte) (s state) {
	for _, region := range memory {
		s = append(s, slices.Collect(slices.Chunk(region, chunkSize)))
	}
	return s
}

func sameChunk(a, b []byte) bool { return &a[0] == &b[0] }

// differing lists the regions in which two states differ.
func (s state) differing(other state) (regions []int) {
	for i := range s {
		if !slices.EqualFunc(s[i], other[i], sameChunk) {
			regions = append(regions, i)
		}
	}
	return regions
}

// runOnce runs a side on the captured inputs, and returns what it leaves in the regions that are read.
func (c *child) runOnce(side Side, like state, restored, read []int) (state, error) {
	if err := c.device.restore(side, restored); err != nil {
		return nil, err
	}
	if err := c.guarded(side, func() error { return c.device.run(side) }); err != nil {
		return nil, err
	}
	s := slices.Clone(like)
	for _, region := range read {
		s[region] = slices.Clone(like[region])
		for n, known := range like[region] {
			chunk, err := c.device.read(side, region, uint64(n)*chunkSize, uint64(len(known)))
			if err != nil {
				return nil, err
			}
			if chunk != nil && !bytes.Equal(chunk, known) {
				s[region][n] = bytes.Clone(chunk)
			}
		}
	}
	return s, nil
}

// maxBaselineRuns is how often the baseline runs before a difference is put down to the edit. Two runs of
// a function with atomics can agree by chance.
const maxBaselineRuns = 5

// compare judges the outputs, and returns the regions that either side writes.
func (c *child) compare(memory [][]byte) (timing model.Timing, written []int, err error) {
	initial, all := newState(memory), make([]int, len(memory))
	for i := range all {
		all[i] = i
	}
	c.report(report{Timing: failure(Before, "the baseline crashed on the capture")})
	start := time.Now()
	before, err := c.runOnce(Before, initial, all, all)
	if err != nil {
		return timing, nil, err
	}
	c.limit, written = max(runLimit, slowFactor*time.Since(start)), before.differing(initial)
	again, err := c.runOnce(Before, before, all, written)
	if err != nil {
		return timing, nil, err
	}
	c.report(report{Timing: failure(After, "the current build crashed")})
	after, err := c.runOnce(After, before, all, all)
	if err != nil {
		return timing, nil, err
	}
	spans, reruns := c.spans(memory), []state{again}
	timing.Outputs, timing.Differences = judgeOutputs(spans, initial, before, after, reruns)
	for timing.Outputs == model.Different && len(reruns)+1 < maxBaselineRuns {
		if again, err = c.runOnce(Before, before, all, written); err != nil {
			return timing, nil, err
		}
		reruns = append(reruns, again)
		if len(again.differing(before)) > 0 {
			timing.Outputs, timing.Differences = judgeOutputs(spans, initial, before, after, reruns)
		}
	}
	if len(written) == 0 && timing.Outputs == model.Identical {
		timing.Notes = append(timing.Notes, "neither build changes any captured memory, so equal outputs show little")
	}
	written = append(written, after.differing(before)...)
	slices.Sort(written)
	return timing, slices.Compact(written), nil
}

// span is the memory behind one argument: from its pointer to the next one, or to the end of the region.
type span struct {
	name       string
	element    element
	region     int
	start, end uint64
}

func (c *child) spans(memory [][]byte) (spans []span) {
	for i, r := range c.capture.Launch.Regions {
		spans = append(spans, span{name: cmp.Or(r.Variable, "memory that no argument points at directly"), element: byteElement, region: i})
	}
	for _, p := range c.device.pointers() {
		s := span{name: fmt.Sprintf("argument %d", p.argument), element: byteElement, region: p.region, start: p.offset}
		if p.argument < len(c.Parameters) {
			s.name = cmp.Or(c.Parameters[p.argument].Name, s.name)
			if e := elementOf(c.Parameters[p.argument].Type); p.offset%e.size == 0 {
				s.element = e
			}
		}
		spans = append(spans, s)
	}
	// Of several at one place, the last gets the memory, which favours an argument with a known type.
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.region, b.region), cmp.Compare(a.start, b.start), cmp.Compare(a.element.size, b.element.size))
	})
	for i := range spans {
		s := &spans[i]
		s.end = uint64(len(memory[s.region]))
		if i+1 < len(spans) && spans[i+1].region == s.region {
			s.end = spans[i+1].start
		}
	}
	return spans
}

func judgeOutputs(spans []span, initial, before, after state, reruns []state) (verdict model.Outputs, differences []model.Difference) {
	verdict = model.Identical
	for _, s := range spans {
		if d := s.judge(initial, before, after, reruns); d.Elements > 0 {
			differences = append(differences, d)
			if verdict != model.Different {
				verdict = d.Outputs
			}
		}
	}
	slices.SortStableFunc(differences, func(a, b model.Difference) int { return cmp.Compare(b.Outputs, a.Outputs) }) // different, then close
	return verdict, differences
}

// chunks lists those of a span that differ between two states.
func (s span) chunks(a, b state) (numbers []uint64) {
	for n := s.start / chunkSize; n*chunkSize < s.end; n++ {
		if !sameChunk(a[s.region][n], b[s.region][n]) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// each visits the elements of a span's chunk that differ between two states.
func (s span) each(a, b state, chunk uint64, visit func(index uint64, x, y float64)) {
	left, right, base, size := a[s.region][chunk], b[s.region][chunk], chunk*chunkSize, s.element.size
	for at, end := max(s.start, base)-base, min(s.end-base, uint64(len(left))); at < end; at += size {
		switch x, y := left[at:min(at+size, end)], right[at:min(at+size, end)]; {
		case bytes.Equal(x, y):
		case uint64(len(x)) < size: // An element that the next span cuts short has no value.
			visit((base+at-s.start)/size, math.NaN(), 0)
		default:
			visit((base+at-s.start)/size, s.element.read(x), s.element.read(y))
		}
	}
}
