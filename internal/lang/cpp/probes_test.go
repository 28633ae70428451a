//go:build !quick

package cpp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var probeCases = []struct {
	macros, condition string
	defines           []string
	want              Probe
}{
	{"", `defined(__has_include) && __has_include("a.h")`, nil, Probe{Name: "a.h"}},
	{"#define a b", `(1 && (__has_include ( <a//it's.h> )))`, nil, Probe{Name: "a//it's.h", Angled: true}},
	{"", `__has_include_next(<a.h>)`, nil, Probe{Name: "a.h", Angled: true, Next: true}},
	{"#define HAS(x) __has_include(x)", `HAS(<sub/a.h>)`, nil, Probe{Name: "sub/a.h", Angled: true}},
	{"#define HAS(x) __has_include(x)", `HAS(<linux/zz.h>)`, nil, Probe{Name: "1/zz.h", Angled: true}},
	{"#define HAS __has_include", `HAS("a.h")`, nil, Probe{Name: "a.h"}},
	{"#define OK __has_include(\"a.h\")\n#define FINE OK", `FINE`, nil, Probe{Name: "a.h"}},
	{"#define APPLY(f, x) f(x)\n#define HAS(x) __has_include(x)", `APPLY(HAS, "a.h")`, nil, Probe{Name: "a.h"}},
	{"#define ID(x) x\n#define HAS(x) __has_include(x)\n#define OK ID(HAS)(NAME)\n#define NAME \"a.h\"", `OK`, nil, Probe{Name: "a.h"}},
	{"", `HAS(S(DIR/a.h))`, []string{"HAS(x)=__has_include(x)", "DIR=sub"}, Probe{Name: "sub/a.h"}},
	{"#define HAVE_FP8 __has_include(\"a.h\")\n#define HAVE(x) HAVE_##x", `HAVE(FP8)`, nil, Probe{Name: "a.h"}},
	{"", `CAT(__has_, CAT(inc, lude))("a.h")`, nil, Probe{Name: "a.h"}},
	{"#define ARCH_1 __has_include(\"a.h\")", `CAT(ARCH_, linux)`, nil, Probe{Name: "a.h"}},
	{"#ifndef __has_include\n#define __has_include(x) 0\n#endif", `__has_include("a.h")`, nil, Probe{Name: "a.h"}},
	{manyChoices(), `OK`, nil, Probe{Name: "a.h"}},
}

func manyChoices() string {
	macros, ok := "", "#define OK (__has_include(\"a.h\")"
	for i := range 40 {
		macros += fmt.Sprintf("#ifdef X\n#define C%d(x) 0\n#else\n#define C%d(x) x\n#endif\n", i, i)
		ok += fmt.Sprintf(" && C%d(1)", i)
	}
	return macros + ok + ")"
}

func TestProbesSeeWhatGCCTests(t *testing.T) {
	for _, c := range probeCases {
		macros, user := stringMacros+c.macros+"\n", "#if "+c.condition+"\nfound\n#endif\n"
		probes, complete := Probes([]*File{Scan([]byte(macros)), nil, Scan([]byte(user))}, c.defines)
		if c.want.File = 2; !complete || !slices.Contains(probes, c.want) {
			t.Errorf("%s: got %+v, complete %v; want %+v", c.condition, probes, complete, c.want)
		}

		dir := t.TempDir()
		finds := func() bool {
			cmd := exec.Command("g++", "-E", "-P", "-I.", "-x", "c++", "-")
			for _, define := range c.defines {
				cmd.Args = append(cmd.Args, "-D"+define)
			}
			cmd.Dir, cmd.Stdin = dir, strings.NewReader(macros+user)
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%s: %v", c.condition, err)
			}
			return strings.Contains(string(out), "found")
		}
		before, header := finds(), filepath.Join(dir, c.want.Name)
		if err := os.MkdirAll(filepath.Dir(header), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(header, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if before || !finds() {
			t.Errorf("%s: GCC does not test %s", c.condition, c.want.Name)
		}
	}
}

func TestProbesAdmitWhatTheyCannotKnow(t *testing.T) {
	for condition, want := range map[string]bool{
		`__has_include(__FILE__)`:                      false,
		`__has_include(UNKNOWN)`:                       false,
		`__has_include(S(CAT(sm_, __CUDA_ARCH__).h))`:  false,
		`__has_include(S(_OPENMP/a.h))`:                false,
		`defined __has_include && defined(HAS) && !NO`: true,
		`__has_embed("a.bin" limit(1))`:                true,
		`HAS(<cuda/std/__tuple_dir/a.h>)`:              true,
	} {
		src := stringMacros + "#define HAS(x) __has_include(x)\n#if " + condition + "\n#endif"
		if _, complete := Probes([]*File{Scan([]byte(src))}, nil); complete != want {
			t.Errorf("%s: complete is %v", condition, complete)
		}
	}
}

func TestProbesGiveUpOnEndlessWrappers(t *testing.T) {
	src := []byte("#define W0 __has_include(<a.h>)\n")
	for i := range 2 * maxSuspects {
		src = fmt.Appendf(src, "#define W%dX W%d\n#define W%d W%dX\n", i, i, i+1, i)
	}
	if _, complete := Probes([]*File{Scan(src)}, nil); complete {
		t.Error("claims to be complete")
	}
}

// scanHeaders scans all that a compiler reads for src.
func scanHeaders(t testing.TB, src string, compiler ...string) (files []*File) {
	path := filepath.Join(t.TempDir(), "k.cu")
	if err := os.WriteFile(path, []byte(src), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(compiler[0], append(compiler[1:], "-M", path)...)
	cmd.Env = append(os.Environ(), "HIP_PLATFORM=amd")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", compiler[0], err)
	}
	for _, word := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(out)))) {
		if text, err := os.ReadFile(word); err == nil {
			files = append(files, Scan(text))
		}
	}
	return files
}

const cubSource = "#include <cub/cub.cuh>\n#include <bits/stdc++.h>\n"

func TestProbesAreCompleteForToolkitHeaders(t *testing.T) {
	for want, files := range map[string][]*File{
		"cuda_fp16.h": scanHeaders(t, cubSource, "nvcc"),
		"tbb/tbb.h":   scanHeaders(t, "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n", "hipcc", "--offload-arch=gfx90a", "--cuda-device-only"),
	} {
		probes, complete := Probes(files, nil)
		if !complete || !slices.ContainsFunc(probes, func(p Probe) bool { return p.Name == want }) {
			t.Errorf("got %+v, complete %v; want %s", probes, complete, want)
		}
	}
}

// A probe that is written out is found whatever else the file holds.
func FuzzProbes(f *testing.F) {
	for _, c := range probeCases {
		f.Add(stringMacros + c.macros + "\n#if " + c.condition)
	}
	f.Fuzz(func(t *testing.T, src string) {
		probes, complete := Probes([]*File{Scan([]byte("#if __has_include(<p.h>)")), Scan([]byte(src))}, nil)
		if complete && !slices.Contains(probes, Probe{Name: "p.h", Angled: true}) {
			t.Fatalf("got %+v", probes)
		}
	})
}

func BenchmarkProbes(b *testing.B) {
	files := scanHeaders(b, cubSource, "nvcc")
	for b.Loop() {
		Probes(files, nil)
	}
	b.ReportMetric(float64(len(files)), "files")
}
