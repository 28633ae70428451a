package why

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// searchIn searches a kernel's source, a.cu, and one other file of the project.
func searchIn(source *syntax.File, other string) launchSearch {
	host := syntax.Parse("host", []byte(other))
	return launchSearch{
		own: func(string) []*syntax.File { return []*syntax.File{source} }, others: func(string) []*syntax.File { return []*syntax.File{host} },
		show: func(path string) string { return path },
	}
}

func TestWhereAFunctionIsLaunched(t *testing.T) {
	const kernels = "__global__ void j() {} template <int N> __global__ void __launch_bounds__(64) k() {}\n"
	for name, c := range map[string]struct{ source, other, want string }{
		"plainly":          {"int main() { k<<<1, 1>>>(); }", "", "[a.cu:2: launches k in `main`]"},
		"an instance":      {"void f() {\n k<A<2>, 3><<<1, 1>>>(); }", "", "[a.cu:3: launches k in `f`]"},
		"by HIP's macro":   {"int main() { if (big) hipLaunchKernelGGL((k<2>), 1, 1); }", "", "[a.cu:2: launches k in `main`, under `if (big)`]"},
		"after an if":      {"int main() { if (a) { j<<<1, 1>>>(); } if (b) f(); k<<<1, 1>>>(); }", "", "[a.cu:2: launches k in `main`]"},
		"in an else":       {"int main() { if (a) j<<<1, 1>>>(); else { k<<<1, 1>>>(); } }", "", "[a.cu:2: launches k in `main`, under the `else` of `if (a)`]"},
		"in an else if":    {"int main() { if (a) {} else if (b) { for (;;) k<<<1, 1>>>(); } }", "", "[a.cu:2: launches k in `main`, under `if (b)`]"},
		"under a macro":    {"int main() {\n#ifdef NEW\nk<<<1, 1>>>();\n#endif\n}", "", "[a.cu:4: launches k in `main`, under `#ifdef NEW`]"},
		"in another file":  {"", "__global__ void k(); void f() { k<<<1, 1>>>(); }", "[host:1: launches k in `f`]"},
		"by name":          {"", `int main() { clCreateKernel(p, "k", 0); }`, "[host:1: names k in `main`]"},
		"by pasting":       {"#define RUN(n) k##n<<<1, 1>>>()\nint main() { RUN(); }", "", "[]"},
		"through a table":  {"auto table = {j, k<1>};", "", "[]"},
		"nowhere":          {"int main() { /* k<<<1, 1>>>(); */ puts(\"k failed\"); cudaFuncSetAttribute(k<1>, 0); }", "", "[] kdev finds no launch of k"},
		"under #if 0":      {"int main() {\n#if 0\nk<<<1, 1>>>();\n#endif\n}", "", "[] kdev finds no launch of k"},
		"another's k":      {"int main() {}", "__global__ void k() {} int main() { k<<<1, 1>>>(); }", "[] kdev finds no launch of k"},
		"by a dead caller": {"void f() { k<<<1, 1>>>(); }\nint main() {}", "", "only through `f`, which nothing in the project calls"},
		"from elsewhere":   {"void f() { k<<<1, 1>>>(); }", "static void g() { f(); } void h() { g(); }", "[a.cu:2: launches k in `f` host:1: calls `f` in `g` host:1: calls `g` in `h`]"},
		"by two callers":   {"void f() { k<<<1, 1>>>(); } static void g() { f(); }", "void h() { f(); }", "[a.cu:2: launches k in `f`]"},
		"by a version": {
			"void f() { k<<<1, 1>>>(); }\nvoid g(int n) { switch (n) { case 1: j<<<1, 1>>>(); break;\n case 2: f(); break; } }", "",
			"[a.cu:2: launches k in `f` a.cu:4: calls `f` in `g`, under `case 2:` of `switch (n)`]",
		},
	} {
		facts, dead := searchIn(syntax.Parse("a.cu", []byte(kernels+c.source)), c.other).trace("k")
		if got := fmt.Sprint(facts, " ", dead); !strings.Contains(got, c.want) || (dead == "") != strings.HasSuffix(c.want, "]") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// In each source, @ stands for the edited value.
func TestADefaultThatSomethingOverrides(t *testing.T) {
	for name, c := range map[string]struct{ source, fix string }{
		"a template's":       {"template <class T, int N = @> __global__ void k() {}\nvoid f() { k<pair<int, int>, 4><<<2, 2>>>(); }", "change `4` at a.cu:2"},
		"a class's":          {"template <int N = max(2, @)> struct S {};\nS<8> s;", "change `8` at a.cu:2"},
		"through a macro":    {"#define B @\ntemplate <int N = B> __global__ void k() {}\ntemplate __global__ void k<4>();", "change `4` at a.cu:3"},
		"a function's":       {"__device__ int g(int a, int n = @) { return n; }\n__global__ void k(int *p) { *p = g(min(2, 3), 4); }", "change `4` at a.cu:2"},
		"a kernel's":         {"__global__ void k(int n = @) {}\nvoid f() { k<<<2, 2>>>(4); }", "change `4` at a.cu:2"},
		"one that is in use": {"template <int N = @> __global__ void k() {}\nvoid f() { k<4><<<2, 2>>>(); k<<<2, 2>>>(); }", ""},
		"no default":         {"void f() { for (int i = @; i < 4; i++) g(i); }", ""},
		"a shader's":         {"layout(constant_id = 7) const uint N = @;", "specialization constant 7"},
		"a shader's macro":   {"#define D @\nlayout(constant_id = 7) const uint N = D;", "specialization constant 7"},
		"HLSL's":             {"[[vk::constant_id(7)]] const int N = @;", "specialization constant 7"},
		"a workgroup's":      {"layout(local_size_x = @) in;\nlayout(local_size_x_id = 7) in;", "specialization constant 7"},
		"a shader's id":      {"layout(constant_id = @) const uint N = 4;", ""},
		"a fixed workgroup":  {"layout(local_size_x = @, local_size_y_id = 7) in;", ""},
		"a variable's":       {"__constant__ int c = @;\nvoid f(int v) { cudaMemcpyToSymbol(c, &v, 4); }", "copied at a.cu:2"},
	} {
		e := syntax.NewEdit(syntax.Parse("a.cu", []byte(strings.Replace(c.source, "@", "0", 1))), syntax.Parse("a.cu", []byte(strings.Replace(c.source, "@", "1", 1))))
		f, search := model.Explanation{Verdict: model.WhySameCode}, searchIn(e.After, "")
		noteOverriddenDefault(&f, e, e.Hunks[0], search)
		noteHostOverride(&f, e, e.Hunks[0], search)
		if !strings.Contains(f.Fix, c.fix) || (f.Fix == "") != (c.fix == "") {
			t.Errorf("%s: got the fix %q", name, f.Fix)
		}
	}
}

// An autosave can leave any text, and a header can hold half a bracket.
func TestSearchesSurviveBrokenSources(t *testing.T) {
	words := strings.Fields("k k ( ) { } < > >> <<< >>> , ; = : if else case switch template void __global__ constant_id local_size_x ## 1 \"k\" operator struct")
	words = append(words, "\n", "\n#define ", "\n#if ", "\n#else\n", "\n#endif\n", "\n#ifndef k\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var source string
		for range 1 + random.IntN(16) {
			source += words[random.IntN(len(words))] + " "
		}
		a := syntax.Parse("a.cu", []byte(source))
		facts, _ := searchIn(a, source).trace("k")
		for i := range a.Tokens {
			if p, found := defaultOf(a.At(i)); found {
				p.argument(a.At(random.IntN(len(a.Tokens))))
			}
			specializationID(a.At(i))
			contextOf(a.At(i))
		}
		for _, fact := range facts {
			if fact.Line < 1 || fact.Line > strings.Count(source, "\n")+1 {
				t.Fatalf("%q: %s is on no line", source, fact)
			}
		}
	}
}
