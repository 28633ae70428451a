package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// compilerRow is one way to compile a language: a row of the table in docs/reference/languages.md.
type compilerRow struct {
	name   string
	source string // it includes v.h, and its last line multiplies by V
	file   string
	config string // the keys of its [[kernel]], if discovery would choose another compiler
	env    string
	line   string // a build's own command, less the source and output
}

func compilerRows() []compilerRow {
	const (
		include = "#include \"base.h\"\n#include \"v.h\"\n"
		cuda    = include + "__global__ void zero(float *x) { *x = 0; }\n__global__ void scale(float *x) { *x *= V; }"
		bare    = include + "__attribute__((global)) void zero(float *x) { *x = 0; }\n__attribute__((global)) void scale(float *x) { *x *= V; }"
		opencl  = include + "kernel void zero(global float *x) { *x = 0; }\nkernel void scale(global float *x) { *x *= V; }"
		glsl    = "#version 450\n#extension GL_GOOGLE_include_directive : require\n" + include + "layout(binding = 0) buffer B { float x; };\nvoid main() { x *= V; }"
		hlsl    = include + "RWStructuredBuffer<float> x;\n[numthreads(1, 1, 1)] void main() { x[0] *= V; }"
		python  = "import triton\nimport triton.language as tl\nimport v\n@triton.jit\ndef scale(x):\n    tl.store(x, tl.load(x) * v.V)"
		metal   = include + "#include <metal_stdlib>\nkernel void scale(device float *x) { *x *= V; }"
	)
	return []compilerRow{
		{name: "CUDA, nvcc", source: cuda, file: "k.cu", line: "nvcc -cubin -arch=sm_90"},
		{name: "CUDA, Clang", source: bare, file: "k.cu", config: "compiler = 'clang'\nflags = ['-nocudainc', '-nocudalib', '-Iinc']",
			line: "clang++-19 -nocudainc -nocudalib --cuda-device-only --offload-arch=sm_90 -O2 -c"},
		{name: "CUDA, NVRTC", source: cuda, file: "k.cu", config: "compiler = 'nvrtc'"},
		{name: "HIP, hipcc", source: bare, file: "k.hip", env: "HIP_PLATFORM=amd", line: "hipcc -nogpuinc -nogpulib --genco --offload-arch=gfx90a"},
		{name: "HIP on NVIDIA, hipcc", source: cuda, file: "k.hip", env: "HIP_PLATFORM=nvidia", line: "hipcc -cubin -arch=sm_90 -x cu"},
		{name: "OpenCL C, Clang and driver", source: opencl, file: "k.cl"},
		{name: "OpenCL C, Clang", source: opencl, file: "k.cl", config: "compiler = 'clang'", line: "clang-19 --target=spir64 -emit-llvm -c"},
		{name: "GLSL, glslc", source: glsl, file: "k.comp", line: "glslc"},
		{name: "GLSL, glslangValidator", source: glsl, file: "k.comp", config: "compiler = 'glslang'", line: "glslangValidator -V"},
		{name: "HLSL, glslc", source: hlsl, file: "k.comp.hlsl", line: "glslc -fshader-stage=comp"},
		{name: "HLSL, glslangValidator", source: hlsl, file: "k.comp.hlsl", config: "compiler = 'glslang'", line: "glslangValidator -V -D -e main"},
		{name: "Metal", source: metal, file: "k.metal"},
		{name: "Triton, NVIDIA", source: python, file: "k.py", env: "KDEV_ARCH=sm_90"},
		{name: "Triton, AMD", source: python, file: "k.py", env: "KDEV_ARCH=gfx90a"},
	}
}

// ability is a column of the table.
type ability int

const (
	canDiscover ability = iota
	canGraph
	canCache
	canDiagnose
	canLaunch
	canList
	canDiff
	canExplain
	abilities
)

// TestConformance tells each compiler the same story through the command line. What it sees must be its row of the manual.
func TestConformance(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/reference/languages.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "| compiler | discovery | graph | cache | diagnostics | launcher | functions | diff | why |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	documented, rows := strings.Split(table, "\n")[1:], compilerRows()
	if len(documented) != len(rows) {
		t.Fatalf("the manual has %d rows, and the suite %d", len(documented), len(rows))
	}
	for i, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, row)
			if row.file == "k.py" {
				s.tellInPython()
			} else if s.find() {
				s.edit()
				s.lookElsewhere()
				s.launch()
			}
			if got := "| " + row.name + " | " + strings.Join(s.cells[:], " | ") + " |"; got != documented[i] {
				t.Errorf("\nthe suite shows %s\nthe manual says %s", got, documented[i])
			}
		})
	}
}

