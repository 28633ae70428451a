package live

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func TestAProgramWithAnOldBlockSizeIsNotCurrent(t *testing.T) {
	today, old := capture.Inputs{Host: digest.OfFields("256")}, capture.Inputs{Host: digest.OfFields("512")}
	for name, c := range map[string]struct {
		base     capture.Baseline
		embedded bool
		want     model.CodeVerdict
	}{
		"the same host side":      {capture.Baseline{Inputs: today}, true, ""},
		"another host side":       {capture.Baseline{Inputs: old}, true, model.CodeStale},
		"an unknown host side":    {capture.Baseline{Inputs: today, Doubt: "k.cu was saved later"}, true, model.CodeUnknown},
		"a cubin, which has none": {capture.Baseline{Inputs: old}, false, ""},
	} {
		l := &link{base: &c.base}
		l.Module.Embedded = c.embedded
		if got, _ := l.checkHostSide(&build{Inputs: today}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
