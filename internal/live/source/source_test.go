package source

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const sharedHeader = `#pragma once
#define WIDTH 64
#define GROUP (WIDTH * 2)
#define GAIN 3
constexpr int kRows = 4;
constexpr float kEpsilon = 1e-5f;
enum Mode { Fast = 1, Exact = 2 };
typedef struct { float a; int b; } Pair;
struct Functor { int n; __device__ int operator()(int x) const { return x + 10; } };
static inline int tiles(int n) { return n / kRows; }
__device__ inline int helper(int x) { return x * 20; }
using namespace v1;
namespace cfg = v1;
struct ALIGN(16) Vector { float lanes[4]; };
inline int kernel(int n) { return n + 30; }
#if GAIN > 5
#define EXTRA 1
#endif
`

func TestSharedChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, host, want string }{
		{"WIDTH 64", "WIDTH 32", "int main() { return GROUP; }", "GROUP"},
		{"WIDTH 64", "WIDTH 32", "static int n = WIDTH; int main() { return n; }", "n"},
		{"WIDTH 64", "WIDTH 32", "int main() { return GAIN; }", ""},
		{"using namespace v1", "using namespace v2", "int main() { return 0; }", anyName},
		{"cfg = v1", "cfg = v2", "int main() { return cfg::n; }", "cfg"},
		{"float lanes[4]", "float lanes[8]", "int main() { return sizeof(Vector); }", "Vector"},
		{"return n + 30", "return n + 31", "int main() { return kernel(1); }", "kernel"},
		{"WIDTH 64", "WIDTH /* wide */ 64", "int main() { return WIDTH; }", ""},
		{"kRows = 4", "kRows = 8", "namespace app { int run() { return tiles(9); } }", "tiles"},
		{"1e-5f", "1e-6f", "int main() { return tiles(kRows); }", ""},
		{"Exact = 2", "Exact = 3", "int main() { return Exact; }", "Exact"},
		{"float a; int b;", "int b; float a;", "int main() { Pair p; }", "Pair"},
		{"x + 10", "x + 11", "int main() { Functor f; }", ""},
		{"int n; __device__", "long n; __device__", "int main() { Functor f; }", "Functor"},
		{"x * 20", "x * 21", "__global__ void k() { helper(WIDTH); } int main() { k<<<1, 1>>>(); }", ""},
		{"GAIN 3", "GAIN 9", "int main() {\n#ifdef EXTRA\nreturn 1;\n#endif\n}", "EXTRA"},
		{"WIDTH 64", "WIDTH 32", "template <class T> void launch() { k<<<1, WIDTH>>>(); }", "WIDTH"},
	} {
		before, after := Tree{"/p/s.h": []byte(sharedHeader)}, Tree{"/p/s.h": []byte(strings.Replace(sharedHeader, c.old, c.new, 1))}
		project := Tree{"/p/s.h": after["/p/s.h"], "/p/all.h": []byte(`#include "s.h"`), "/p/main.cpp": []byte("#include <all.h>\n" + c.host)}
		project["/p/apart.cpp"] = []byte("int apart() { return WIDTH + GROUP; }")
		if name, _ := SharedChange(before, after, project); name != c.want {
			t.Errorf("%q to %q, with host %q: the shared name is %q, not %q", c.old, c.new, c.host, name, c.want)
		}
	}
}

func TestSameHostCode(t *testing.T) {
	t.Parallel()
	const text = `#define HALF (x) / 2
struct S { __device__ S() : n(1) { n += 2; } int n; };
__global__ void k() {
#define LATER 3
  work(4);
}
void kernel(int n) { k<<<n, 5>>>(); }`
	for _, c := range []struct {
		old, new string
		same     bool
	}{{"+= 2", "+= 0", true}, {"(4)", "(0)", true}, {"int n;", "int /* count */ n;", true}, {"3", "0", false}, {"5", "0", false}, {"HALF (", "HALF(", false}, {"work(4);", "{", false}} {
		if got := SameHostCode([]byte(text), []byte(strings.Replace(text, c.old, c.new, 1))); got != c.same {
			t.Errorf("%s to %s: the same for the host: %t", c.old, c.new, got)
		}
	}
}

