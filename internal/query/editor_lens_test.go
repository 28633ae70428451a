package query

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestManyInstancesShareALens(t *testing.T) {
	before := model.Function{Name: "k<1>()", Symbol: "k", Registers: 32}
	after := model.Function{Name: "k<1>()", Symbol: "k", Registers: 64, Spills: 8}
	got := strings.Join(ranges([]instance{
		{Delta: model.Delta{Function: before, Before: &before, Change: model.Same}, since: "mark a"},
		{Delta: model.Delta{Function: after, Before: &before, Change: model.Changed}, since: "mark a"},
	}, 5), "|")
	if want := "2 of 5 instances built|32–64 registers|0–8 bytes spilled||since mark a: 1 function changed, k"; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s...", got, want)
	}
}
