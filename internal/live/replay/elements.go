package replay

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/model"
)

// element is a type of number in a buffer.
type element struct {
	name string
	size uint64
	read func([]byte) float64
	// tolerance is the relative error that another order of operations may give. Integers have none.
	tolerance float64
}

var order = binary.LittleEndian

var (
	byteElement = element{"byte", 1, func(b []byte) float64 { return float64(b[0]) }, 0}
	elements    = map[string]element{
		"double":   {"double", 8, func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }, 1e-11},
		"float":    {"float", 4, func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) }, 2e-5},
		"half":     {"half", 2, readHalf, 2e-3},
		"bfloat":   {"bfloat16", 2, func(b []byte) float64 { return float64(math.Float32frombits(uint32(order.Uint16(b)) << 16)) }, 1.6e-2},
		"long":     {"int64", 8, func(b []byte) float64 { return float64(int64(order.Uint64(b))) }, 0},
		"int":      {"int", 4, func(b []byte) float64 { return float64(int32(order.Uint32(b))) }, 0},
		"short":    {"int16", 2, func(b []byte) float64 { return float64(int16(order.Uint16(b))) }, 0},
		"char":     byteElement,
		"unsigned": {"unsigned", 4, func(b []byte) float64 { return float64(order.Uint32(b)) }, 0},
	}
	synonyms = map[string]string{
		"int64_t": "long", "uint64_t": "long", "size_t": "long", "ulong": "long", "int32_t": "int", "uint32_t": "unsigned", "uint": "unsigned",
		"int16_t": "short", "uint16_t": "short", "ushort": "short", "half_t": "half", "nv_bfloat": "bfloat", "bfloat16_t": "bfloat", "uchar": "char",
	}
)

func readHalf(b []byte) float64 {
	bits := order.Uint16(b)
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		value = math.Inf(1)
	case exponent == 31:
		value = math.NaN()
	}
	return math.Copysign(value, float64(int16(bits)))
}

// elementOf takes the element from a parameter's type: what it points at, or a template's first number type.
func elementOf(words []string) element {
	found := ""
	for _, word := range words {
		word = strings.ToLower(word)
		name := synonyms[word]
		if name == "" {
			name = strings.TrimRight(word, "0123456789") // float4 is four floats.
			if other := synonyms[name]; other != "" {
				name = other
			}
		}
		_, known := elements[name]
		if known && (found == "" || found == "unsigned" && name != "int") {
			found = name
		} else if word == "," && found != "" {
			break
		}
	}
	if found == "" || strings.Count(strings.Join(words, ""), "*") > 1 {
		return byteElement
	}
	return elements[found]
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// noiseFactor is how far beyond the baseline's own noise an error may be and still be close.
const noiseFactor = 4

// tally sums up the elements that differ between two states.
type tally struct {
	elements, first uint64
	maxError        float64
	// beyondRounding counts the errors that another order of operations does not explain, and excess is the most that one exceeds that by.
	beyondRounding uint64
	excess         float64
	// infinite counts the elements that are a number on one side only, and newNaNs those that are none in the second state.
	infinite, newNaNs uint64
}

func (s span) tally(a, b state, scale float64) (sum tally) {
	chunks := s.chunks(a, b)
	parts := make([]tally, len(chunks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, chunk := range chunks {
		group.Go(func() error {
			var t tally
			s.each(a, b, chunk, func(index uint64, x, y float64) { t.add(index, x, y, s.element.tolerance, scale) })
			parts[i] = t
			return nil
		})
	}
	_ = group.Wait() // None fails.
	for _, t := range slices.Backward(parts) {
		if t.elements > 0 {
			sum = tally{
				sum.elements + t.elements, t.first, max(sum.maxError, t.maxError), sum.beyondRounding + t.beyondRounding,
				max(sum.excess, t.excess), sum.infinite + t.infinite, sum.newNaNs + t.newNaNs,
			}
		}
	}
	return sum
}

func (t *tally) add(index uint64, x, y, tolerance, scale float64) {
	if t.elements++; t.elements == 1 {
		t.first = index
	}
	switch err := math.Abs(x - y); {
	case isFinite(err):
		// Large integers may differ by less than a float64 shows.
		if excess := err - tolerance*max(math.Abs(x), scale); excess > 0 || tolerance == 0 {
			t.beyondRounding, t.excess = t.beyondRounding+1, max(t.excess, excess)
		}
		t.maxError = max(t.maxError, err)
	case math.IsNaN(x) && math.IsNaN(y):
	case isFinite(x):
		t.infinite, t.newNaNs = t.infinite+1, t.newNaNs+1
	default:
		t.infinite++
	}
}

// judge compares the two builds' outputs in a span. reruns are further runs of the baseline.
func (s span) judge(initial, before, after state, reruns []state) model.Difference {
	t := s.tally(before, after, s.typicalSize(initial, before))
	d := model.Difference{
		Argument: s.name, Type: s.element.name, Outputs: model.Close, Elements: t.elements, First: t.first, MaxError: t.maxError, NewNaNs: t.newNaNs,
	}
	var unsteady uint64
	for _, again := range reruns {
		noise := s.tally(before, again, 0)
		unsteady, d.BaselineError = max(unsteady, noise.elements), max(d.BaselineError, noise.maxError)
	}
	// Noise in a few elements does not excuse errors in many.
	const fewElements = 16
	isNoise := unsteady > 0 && t.excess <= noiseFactor*d.BaselineError && t.beyondRounding <= noiseFactor*unsteady+fewElements
	if t.infinite > 0 || t.beyondRounding > 0 && !isNoise {
		d.Outputs = model.Different
	}
	return d
}

// typicalSize is the median magnitude of the first values that the baseline writes. A result near zero is
// often the difference of larger terms, and carries their rounding.
func (s span) typicalSize(initial, before state) float64 {
	const maxSamples = 4096
	var sizes []float64
	for _, chunk := range s.chunks(initial, before) {
		s.each(initial, before, chunk, func(_ uint64, _, y float64) {
			if isFinite(y) && len(sizes) < maxSamples {
				sizes = append(sizes, math.Abs(y))
			}
		})
		if len(sizes) > 0 {
			break
		}
	}
	return median(sizes)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
