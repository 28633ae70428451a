package slice

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var spelled = strings.NewReplacer("GLOBAL", "__attribute__((global))", "DEVICE", "__attribute__((device))", "CONSTANT", "__attribute__((constant))")

func unitOf(text string) *Unit { return Parse("# 1 \"k.cu\"\n" + spelled.Replace(text) + "\n") }

// In each case, the slice for k must have every word that starts with "yes", and none that starts with "no".
var cuts = []struct{ name, text string }{
	{"what is reached", `
		DEVICE int yes1() { return 1; } DEVICE int yes2() { return yes1(); } DEVICE int no1() { return 2; }
		void no2() { no1(); } GLOBAL void k(int *x) { *x = yes2(); }`},
	{"a host function has no body", `
		struct no1 {}; struct S { void yes1() { no1 x; } void no2() {} int yes2; virtual void yes3(); };
		GLOBAL void k(S *s) { using T = decltype(s->yes1()); }`},
	{"a namespace is not the function of its name", `
		namespace std { struct yes1 {}; } namespace at { struct no1; void std(no1); GLOBAL void k(std::yes1) {} } using namespace at;`},
	{"another namespace's name", `
		namespace a { struct S { int yes1; }; } namespace b { struct S { int no1; }; } GLOBAL void k(a::S) {}`},
	{"an inline namespace, an alias and a directive in a block", `
		namespace a { inline namespace v1 { DEVICE void f() { yes1; } DEVICE void g() { yes2; } } }
		GLOBAL void k() { namespace n = a; n::f(); { using namespace a; g(); } }`},
	{"a namespace that comes later", `
		namespace a { namespace d { DEVICE void yes1(); DEVICE void f() { d::yes1(); } } }
		namespace a { namespace d { namespace d {} } } GLOBAL void k() { a::d::f(); }`},
	{"a directive does not hide a nearer namespace", `
		namespace far { namespace d { DEVICE void f() { no1; } } }
		namespace a { namespace d { DEVICE void f() { yes1; } } DEVICE void g() { using namespace far; d::f(); } } GLOBAL void k() { a::g(); }`},
	{"an overload that a conversion reaches", `
		struct yes1 { DEVICE yes1(float); }; DEVICE void f(yes1); DEVICE void f(...); GLOBAL void k() { f(1.0f); }`},
	{"an overload for a template that nothing names", `
		template <class T> struct no1 {}; template <class T> DEVICE void f(T) { yes1; } template <class T> DEVICE void f(no1<T>); GLOBAL void k() { f(1); }`},
	{"operators, by their types and through typedefs", `
		struct A {}; struct no1 {}; typedef A Alias;
		DEVICE A operator+(Alias a, Alias) { yes1; } DEVICE no1 operator+(no1, no1); GLOBAL void k(A a) { a + a; }`},
	{"specialisations, by their types", `
		struct A {}; struct no1 {}; template <class T, class = void> struct Traits {}; template <class...> using void_t = void; struct yes3;
		template <> struct Traits<A> { int yes1; }; template <> struct Traits<no1> {}; template <class T> struct Traits<T, void_t<T, yes3>> { int yes2; };
		GLOBAL void k(Traits<A>) {}`},
	{"a function that its argument's namespace supplies", `
		namespace n { struct A {}; DEVICE void f(A) { yes1; } } namespace m { struct no1 {}; DEVICE void f(no1); } GLOBAL void k(n::A a) { f(a); }`},
	{"a member that is defined outside", `
		struct S { DEVICE void f(); DEVICE void no1(); DEVICE S(); int x, y; };
		DEVICE void S::f() { yes1; } DEVICE void S::no1() {} DEVICE S::S() : x{1}, y{2} { yes2; } GLOBAL void k() { S().f(); }`},
	{"comparisons among template arguments", `
		template <bool> struct If {}; template <int N, class = If<N<0>> struct yes1 {}; struct no1 {}; GLOBAL void k(yes1<1>) {}`},
	{"concepts", `
		template <class T> concept yes1 = true; template <class T> concept yes2 = requires(T t) { { t } -> yes1; }; struct no1 {};
		template <class T> requires requires(T t) { t; } using yes3 = T; template <yes2 T> DEVICE void f(yes3<T>) {} GLOBAL void k() { f<int>(1); }`},
	{"C's declarations", `
		typedef struct { int yes1; } A, *Pointer; typedef void (*yes2)(int); enum { first, yes3 }; enum no2 { no3 }; int (yes4)(int);
		struct no4 { int x; } __attribute__((packed)); GLOBAL void k(A, yes2) { first; yes4(1); }`},
	{"all constant memory, and what a pragma names", `
		CONSTANT int yes1[4]; constexpr int yes2 = 2; DEVICE int no1;
		GLOBAL void k() {
#pragma unroll yes2
		}`},
}

