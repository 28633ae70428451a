package gpubin

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func TestSummaries(t *testing.T) {
	f := func(symbol, arch string, registers, spills int) model.Function {
		return model.Function{
			Name: Demangle(symbol), Symbol: symbol, Arch: arch, Registers: registers, Spills: spills,
			Hash: digest.Of([]byte{byte(registers), byte(spills)}),
		}
	}
	of := func(functions ...model.Function) *Binary { return &Binary{Functions: functions} }
	const softmax = "_ZN2nn7softmaxIfLi4EEEvPT_"
	long := strings.Repeat("x", 500)
	before := of(f(softmax, "sm_80", 32, 0), f(softmax, "sm_90", 32, 0), f("scale", "sm_90", 8, 0))
	for _, c := range []struct {
		before, after *Binary
		want          string
	}{
		{before, before, "no function changed"},
		{nil, before, "2 functions added"},
		{before, nil, "2 functions removed"},
		{before, of(f(softmax, "sm_80", 40, 0), f(softmax, "sm_90", 40, 0), f("shift", "sm_90", 8, 0)),
			"1 function changed, 1 added, 1 removed, softmax 32 → 40 registers"},
		{before, of(f(softmax, "sm_80", 33, 0), f(softmax, "sm_90", 64, 0), f("scale", "sm_90", 9, 16)),
			"2 functions changed, scale 0 → 16 bytes spilled, softmax 32 → 64 registers"},
		{of(f(long, "sm_90", 8, 0)), of(f(long, "sm_90", 9, 0)), "1 function changed, " + long[:31] + "… 8 → 9 registers"},
	} {
		if got := Summarize(Compare(c.before, c.after)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
