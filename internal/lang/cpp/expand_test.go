//go:build !quick

package cpp

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const stringMacros = "#define S_(...) #__VA_ARGS__\n#define S(...) S_(__VA_ARGS__)\n#define CAT_(a, b) a ## b\n#define CAT(a, b) CAT_(a, b)\n"

var expandCases = []struct{ macros, operand string }{
	{"#define ROOT OpenCL", "S(ROOT/inc_md5.cl)"},
	{"#define ROOT /usr/share/hash-cat/6.2", "S(ROOT/1x.cl)"},
	{"#define N 90", "S(CAT(sm_, N)/CAT_(k, N).h)"},
	{"#define E", "S( a  E b E.c E)"},
	{"#define F(x, y) x/y. x", "S(F( a , b )F(,c)F(d,))"},
	{"#define A A/B\n#define B A.h", "S(A B)"},
	{"#define F(x) x G\n#define G(x) F(x)", "S(F(1)(2)(3))"},
	{"#define F(x) [x]\n#define G F", "S(G G (1) F(F(2)) F((a,b)))"},
	{"#define F(a, ...) a __VA_OPT__(- __VA_ARGS__).h", "S(F(a) F(a, b, c))"},
	{"#define F(a, ...) a##__VA_OPT__(x)##a #__VA_OPT__(a  a)", "S(F(a) F(b, 1))"},
	{"#define F(a, rest...) g(a, ##rest)", "S(F(1) F(1,2,3))"},
	{"#define F(a, b, c) a ## b ## c", "S(F(,,) F(1,,) F(,2,3) F(x y,,z w))"},
	{"#define O a ## b\n#define ab done\n#define P (x)", "S(O P)"},
	{"#define F() f", `S(F() "q\n" '\'')`},
}

func TestExpansionIsSpelledAsByGCC(t *testing.T) {
	for _, c := range expandCases {
		src := stringMacros + c.macros + "\n"
		cmd := exec.Command("g++", "-std=gnu++20", "-E", "-P", "-x", "c++", "-")
		cmd.Stdin = strings.NewReader(src + c.operand)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", c.operand, err)
		}
		want := strings.TrimSpace(string(out))
		x := NewMacros(Scan([]byte(src)), nil).Expand(c.operand)
		if len(x.Headers) != 1 || `"`+x.Headers[0].Name+`"` != want || !x.Complete {
			t.Errorf("%s with %q: got %+v, want %s", c.operand, c.macros, x.Headers, want)
		}
	}
}

func TestEveryDefinitionIsTried(t *testing.T) {
	file := Scan([]byte("#if A\n#define T half\n#else\n#define T float\n#endif\n#if 0\n#define T dead\n#endif\n#undef D"))
	macros := NewMacros(Defines([]string{"H(x)=<D/x/x.h>", "D=gpu"}), []*File{file})
	var got []string
	for _, h := range macros.Expand("H(T)").Headers {
		got = append(got, fmt.Sprint(h.Name, " ", h.Angled))
	}
	slices.Sort(got)
	want := "D/T/T.h true,D/float/float.h true,D/half/half.h true,gpu/T/T.h true,gpu/float/float.h true,gpu/half/half.h true"
	if strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
}

func TestExpansionStopsAtItsLimits(t *testing.T) {
	doubling, choices, names := "", "", ""
	for i := range 60 {
		doubling += fmt.Sprintf("#define D%d D%d D%d\n", i, i+1, i+1)
		choices += fmt.Sprintf("#define C%d a\n#define C%d b\n", i, i)
		names += fmt.Sprintf("C%d/", i)
	}
	for _, c := range []struct{ macros, operand string }{
		{doubling, "D0"},
		{choices, "S(" + names + ")"},
		{"", strings.Repeat("S(", 5000) + strings.Repeat(")", 5000)},
		{"#define T(x) CAT(x, x)", strings.Repeat("T(", 60) + "a" + strings.Repeat(")", 60)},
	} {
		if NewMacros(Scan([]byte(stringMacros)), []*File{Scan([]byte(c.macros))}).Expand(c.operand).Complete {
			t.Errorf("%.30s: claims to be complete", c.operand)
		}
	}
}

// A macro that may be undefined gives all that it gives when certain.
func FuzzExpand(f *testing.F) {
	for _, c := range expandCases {
		f.Add(stringMacros+c.macros, c.operand)
	}
	f.Fuzz(func(t *testing.T, macros, operand string) {
		file := Scan([]byte(macros))
		certain, possible := NewMacros(file, nil).Expand(operand), NewMacros(&File{}, []*File{file}).Expand(operand)
		for _, h := range certain.Headers {
			if possible.Complete && !slices.Contains(possible.Headers, h) {
				t.Fatalf("%+v is not among %+v", h, possible.Headers)
			}
		}
		if !certain.HoldsFor(NewMacros(file, nil)) {
			t.Fatal("an expansion does not hold for its own macros")
		}
	})
}