func TestWhatASliceKeeps(t *testing.T) {
	for _, c := range cuts {
		text := c.text
		got := newReader(strings.ReplaceAll(unitOf(text).Of([]Instance{"k()"}), "#pragma unroll yes2", ""), place{}).all().words()
		for _, word := range newReader(text, place{}).all().words() {
			if kept := slices.Contains(got, word); strings.HasPrefix(word, "yes") && !kept || strings.HasPrefix(word, "no") && kept {
				t.Errorf("%s: %s is kept: %v", c.name, word, kept)
			}
		}
	}
}

func TestASliceKeepsLineNumbers(t *testing.T) {
	text := unitOf("struct no {};\n\nstruct S {\n void dropped() {\n }\n#define X 1\n int field;\n};\nGLOBAL void k(S) {}").Of([]Instance{"k(S)"})
	lines := map[string]int{}
	for r := newReader(text, place{}); !r.atEnd(); r.advance() {
		lines[r.ahead.text] = r.aheadPlace.line
	}
	if lines["field"] != 7 || lines["global"] != 9 || strings.Contains(text, "#define") {
		t.Errorf("got\n%s", text)
	}
}

func TestAnOverloadedKernelIsNamedWithItsType(t *testing.T) {
	u := unitOf("namespace { template <int> GLOBAL void k(int *) {} template <int> GLOBAL void k(float *) {} }")
	if got := u.addresses([]Instance{"void (anonymous namespace)::k<3>(float*)"}); !strings.Contains(got, "(void (*)(float*))&k<3>;") {
		t.Error(got)
	}
}

func TestEdits(t *testing.T) {
	const source = `
		constexpr int kWidth = 32; constexpr int kThreads = 64; constexpr int kUnroll = 2; using Real = float;
		struct Ops { static DEVICE int twice(int x) { return 2 * x; } static DEVICE int unused() { return 7; } void usage() { puts("usage"); } };
		template <class T, int N> GLOBAL void k(T *x) { *x = Ops::twice(N) + kUnroll; }
		GLOBAL void plain(int *x) { *x = 11; }
		template <class F> GLOBAL void each(F f) { f(); }
		DEVICE int said(); int said() { return 21; } struct In { DEVICE int said(); }; int In::said() { return 22; }
		constexpr int pick() { return 12; }
		void run(Real *x, Vector v, int count) {
			const int rows = 100; const int tile = 16; int limit = 5; char buffer[20];
			std::cout << "start" << 1.5;
			for (int i = 0; i < 10; i++) k<Real, kWidth><<<rows, kThreads>>>(x);
			k<int, tile><<<1, 1>>>(nullptr); k<int, 8><<<2, 2>>>(nullptr); each<<<3, 3>>>(limit);
			if constexpr (3 > 4) k<int, pick()><<<1, 1>>>(nullptr);
			each<<<1, 1>>>([=] DEVICE { printf("device"); });
			each<<<1, 1>>>([=] { printf("either"); });
		}`
	instances := []Instance{"void k<float, 32>(float*)", "plain(int*)"}
	type outcome struct {
		hostOnly, keepsInstances bool
		reaches                  string
	}
	inert, steers := outcome{true, true, ""}, outcome{}
	for _, c := range []struct {
		old, now string
		want     outcome
	}{
		{`"start"`, `"begin now"`, inert},
		{`"usage"`, `"help"`, inert},
		{"i < 10", "i < 20", inert},
		{"rows = 100", "rows = 200", inert},
		{"<<<2, 2>>>", "<<<2, 4>>>", inert},
		{"<< 1.5;", `<< 1.5; if (count > 3) { printf("%d", count + limit); }`, inert},
		{"<< 1.5;", "<< v[0];", steers},
		{"<< 1.5;", "<< 1.5; v = v;", steers},
		{"tile = 16", "tile = 32", steers},
		{"k<int, 8>", "k<int, 9>", steers},
		{"buffer[20]", "buffer[21]", steers},
		{"3 > 4", "5 > 4", steers},
		{"int limit", "long limit", steers},
		{"return 12", "return 13", steers},
		{`"device"`, `"on the GPU"`, steers},
		{"return 21", "return 23", outcome{false, true, ""}},
		{"return 22", "return 23", outcome{false, true, ""}},
		{`"either"`, `"both"`, outcome{false, true, ""}},
		{"kWidth = 32", "kWidth = 64", steers},
		{"Real = float", "Real = double", steers},
		{"kThreads = 64", "kThreads = 128", outcome{false, true, ""}},
		{"kUnroll = 2", "kUnroll = 3", outcome{false, true, "k"}},
		{"2 * x", "3 * x", outcome{false, true, "k"}},
		{"return 7", "return 8", outcome{false, true, ""}},
		{"*x = 11;", "\n#pragma unroll\n*x = 11;", outcome{false, true, "plain"}},
		{"GLOBAL void plain", "DEVICE void added() {} GLOBAL void plain", outcome{false, true, ""}},
		{"*x = 11;", "\n\n*x  =  11;", outcome{false, true, ""}},
	} {
		before := unitOf(source)
		e := Compare(before, before.Edited(strings.Replace(before.Text(), spelled.Replace(c.old), spelled.Replace(c.now), 1)))
		got := outcome{hostOnly: e.IsHostOnly(), keepsInstances: e.KeepsInstances()}
		for _, i := range e.Reaches(instances) {
			got.reaches += instances[i].plainName()
		}
		if got != c.want {
			t.Errorf("%s → %s: got %+v, want %+v", c.old, c.now, got, c.want)
		}
	}
}

