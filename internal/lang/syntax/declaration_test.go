package syntax

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// describe gives each declaration as its names, with () for a function, {} for a body, and the marks of its space.
func describe(source string) string {
	var all []string
	for _, d := range Parse("", []byte(source)).Outline().All {
		if d.IsEmpty() {
			continue
		}
		text := strings.Join(d.Names, ",")
		for _, mark := range []struct {
			has  bool
			text string
		}{{d.IsFunction, "()"}, {!d.Body.IsEmpty(), "{}"}, {d.IsEntry, ":entry"}, {!d.IsEntry && d.IsDeviceOnly(), ":device"}} {
			if mark.has {
				text += mark.text
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestDeclarations(t *testing.T) {
	for source, want := range map[string]string{
		"int a = f(1), b[2]; void g(int); namespace n { extern \"C\" { int h() { return 1; } } }":        "a,b g() h(){}",
		"template <int N = (1 > 2)> __global__ void __launch_bounds__(N) k(A<B<N>> p) {}":                "k(){}:entry",
		"template <bool B = X < Y> __device__ int f() { return 1; } int host() { return 2; }":            "f(){}:device host(){}",
		"__attribute__((device)) int f() {} __host__ __device__ int g() {} __device__ constexpr h();":    "f(){}:device g(){} h()",
		"struct S : B<int> { int n = 1; S() : n{1}, m(2) {} public: __device__ int f() const {} } s;":    "S(){} f(){}:device S,s",
		"struct ALIGN(16) V { float x; }; typedef struct { int a; } P;":                                  "V P",
		"enum class E : int { A = 1, B }; typedef void (*Callback)(int); using T = S<1>;":                "E,A,B Callback T",
		"bool operator<(A a, A b) {} struct F { int operator()(int) {} };":                               "operator<(){} operator()(){} F",
		"using namespace std; namespace cg = groups; int x;":                                             " cg x",
		"auto f = [] __device__ (int) { return 1; }; int g() {}":                                         "f g(){}",
		"BEGIN(ns) BOUNDS(256) __global__ void k() {} TEST(a, b) {}":                                     "k(){}:entry TEST(){}",
		"kernel void a() {} __kernel __attribute__((x(1))) void b() {} void kernel(int n) {}":            "a(){}:entry b(){}:entry kernel(){}",
		"cbuffer C { float x; } float4 main() : SV_Target { return x; }":                                 "C,x main(){}",
		"layout(binding = 0) buffer B { float v[]; } b; void main() {}":                                  "B,b,v main(){}",
		"#define DEV __device__ inline\n#define K extern \"C\" __global__\nDEV int f() {} K void k() {}": "f(){}:device k(){}:entry",
		"#if A\n#define DEV __device__\n#else\n#define DEV\n#endif\nDEV int f() {}":                      "f(){}",
		"#if A\n#define DEV\n#else\n#define DEV __device__\n#endif\nDEV int f() {}":                      "f(){}",
		"#if A\nvoid f(int) {\n#else\nvoid f(long) {\n#endif\n}\nvoid g() {}":                            "f(){} g(){}",
	} {
		if got := describe(source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestBalanced(t *testing.T) {
	for source, want := range map[string]bool{
		"#ifdef __cplusplus\nextern \"C\" {\n#endif\nint f();\n#ifdef __cplusplus\n}\n#endif": true,
		"#if A\nvoid f() {}\n#else\nvoid g() {}\n#endif":                                      true,
		"namespace n {\n#if A\nvoid f(int) {\n#else\nvoid f(long) {\n#endif\n}\n}}":           false,
		"void f() {": false,
	} {
		if got := Parse("", []byte(source)).Balanced(); got != want {
			t.Errorf("%q: got %v", source, got)
		}
	}
}

func TestDefinitions(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"__global__ void k(int);\nvoid host() {\n  k<<<1, 1>>>(f(2));\n  if (k(1)) {}\n  return k(1);\n}", "[]"},
		{"template <int N>\n__global__ void __launch_bounds__(256)\nk(int (*f)(int),\n  int n) {\n  {}\n}", "[{3 6}]"},
		{"template <> __global__ void ns::k<4, A<2>>(int) noexcept {}\n// void k() {}\n#define M void k() {}", "[{1 1}]"},
		{"#if A\r\nvoid k() {}\r\n#else\r\nvoid k() {\r\n}\r\n#endif", "[{2 2} {4 5}]"},
		{"KERNEL_FQ void k (KERN_ATTR ())\n{", "[{1 2}]"},
	} {
		if got := fmt.Sprint(Parse("", []byte(c.text)).Definitions()["k"]); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

// An autosave can leave any text.
func TestDeclarationsOfBrokenSourcesLieInsideThem(t *testing.T) {
	words := strings.Fields(`k K ( ) [ ] { } < > >> , ; = : :: * template struct namespace using extern "C" operator public kernel void __device__ __attribute__`)
	words = append(words, "\n#define ", "\n#if ", "\n#else\n", "\n#endif\n", "\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var source string
		for range random.IntN(14) {
			source += words[random.IntN(len(words))] + " "
		}
		file := Parse("", []byte(source))
		file.Definitions()
		for _, d := range file.Outline().All {
			if d.End > len(file.Outline().Words) || d.Body.End > d.End || d.Parameters.End > d.End || d.IsFunction && d.Parameters.IsEmpty() {
				t.Fatalf("%q: %+v", source, d)
			}
		}
		var host HostSide
		host.Add([]byte(source), 1)
		host.Sum()
	}
}
