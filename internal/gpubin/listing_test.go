//go:build !quick

package gpubin

import (
	"errors"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func list(t *testing.T, path string, only ...string) []Listing {
	t.Helper()
	listings, err := Disassemble(t.Context(), path, ListingOptions{Only: only})
	if err != nil || len(listings) == 0 {
		t.Fatalf("%d listings: %v", len(listings), err)
	}
	return listings
}

func TestADiffShowsTheEditAndNoAddresses(t *testing.T) {
	// The edit moves the loop's branch, all later code, and the addresses of all data.
	edited := kernels(t, "#pragma unroll 1", "BARRIER;\n#pragma unroll 1", "counter = 7", "counter = 8",
		"__device__ int counter", "__device__ int early[99];\n__device__ int counter")
	for _, command := range []string{nvccCubin, "nvcc -ptx -arch=compute_75 k.cu -o out", hipccBundle} {
		var changed []string
		for _, d := range Diff(list(t, build(t, kernels(t), command)), list(t, build(t, edited, command))) {
			if d.Added+d.Removed > 6 || d.Name == "loop(int*, int)" && !strings.Contains(strings.ToLower(d.Unified), "bar") {
				t.Errorf("%s:\n%s", command, d.Unified)
			}
			if d.Change == model.Changed {
				changed = append(changed, d.Name)
			}
		}
		if got := strings.Join(slices.Compact(changed), "; "); got != "loop(int*, int); counter" {
			t.Errorf("%s: changed %s", command, got)
		}
	}
}

func TestIntermediateCodeHasSmallDiffs(t *testing.T) {
	const bitcode = "clang-19 -x cl -O1 -target spir64 -emit-llvm -c k.cu -o out"
	long := edit(t, openCL, "p[0] = 1;", "p[0] = p[1] + 1; p[2] = p[3] * p[4]; p[5] = p[6] / p[7];")
	for _, c := range []struct{ source, command, from, to, want string }{
		{shader, glslc, "x * 2.0", "-x * 2.0", "OpFNegate"},
		{long, bitcode, "p[1] + 1", "(p[1] ^ 5) + 1", "xor"},
	} {
		diffs := Diff(list(t, build(t, c.source, c.command)), list(t, build(t, edit(t, c.source, c.from, c.to), c.command)))
		if len(diffs) != 1 || diffs[0].Added > 2 || !strings.Contains(diffs[0].Unified, c.want) {
			t.Errorf("%s: %+v", c.command, diffs)
		}
	}
}

func TestBitcodeListingsShowAttributes(t *testing.T) {
	const bitcode = "clang-19 -x cl -O1 -target spir64 -emit-llvm -c k.cu -o out"
	const source = "__attribute__((reqd_work_group_size(32, 1, 1))) kernel void a(global int* p) { *p = 1; }\nkernel void b(global int* p) { *p = 2; }"
	diffs := Diff(list(t, build(t, source, bitcode)), list(t, build(t, edit(t, source, "32", "64"), bitcode)))
	if len(diffs) != 1 || diffs[0].Name != "a" {
		t.Errorf("got %+v", diffs)
	}
}

func TestOnlyListsAFunctionWithWhatItUses(t *testing.T) {
	var got []string
	for _, l := range list(t, build(t, kernels(t), hipccBundle), "_Z5callsPf", "_Z6lookupPf") {
		got = append(got, l.Name)
	}
	if got := strings.Join(slices.Compact(got), "; "); got != "callee(float); calls(float*); lookup(float*); table" {
		t.Errorf("got %s", got)
	}
}

func TestAMissingToolSaysWhatToInstall(t *testing.T) {
	path := build(t, kernels(t), nvccCubin)
	opts := ListingOptions{Env: []string{"PATH=" + t.TempDir()}}
	_, err := Disassemble(t.Context(), path, opts)
	if missing, ok := errors.AsType[*MissingToolError](err); !ok || missing.Tool != "nvdisasm" || missing.Install == "" {
		t.Errorf("got %v", err)
	}
	tool, err := exec.LookPath("nvdisasm")
	if err != nil {
		t.Fatal(err)
	}
	opts.ToolDirs = []string{filepath.Dir(tool)}
	if _, err := Disassemble(t.Context(), path, opts); err != nil {
		t.Error(err)
	}
}

func TestSourceLines(t *testing.T) {
	source := kernels(t)
	for _, c := range []struct{ source, command, symbol, lines, multiply string }{
		{source, nvccCubin + " -lineinfo", "_Z4loopPii", "x * x + 7|square(p[i])", "IMAD"},
		{source, "nvcc -ptx -arch=sm_90 -lineinfo k.cu -o out", "_Z4loopPii", "x * x + 7|square(p[i])", "mad"},
		{source, hipccBundle + " -gline-tables-only", "_Z4loopPii", "x * x + 7|square(p[i])", "_mul_"},
		{source, hipcc + " -fgpu-rdc -c -gline-tables-only k.cu -o out", "_Z4loopPii", "x * x + 7|square(p[i])", "mul"},
		{shader, glslc + " -g", "main", "x * 2.0", "OpFMul"},
	} {
		table, err := SourceLines(t.Context(), build(t, c.source, c.command), ListingOptions{Only: []string{c.symbol}})
		if err != nil {
			t.Fatal(err)
		}
		for text := range strings.SplitSeq(c.lines, "|") {
			before, _, _ := strings.Cut(c.source, text)
			if !slices.ContainsFunc(table, func(l model.LineCode) bool {
				return filepath.Base(l.File) == "k.cu" && l.Line == 1+strings.Count(before, "\n") &&
					strings.Contains(strings.Join(l.Instructions, "\n"), c.multiply)
			}) {
				t.Errorf("%s: no %s for %q in %+v", c.command, c.multiply, text, table)
			}
		}
	}
	if table, err := SourceLines(t.Context(), build(t, source, hipccBundle), ListingOptions{}); err != nil || len(table) > 0 {
		t.Errorf("without line tables: %v, %v", table, err)
	}
}

func TestSideBySideRows(t *testing.T) {
	listing := func(name, lines string) Listing {
		return Listing{Name: name, Symbol: name, Arch: "sm_90", Lines: strings.Fields(lines)}
	}
	diffs := Diff(
		[]Listing{listing("f", "a b c d e f g"), listing("gone", "x"), listing("same", "y")},
		[]Listing{listing("f", "a b c d e F new g"), listing("same", "y")},
	)
	if len(diffs) != 2 || diffs[1].Change != model.Removed || !strings.HasSuffix(diffs[0].Unified, " e\n-f\n+F\n+new\n g\n") {
		t.Fatalf("got %+v", diffs)
	}
	want := []model.DiffRow{
		{Change: model.Same, Before: "c", After: "c", BeforeLine: 3, AfterLine: 3, Skipped: 2}, {Change: model.Same, Before: "d", After: "d", BeforeLine: 4, AfterLine: 4}, {Change: model.Same, Before: "e", After: "e", BeforeLine: 5, AfterLine: 5},
		{Change: model.Changed, Before: "f", After: "F", BeforeLine: 6, AfterLine: 6}, {Change: model.Added, Before: "", After: "new", BeforeLine: 0, AfterLine: 7}, {Change: model.Same, Before: "g", After: "g", BeforeLine: 7, AfterLine: 8},
	}
	if !reflect.DeepEqual(diffs[0].Rows, want) {
		t.Errorf("got %+v", diffs[0].Rows)
	}
}