func TestEditsThatAProgramMayRun(t *testing.T) {
	const source = `DEVICE int helper(); constexpr int shared() { return 1; }
		GLOBAL void k(int *x) { *x = shared() + 2; }
		void run() { check(3, 7); }`
	for _, c := range []struct {
		pairs            []string
		deviceOnly, adds bool
	}{
		{[]string{"+ 2", "+ 5"}, true, false},
		{[]string{"+ 2", "+ helper()"}, true, true},
		{[]string{"+ 2", "\n+ 5", "check(3", "check(4"}, true, false},
		{[]string{"+ 2", "+ 5", "check(3", "check(4"}, false, false},
		{[]string{"+ 2", "\n+ 5", "3, 7", "4, 9"}, false, false},
		{[]string{"return 1", "return 6"}, false, false},
		{[]string{"int *x", "long *x"}, false, false},
	} {
		e := Compare(unitOf(source), unitOf(strings.NewReplacer(c.pairs...).Replace(source)))
		if deviceOnly, adds := e.IsDeviceOnly(), e.AddsDeclarations([]Instance{"k()"}); deviceOnly != c.deviceOnly || adds != c.adds {
			t.Errorf("%q: device only: %v; adds: %v", c.pairs, deviceOnly, adds)
		}
	}
}

// People save code that does not compile. Edited must also agree with Parse on it.
func TestBrokenCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		before := unitOf(cuts[random.IntN(len(cuts))].text)
		words := strings.SplitAfter(strings.NewReplacer("(", " ( ", "<", " < ", "::", " :: ").Replace(before.Text()), " ")
		for range 1 + random.IntN(3) {
			words[3+random.IntN(len(words)-3)] = append(words, "", "", "", "} ", "{ ", "operator ", "\n#")[random.IntN(len(words)+7)]
		}
		checkEdit(t, before, strings.Join(words, ""))
	}
}

func FuzzEdit(f *testing.F) {
	for _, c := range cuts {
		f.Add(spelled.Replace(c.text), spelled.Replace(c.text)+"int x;")
	}
	f.Fuzz(func(t *testing.T, before, after string) { checkEdit(t, Parse(before), after) })
}

func checkEdit(t *testing.T, before *Unit, text string) {
	after := before.Edited(text)
	if !slices.EqualFunc(after.decls, Parse(text).decls, func(a, b *decl) bool { return a.sum == b.sum && a.place == b.place }) {
		t.Fatalf("the edited unit is not the parsed one:\n%s", text)
	}
	e := Compare(before, after)
	e.IsHostOnly()
	e.KeepsInstances()
	e.NewCode()
	e.Reaches([]Instance{"k()", "other()"})
	e.Covers(func(string) bool { return true }, 1)
	after.Of([]Instance{"k()"})
}
