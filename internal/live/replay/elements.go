package replay

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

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

// judge compares the two builds' outputs in a span. reruns are further runs of the baseline.
func (s span) judge(initial, before, after state, reruns []state) model.Difference {
	d := model.Difference{Argument: s.name, Type: s.element.name, Outputs: model.Close}
	var unsteady uint64
	for _, again := range reruns {
		count := uint64(0)
		s.each(before, again, func(_ uint64, x, y float64) bool {
			if count++; isFinite(x - y) {
				d.BaselineError = max(d.BaselineError, math.Abs(x-y))
			}
			return true
		})
		unsteady = max(unsteady, count)
	}
	scale, beyondRounding := s.typicalSize(initial, before), uint64(0)
	s.each(before, after, func(index uint64, x, y float64) bool {
		if d.Elements++; d.Elements == 1 {
			d.First = index
		}
		switch err := math.Abs(x - y); {
		case math.IsNaN(x) && math.IsNaN(y):
		case !isFinite(err):
			if d.Outputs = model.Different; isFinite(x) && !isFinite(y) {
				d.NewNaNs++
			}
		default:
			rounding := s.element.tolerance * max(math.Abs(x), scale)
			if d.MaxError = max(d.MaxError, err); err > rounding || s.element.tolerance == 0 {
				if beyondRounding++; err > rounding+noiseFactor*d.BaselineError || unsteady == 0 {
					d.Outputs = model.Different
				}
			}
		}
		return true
	})
	// Noise in a few elements does not excuse errors in many.
	const fewElements = 16
	if beyondRounding > noiseFactor*unsteady+fewElements {
		d.Outputs = model.Different
	}
	return d
}

// typicalSize is the median magnitude of what the baseline writes. A result near zero is often the
// difference of larger terms, and carries their rounding.
func (s span) typicalSize(initial, before state) float64 {
	const maxSamples = 4096
	var sizes []float64
	s.each(initial, before, func(_ uint64, _, y float64) bool {
		if isFinite(y) {
			sizes = append(sizes, math.Abs(y))
		}
		return len(sizes) < maxSamples
	})
	return median(sizes)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
