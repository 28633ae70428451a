package query

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestColumnIsThatOfTheSource(t *testing.T) {
	for _, c := range []struct {
		name, line, excerpt, caret string
		column, want               int
	}{
		{"preprocessed", "__device__ int a = a;", "  __attribute__((device)) int a = a;", strings.Repeat(" ", 34) + "^", 33, 20},
		{"inside a macro", "x = M;", "  x = oops;", "      ^", 5, 0},
		{"a tab, in cells", "\tx = oops;", "    3 |         x = oops;", "      |             ^~~~", 13, 6},
		{"wide characters, in bytes", `f("😀", oops);`, `    3 | f("😀", oops);`, "      |         ^", 11, 11},
	} {
		if got := columnIn(c.line, model.Diagnostic{Column: c.column, Detail: []string{c.excerpt, c.caret}}); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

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
