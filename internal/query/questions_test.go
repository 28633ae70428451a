package query

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestAVerdictIsJudgedAgainWhenAProcessRunsOtherCode(t *testing.T) {
	with := func(running bool, f model.Launched) string {
		return deliveryOf(&model.Snapshot{Processes: []model.Process{{PID: 7, Running: running, Functions: []model.Launched{f}}}})
	}
	current := with(true, model.Launched{Verdict: model.CodeCurrent, Launches: 1})
	for _, c := range []struct {
		name, delivery string
		again          bool
	}{
		{"it launches more", with(true, model.Launched{Verdict: model.CodeCurrent, Launches: 2}), false},
		{"its code is old", with(true, model.Launched{Verdict: model.CodeStale, Launches: 1}), true},
		{"it has ended", with(false, model.Launched{Verdict: model.CodeCurrent, Launches: 1}), true},
		{"there is none", deliveryOf(&model.Snapshot{}), true},
	} {
		if again := c.delivery != current; again != c.again {
			t.Errorf("%s: judged again is %v", c.name, again)
		}
	}
}
