package compilerlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestColumnsAreThoseOfTheUsersLines(t *testing.T) {
	const source = "\ufeff__device__ int a = first;\r\n\tx[0]   =   TWICE(1.0f) /* why */  +    nope;\r\nx = M;\r\n\tint b = clang;\r\n"
	const log = `k.cu(1): error: identifier "first" is undefined
  __attribute__((device)) int a = first;
                                  ^

k.cu(2): error: identifier "nope" is undefined
   x[0] = ((1.0f) + (1.0f)) + nope;
                              ^

k.cu(3): error: identifier "oops" is undefined
  x = oops;
      ^

gone.h(1): error: identifier "oops" is undefined
  x = oops;
      ^

k.cu:4:10: error: use of undeclared identifier 'clang'
        int b = clang;
                ^
`
	all := Parse([]byte(log), Tail)
	CorrectColumns(all, func(file string) []byte { return map[string][]byte{"k.cu": []byte(source)}[file] })
	var got []int
	for _, d := range all {
		got = append(got, d.Column)
	}
	if want := "[20 41 0 0 10]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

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
		if got := ColumnIn(c.line, model.Diagnostic{Column: c.column, Detail: []string{c.excerpt, c.caret}}); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
