package why

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
)

func editOf(before, after string) *syntax.Edit {
	return syntax.NewEdit(syntax.Parse("", []byte(before)), syntax.Parse("", []byte(after)))
}

func TestRegions(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"comment":            {"a; // x\n", "a; // y\n", nil},
		"line endings":       {"#define A \\\n 1\na;\n", "\xef\xbb\xbf#define A \\\r\n 1\r\na;\r\n", nil},
		"reformat":           {"f(a,\n  b);\n", "f(a, b);\n", nil},
		"space before (":     {"#define F(x) x\n", "#define F (x) x\n", []string{"1 `#define F(x) x` became `#define F (x) x`"}},
		"joined to a define": {"#define A\nb\n", "#define A b\n", []string{"1 its spacing changed"}},
		"two settings": {"#define A 1\n#define B 1\n", "#define A 2\n#define B 2\n",
			[]string{"1 `#define A 1` became `#define A 2`", "2 `#define B 1` became `#define B 2`"}},
		"a value that moved": {"x = 5;\n#else\nx = 3;\n", "x = 2;\n#else\nx = 5;\n", []string{"1 `x = 5;` became `x = 2;`", "3 `x = 3;` became `x = 5;`"}},
		"a new function":     {"void f() {\n  g();\n}\n", "void f() {\n  g();\n}\nvoid h() {\n  g();\n}\n", []string{"4 `void h() { g(); }` was added"}},
		"a deletion":         {"a;\nb;\nc;\n", "a;\nc;\n", []string{"2 `b;` was removed"}},
	} {
		e := editOf(c.before, c.after)
		var got []string
		for _, h := range e.Hunks {
			got = append(got, strconv.Itoa(e.Region(h).Line)+" "+describeChange(e.Region(h)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// Any text, even one that no compiler takes, can be compared, marked and taken back.
func TestUndoGivesTheOldTokens(t *testing.T) {
	pieces := []string{
		"int f() {", "}", "x += 1;", "x += 2; // note", "g(a,", "b);", "", "/* a\nb */", "#if A", "#elif B", "#else", "#endif", "#define A 1",
		"#define F(x) \\\n x", "#define", "#", "#include \"a.h\"", "template <class T> struct S {", "};", "k<<<1, 2>>>();", "operator", "\"open",
	}
	random := rand.New(rand.NewPCG(1, 2))
	tokens := func(src []byte) (words []string) {
		t := syntax.Parse("", src)
		for _, u := range t.Units {
			if u.Directive != "line" {
				words = append(words, t.Words(u.Span)...)
			}
		}
		return words
	}
	for range 3000 {
		var before, after []string
		for range random.IntN(10) {
			piece, fate := pieces[random.IntN(len(pieces))], random.IntN(6)
			if fate != 0 {
				before = append(before, piece)
			}
			if fate != 1 {
				after = append(after, piece)
			}
		}
		e := editOf(strings.Join(before, "\n"), strings.Join(after, "\r\n"))
		for _, h := range e.Hunks {
			describeChange(e.Region(h))
		}
		suspectsOf(e)
		marked(e.After, 0)
		if got, want := tokens(e.Undo(e.Hunks...)), tokens(e.Before.Src); !slices.Equal(got, want) {
			t.Fatalf("undoing %q gives %q, want %q", e.After.Src, got, want)
		}
	}
}

func TestSuspectsFollowUsesWithinTheFile(t *testing.T) {
	const before = `#define STEP 1
#define TWICE (2 * STEP)
__device__ int inner() { return TWICE; }
template <int N> __global__ void __launch_bounds__(N) outer(int* p) { *p = inner(); }
__device__ int other() { return 0; }
`
	got := SuspectsOf([]byte(before), []byte(strings.Replace(before, "STEP 1", "STEP 2", 1)))
	if want := (Suspects{"STEP", "TWICE", "inner", "outer"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