func TestSignature(t *testing.T) {
	t.Parallel()
	const kernel = `#define REAL float
typedef struct { REAL a; int b; } Pair;
typedef int Unused;
#define MAKE(name, T) __kernel void name(__global T *x) { x[0] = 7; }
__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(__global const REAL *in, Pair p, unsigned int n) { in[0] + 1; }
MAKE(made, short)
`
	for _, c := range []struct {
		function, old, new string
		changes            bool
	}{
		{"k", "+ 1", "+ 2", false}, {"k", "*in", "*restrict input", false}, {"k", "int Unused", "long Unused", false},
		{"k", "REAL float", "REAL int", true}, {"k", "REAL a; int b;", "int b; REAL a;", true}, {"k", "unsigned int n", "float n", true},
		{"k", "__global const", "__local const", true}, {"k", " n)", " n, int m)", true},
		{"made", "= 7", "= 8", false}, {"made", "short)", "half)", true}, {"made", "T *x)", "T *x, int n)", true},
	} {
		before, after := Tree{"k": []byte(kernel)}, Tree{"k": []byte(strings.Replace(kernel, c.old, c.new, 1))}
		if changed := NewOutline(before).Signature(c.function) != NewOutline(after).Signature(c.function); changed != c.changes {
			t.Errorf("%q to %q: the signature of %s changed: %t", c.old, c.new, c.function, changed)
		}
	}
	if got := NewOutline(Tree{"k": []byte(kernel)}).Parameters("k", 3); got[0].Name != "in" || !slices.Contains(got[0].Type, "float") {
		t.Errorf("the parameters are %v", got)
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	o := NewOutline(Tree{"k": []byte("__device__ const float table[] = {1}; __device__ int count; __device__ const int *where; void f() { const int count = 1; }")})
	if !o.IsReadOnly("table") || o.IsReadOnly("count") || o.IsReadOnly("where") || o.IsReadOnly("absent") {
		t.Error("only table is read-only")
	}
	for text, want := range map[string]string{
		"__global int steps; __kernel void k() {}":                                          "steps",
		"__constant int steps = 1; typedef int T; int f(int); __kernel void k() { int x; }": "",
	} {
		if got := NewOutline(Tree{"k": []byte(text)}).ProgramVariable(); got != want {
			t.Errorf("%s has the variable %q", text, got)
		}
	}
	if !AsksDriver([]byte("#ifdef cl_khr_fp16\n#endif")) || AsksDriver([]byte("#ifndef _K_H\n#define _K_H\n__kernel void k() {}\n#endif")) {
		t.Error("only a driver's macro asks the driver")
	}
}

func TestAnIndexKnowsEarlierTextsAndFlattensThem(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	header := filepath.Join(root, "a.h")
	// Each text comes with an old time of modification, as a backup does.
	write := func(text string) time.Time {
		for before := filesys.Changed(header); !filesys.Changed(header).After(before); {
			if err := os.WriteFile(header, []byte(text), 0o600); err != nil || os.Chtimes(header, time.Unix(1, 0), time.Unix(1, 0)) != nil {
				t.Fatal(err)
			}
		}
		return filesys.Changed(header)
	}
	first := write("#pragma once\n#include \"a.h\"\nint old;\n")
	x := NewIndex(root, func(string) bool { return false })
	write("#pragma once\n#include \"a.h\"\nint new;\n")
	if !x.Refresh() || x.Refresh() {
		t.Error("a change is found once")
	}
	if _, known := x.At(header, On(first.Add(-time.Second))); known {
		t.Error("a text from before the first one is known")
	}
	if text, _ := x.At(header, Date{Written: time.Unix(2, 0), Placed: time.Now()}); !strings.Contains(string(text), "new") {
		t.Error("a program that was copied here after its older source does not have that")
	}
	f := Flattener{
		Search: toolchain.Search{Angle: []toolchain.Folder{{Path: root}}}, Inlines: func(string) bool { return true },
		Read: func(path string) ([]byte, bool) { return x.At(path, On(first)) },
	}
	flat := string(f.Flatten([]byte("#include <a.h>\n#include <absent.h>\nint k;"), "", ""))
	if strings.Count(flat, "int old;") != 1 || !strings.Contains(flat, "#line 2\n#include <absent.h>") || strings.Contains(flat, "pragma") {
		t.Errorf("the flat text is:\n%s", flat)
	}
}

func TestAnIndexSaysThatItStoppedAtItsLimit(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	x := NewIndex(root, func(string) bool { return false })
	if x.Partial() {
		t.Error("an empty project is too large")
	}
	for i := range MaxIndexSize/maxFileSize + 2 {
		path := filepath.Join(root, strconv.Itoa(i)+".h")
		if os.WriteFile(path, nil, 0o600) != nil || os.Truncate(path, maxFileSize) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if x.Refresh(); !x.Partial() {
		t.Error("the files that it left out go unnoticed")
	}
}

func TestSplit(t *testing.T) {
	t.Parallel()
	tree := Tree{"/a.cl": []byte("kernel void a() {}\n"), "/b.cl": []byte("kernel void b() {}\n"), "/tiny.h": []byte("{}")}
	pieces := Split([]byte("#define N 1\nkernel void b() {}\nkernel void a() {}"), tree)
	if got := string(Join(pieces, func(path string) []byte { return []byte(path) })); got != "#define N 1\n/b.cl\n/a.cl\n" {
		t.Errorf("the pieces are %q", got)
	}
}