// story is a project with one kernel, and the cells that it has earned so far.
type story struct {
	*testing.T
	row          compilerRow
	root, kernel string
	env          []string
	cells        [abilities]string
}

func newStory(t *testing.T, row compilerRow) *story {
	s := &story{T: t, row: row, root: filepath.Join(t.TempDir(), "my café"), kernel: "src/" + row.file}
	s.env = append(os.Environ(), "KDEV_CACHE_DIR="+t.TempDir(), "KDEV_ARCH=sm_90,gfx90a", "KDEV_TRUST=1", "GORACE=atexit_sleep_ms=0", cmp.Or(row.env, "HIP_PLATFORM="))
	s.write(s.kernel, row.source)
	s.write("inc/base.h", "")
	s.write("inc/v.h", "#define V 2")
	s.write("inc/unused.h", "#define V 9")
	if row.config != "" {
		s.write("kdev.toml", "[[kernel]]\nsrc = '"+s.kernel+"'\n"+row.config)
	}
	return s
}

// write saves a file as an editor on Windows would.
func (s *story) write(name, text string) {
	path := filepath.Join(s.root, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.ReplaceAll(text+"\n", "\n", "\r\n")), 0o600)); err != nil {
		s.Fatal(err)
	}
}

// run returns a command's standard output, and whether it succeeded.
func (s *story) run(args ...string) ([]byte, bool) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.root, s.env, &stderr
	out, err := cmd.Output()
	if err != nil && len(out) == 0 {
		s.Logf("%s: %v\n%s", args, err, &stderr)
	}
	return out, err == nil
}

// storyAnswer is what the suite reads of any command's JSON.
type storyAnswer struct {
	Kernels  []*model.Kernel
	Verdict  model.Verdict
	Summary  string
	Listings []model.FunctionDiff
	Counters map[string]int
}

func (s *story) ask(args ...string) (answer storyAnswer) {
	s.Helper()
	out, _ := s.run(append(append([]string{"kdev"}, args...), "--json")...)
	if err := json.Unmarshal(out, &answer); err != nil {
		s.Fatalf("%s: %v\n%s", args, err, out)
	}
	return answer
}

// see notes whether one thing that an ability promises held.
func (s *story) see(a ability, held bool, what string) {
	s.Helper()
	if s.cells[a] = cmp.Or(s.cells[a], "yes"); !held {
		s.cells[a] = "no"
		s.Log("not so:", what)
	}
}

// build expects a fresh kernel, with some outcome.
func (s *story) build(want model.Outcome, after string) *model.Kernel {
	s.Helper()
	k := s.ask("build").Kernels[0]
	s.see(canCache, k.State == model.Fresh && k.Outcome == want, fmt.Sprintf("%s after %s, but %+v", want, after, k))
	return k
}

// change saves a file that gives V a new value. Only the function that uses V may change.
func (s *story) change(name, text string) {
	s.Helper()
	s.write(name, text)
	functions := s.build(model.Compiled, "a new "+name).Functions
	s.see(canList, len(functions) == strings.Count(s.row.source, "void"), fmt.Sprint("all functions in ", functions))
	for _, f := range functions {
		s.see(canList, (f.Change == model.Same) == strings.HasPrefix(f.Name, "zero"), fmt.Sprintf("%s is %s after a new %s", f.Name, f.Change, name))
	}
}

func (s *story) why(file string, want model.Verdict) {
	s.Helper()
	report := s.ask("why", file)
	s.see(canExplain, report.Verdict == want, fmt.Sprintf("%s, but %s: %s", want, report.Verdict, report.Summary))
}

// fails expects an error on a line.
func (s *story) fails(file string, line int, word string) {
	s.Helper()
	k := s.ask("build").Kernels[0]
	s.see(canCache, k.State == model.Failed, "a failure, but "+string(k.State))
	s.see(canDiagnose, slices.ContainsFunc(k.Diagnostics, func(d model.Diagnostic) bool {
		return d.Severity == model.Error && d.File == file && d.Line == line && strings.Contains(d.Message, word)
	}), fmt.Sprintf("%s at %s:%d in %+v", word, file, line, k.Diagnostics))
}

