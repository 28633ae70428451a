package replay

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// simulate samples a function of 50 µs with 1% of noise, outliers, and a clock that drifts.
func simulate(random *rand.Rand, ratio float64) (timing model.Timing) {
	var s samples
	for spent := time.Duration(0); !s.enough(gpuLimits, spent); spent += 2 * time.Millisecond {
		for side, factor := range []float64{1, ratio} {
			us := 50 * factor * (1 + 0.01*random.NormFloat64()) * (1 + spent.Seconds())
			if random.IntN(20) == 0 {
				us *= 3
			}
			s[side] = append(s[side], us)
		}
	}
	s.judge(&timing, gpuLimits)
	return timing
}

func TestOnlyAChangeBeyondTheNoiseCounts(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for ratio, want := range map[float64]model.Speed{1: model.SameSpeed, 1.03: model.Slower, 0.97: model.Faster} {
		for range 100 {
			if got := simulate(random, ratio); got.Verdict != want {
				t.Fatalf("a ratio of %v gave %s", ratio, got)
			}
		}
	}
}

func TestALargeDifferenceInNoiseIsNotTheSame(t *testing.T) {
	t.Parallel()
	for typical, want := range map[float64]model.Speed{102: model.SameSpeed, 140: model.UnknownSpeed} {
		var s samples
		for i := range 30 {
			s[Before], s[After] = append(s[Before], 100), append(s[After], []float64{50, typical, 200}[i%3])
		}
		var timing model.Timing
		if s.judge(&timing, gpuLimits); timing.Verdict != want || !strings.Contains(timing.String(), timing.Reason) {
			t.Errorf("100 µs against %v gave %s", typical, timing)
		}
	}
}

func floats(values ...float32) state {
	var memory []byte
	for _, value := range values {
		memory = order.AppendUint32(memory, math.Float32bits(value))
	}
	return newState([][]byte{memory})
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	nan := float32(math.NaN())
	for name, c := range map[string]struct {
		element      string
		again, after state
		want         model.Outputs
		newNaNs      uint64
	}{
		"equal":              {"float", floats(1, 2, 0), floats(1, 2, 0), model.Identical, 0},
		"rounding":           {"float", floats(1, 2, 0), floats(1.000001, 2, 1e-7), model.Close, 0},
		"one wrong":          {"float", floats(1, 2, 0), floats(1, 2.001, 0), model.Different, 0},
		"a NaN":              {"float", floats(1, 2, 0), floats(1, nan, 0), model.Different, 1},
		"the noise of a sum": {"float", floats(1, 2.001, 0), floats(1, 1.998, 0), model.Close, 0},
		"beyond that noise":  {"float", floats(1, 2.001, 0), floats(1, 2.1, 0), model.Different, 0},
		"integers are exact": {"int", floats(1, 2, 0), floats(1.000001, 2, 0), model.Different, 0},
	} {
		spans := []span{{name: "out", element: elements[c.element], end: 12}}
		got, differences := judgeOutputs(spans, floats(9, 9, 9), floats(1, 2, 0), c.after, []state{c.again})
		if got != c.want || got != model.Identical && differences[0].NewNaNs != c.newNaNs {
			t.Errorf("%s: %s, %v", name, got, differences)
		}
	}
}

func TestElements(t *testing.T) {
	t.Parallel()
	for words, want := range map[string]string{
		"float4 *": "float", "global half *": "half", "nv_bfloat16 *": "bfloat16", "c10 :: BFloat16 *": "bfloat16", "unsigned char *": "byte",
		"unsigned long long *": "int64", "Accessor < double , 2 , int >": "double", "float * *": "byte", "void *": "byte", "uint32_t *": "unsigned",
	} {
		if got := elementOf(strings.Fields(words)).name; got != want {
			t.Errorf("%s holds %s, not %s", words, got, want)
		}
	}
	if got := readHalf([]byte{0x00, 0xc1}); got != -2.5 {
		t.Errorf("the half 0xc100 is %v", got)
	}
}