// find is the part that needs no compiler. It reports whether there is one.
func (s *story) find() bool {
	kernels := s.ask("status").Kernels
	if len(kernels) != 1 || kernels[0].Name != s.kernel {
		s.Fatalf("the kernels are %+v", kernels)
	}
	if s.cells[canDiscover] = "yes"; kernels[0].Origin != model.Guessed {
		s.cells[canDiscover] = "by `compiler`"
	}
	for header, want := range map[string]string{"inc/v.h": s.kernel + "\n", "inc/unused.h": ""} {
		out, _ := s.run("kdev", "affected", header)
		s.see(canGraph, string(out) == want, fmt.Sprintf("%s reaches %q, but %q", header, want, out))
	}
	for a := canCache; a < abilities && kernels[0].State == model.Unavailable; a++ {
		s.cells[a] = "not run"
	}
	return kernels[0].State != model.Unavailable
}

func (s *story) edit() {
	s.build(model.Compiled, "nothing")
	s.build(model.Hit, "no edit")
	s.write("inc/v.h", "// caf\xe9\n\n#define V 2")
	s.build(model.Cutoff, "a comment")
	s.why("inc/v.h", model.WhyCommentOnly)

	s.change("inc/v.h", "#define V 3")
	s.why("inc/v.h", model.WhyEffective)
	var differ []string
	for _, listing := range s.ask("diff", s.kernel).Listings {
		if listing.Added > 0 && listing.Removed > 0 {
			differ = append(differ, listing.Name)
		}
	}
	s.see(canDiff, len(differ) == 1 && strings.HasPrefix(differ[0], "scale") || slices.Contains(differ, "main"), fmt.Sprint("one function differs, but ", differ))

	s.write("inc/v.h", "#define V oops")
	s.fails(s.kernel, strings.Count(s.row.source, "\n")+1, "oops")
}

// lookElsewhere adds files where the compiler had looked in vain.
func (s *story) lookElsewhere() {
	s.change("src/v.h", "#define V 5")
	s.write("inc/v.h", "#define V 6")
	s.build(model.Hit, "an edit to a shadowed header")
	s.why("inc/v.h", model.WhyShadowed)

	s.write("src/v.h", "\n#include \"late.h\"")
	s.fails("src/v.h", 2, "late.h")
	if !strings.HasPrefix(s.row.line, "glsl") { // Shaders have no __has_include.
		s.change("src/late.h", "#if __has_include(\"option.h\")\n#define V 11\n#else\n#define V 7\n#endif")
		s.change("src/option.h", "")
	} else {
		s.change("src/late.h", "#define V 7")
	}
	_, verified := s.run("kdev", "build", "--verify")
	s.see(canCache, verified, "a clean compile gives the same code")
}

// launch runs a build's own command through kdev, then from the cache, and then without kdev.
func (s *story) launch() {
	if s.row.line == "" {
		s.cells[canLaunch] = "no command"
		return
	}
	if nvcc, err := exec.LookPath("nvcc"); err == nil { // hipcc does not look for it on PATH.
		s.env = append(s.env, "CUDA_PATH="+filepath.Dir(filepath.Dir(nvcc)))
	}
	hits := func() int { return s.ask("cache", "stats").Counters["hits"] }
	compile := func(launcher ...string) *gpubin.Binary {
		output := filepath.Join(s.root, "out")
		_, ok := s.run(slices.Concat(launcher, strings.Fields(s.row.line), []string{"-Iinc", s.kernel, "-o", "out"})...)
		code, err := gpubin.ReadFile(output)
		if !ok || cmp.Or(err, os.Remove(output)) != nil {
			s.Fatalf("%s %s wrote no code: %v", launcher, s.row.line, err)
		}
		return code
	}
	first, before := compile("kdev", "cc"), hits()
	second, plain := compile("kdev", "cc"), compile()
	s.see(canLaunch, hits() == before+1, "the second call is a hit")
	s.see(canLaunch, first.Hash == plain.Hash && second.Hash == plain.Hash, "the launcher gives the compiler's code")
}
