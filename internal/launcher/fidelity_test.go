package launcher

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

const (
	cudaKernel = "#include \"c.h\"\nextern \"C\" __global__ void k(int *o) { int unused; *o = V; }\n"
	shader     = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"c.h\"\n" +
		"layout(binding = 0) buffer B { int o; };\nvoid main() { o = V; }\n"
)

// takeOutputs describes the files in out, and removes them.
func (tr *tree) takeOutputs() files {
	entries, err := os.ReadDir(tr.path("out"))
	tr.must(err)
	taken := files{}
	for _, entry := range entries {
		name := filepath.Join("out", entry.Name())
		info, err := entry.Info()
		tr.must(err)
		// No two runs of a compiler give the same host object.
		if taken[name] = info.Mode().String(); filepath.Ext(name) != ".o" {
			taken[name] += tr.read(name)
		}
		tr.must(os.Remove(tr.path(name)))
	}
	return taken
}

func TestAMissAndAHitGiveWhatTheCompilerGives(t *testing.T) {
	for name, line := range map[string]string{
		"nvcc as PyTorch calls it": "nvcc --generate-dependencies-with-compile --dependency-output out/k.d --device-c k.cu --output-file out/k.o",
		"nvcc to PTX":              "nvcc -ptx k.cu -o out/k.ptx",
		"nvcc for two targets":     "nvcc -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 k.cu -o out/k.fatbin",
		"nvcc with an error":       "nvcc -cubin -Do=1 -MMD -MP k.cu -o out/k.cubin",
		"hipcc":                    "hipcc --genco -nogpuinc -nogpulib --offload-arch=gfx90a k.hip -o out/k.o",
		"clang to an object":       cheapHIP + " -c -MD -MT target -MF out/k.d -x hip c.h -o out/k.o",
		"clang to a linked output": deviceHIP + " --no-gpu-bundle-output k.hip -o out/k.o",
		"clang with an error":      deviceHIP + " -Do=1 -MD k.hip -o out/k.o",
		"clang for OpenCL":         "clang-19 -c -target spir64 -emit-llvm k.cl -o out/k.bc",
		"glslc":                    "glslc -MD k.comp -o out/k.spv",
		"glslang":                  "glslangValidator -V --depfile out/k.d k.comp -o out/k.spv",
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, files{"k.cu": cudaKernel, "k.comp": shader, "k.cl": "kernel void k(global int *o) { *o = 1; }\n"})
			tr.must(os.Mkdir(tr.path("out"), 0o700))
			want, wantFiles := tr.run(tr.command(line)), tr.takeOutputs()
			if failed := want.status != 0; failed != strings.Contains(name, "error") {
				t.Fatalf("the compiler gave %+v", want)
			}
			for _, outcome := range []model.Outcome{model.Compiled, model.Hit} {
				got, call := tr.launch(tr.command(line))
				if got != want || call.Outcome != outcome {
					t.Errorf("got %+v and %+v\nwant %s and %+v", call, got, outcome, want)
				}
				if gotFiles := tr.takeOutputs(); !maps.Equal(gotFiles, wantFiles) {
					t.Errorf("%s: got %.300q\nwant %.300q", outcome, gotFiles, wantFiles)
				}
			}
		})
	}
}

func TestAHostOnlyEditIsRenamedIntoPlace(t *testing.T) {
	tr := newTree(t, files{"k.cu": "#ifndef __CUDA_ARCH__\n#include \"host.h\"\n#endif\n", "host.h": `const char *text = "first";`})
	tr.want("compiled", tr.command("nvcc -c k.cu"))
	tr.must(os.Link(tr.path("k.o"), tr.path("loaded.o")))
	tr.write(files{"host.h": `const char *text = "second";`})
	tr.want("compiled", tr.command("nvcc -c k.cu"))
	if !strings.Contains(tr.read("k.o"), "second") || !strings.Contains(tr.read("loaded.o"), "first") {
		t.Error("the object is stale, or was written over the old one")
	}
	if left, _ := filepath.Glob(tr.path(".kdev-*")); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}

func TestWhatTheCacheCannotServeRunsUnchanged(t *testing.T) {
	tr := newTree(t, files{"missing.hip": "#include \"none.h\"\n", "k.cu": ""})
	tr.must(os.Symlink("target.o", tr.path("link.o")))
	reasons := map[string]int64{}
	for line, reason := range map[string]string{
		deviceHIP + " k.hip -o /dev/null":          "its output is not a plain file",
		deviceHIP + " k.hip -o link.o":             "its output is not a plain file",
		"nvcc -ptx k.cu -o -":                      "its output is not a plain file",
		deviceHIP + " k.hip -o k.o -MD -MF -":      "its depfile is not a plain file",
		deviceHIP + " -x hip /dev/stdin -o k.o":    "its source is not a plain file",
		deviceHIP + " none.hip -o k.o":             "its source is not a plain file",
		deviceHIP + " missing.hip -o k.o":          "preprocessing failed",
		deviceHIP + " @none.rsp k.hip -o k.o":      "kdev cannot read the command",
		"clang++-19 --version":                     "the command compiles no kernel",
		"echo k.cu":                                "kdev does not know this compiler",
		deviceHIP + " -fstack-usage k.hip -o su.o": "it writes more files than its output",
	} {
		reasons[reason]++
		if got, _ := tr.launch(tr.command(line)); got != tr.run(tr.command(line)) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
	if got := Unchanged(tr.store.Counters()); !maps.Equal(got, reasons) {
		t.Errorf("counted %v, want %v", got, reasons)
	}
}

func TestACompileWithSideEffectsIsLeftToTheCompiler(t *testing.T) {
	const object = cheapHIP + " --cuda-host-only -c k.hip -o out/k.o "
	for flags, reason := range map[string]string{
		"-g -gsplit-dwarf":                        "it writes more files than its output",
		"-Xclang -stats-file=stats.json":          "it writes more files than its output",
		"-Xclang -stats-file=../outside/any.json": "it writes more files than its output",
	} {
		t.Run(flags, func(t *testing.T) {
			tr := newTree(t, files{"k.hip": "int f() { return 1; }", "out/.keep": "", "../outside/.keep": ""})
			for range 2 {
				tr.want(reason, tr.command(object+flags))
			}
		})
	}
	t.Run("an object that names itself", func(t *testing.T) {
		tr := newTree(t, files{"k.cu": "int f(int x) { return x; }"})
		tr.want("its output or log holds the output's own path", tr.command("nvcc -c -Xcompiler -fprofile-generate k.cu -o k.o"))
		if !strings.Contains(tr.read("k.o"), tr.path("k.gcda")) {
			t.Error("the program would write its profile elsewhere")
		}
	})
}

func TestALayoutThatDrawsAWarningIsCompiled(t *testing.T) {
	tr := newTree(t, files{"k.cl": "kernel void k(global int *x) {\n  x[0] = -1;\n}\n"})
	cmd := tr.command("clang-19 -c -cl-no-stdinc -target spir64 -emit-llvm k.cl -o k.bc")
	tr.want("compiled", cmd)
	tr.write(files{"k.cl": "// One line further down.\n" + tr.read("k.cl")})
	tr.want("cutoff", cmd)
	tr.write(files{"k.cl": strings.Replace(tr.read("k.cl"), "= -1", "=- 1", 1)})
	if got, _ := tr.launch(cmd); got != tr.run(cmd) || got.stderr == "" {
		t.Errorf("got %+v", got)
	}
}

func TestWaysToAskForThreadsAllHit(t *testing.T) {
	tr := newTree(t, files{"k.cu": ""})
	cmd := tr.command("nvcc -t4 -D__CUDA_RUNTIME_H__ -ptx k.cu -o k.ptx")
	tr.want("compiled", cmd)
	tr.want("hit", cmd)
	tr.env = append(tr.env, "NVCC_APPEND_FLAGS=--threads 2")
	cmd = tr.command("nvcc -D__CUDA_RUNTIME_H__ -ptx k.cu -o k.ptx")
	tr.want("compiled", cmd)
	tr.want("hit", cmd)
}

func TestAnIgnoreListIsAnInput(t *testing.T) {
	tr := newTree(t, files{"k.hip": "int f(int *x) { return *x; }", "ignored.txt": "fun:a\n"})
	cmd := tr.command(cheapHIP + " --cuda-host-only -fsanitize=address -fsanitize-ignorelist=ignored.txt -c k.hip -o k.o")
	tr.want("compiled", cmd)
	tr.want("hit", cmd)
	tr.write(files{"ignored.txt": "fun:*\n"})
	tr.want("compiled", cmd)
}

func TestAnEmptyOutputIsNoSuccess(t *testing.T) {
	tr := newTree(t, files{"k.comp": shader, "bin/glslc": "#!/bin/sh\nwhile [ $1 != -o ]; do shift; done; : > \"$2\"\n"})
	if got, _ := tr.launch(tr.command("bin/glslc k.comp -o k.spv")); got.status != 1 || !strings.Contains(got.stderr, "it is empty") || filesys.Exists(tr.path("k.spv")) {
		t.Errorf("got %+v", got)
	}
}

func TestACommandThatAlsoLinksGetsItsCompileFromTheCache(t *testing.T) {
	const source = "#include \"c.h\"\nint more();\n__global__ void k(int *o) { *o = 1; }\nint main() { int unused; return V + more(); }\n"
	tr := newTree(t, files{"a.cu": source, "b.cu": "int more() { return 10; }\n"})
	cmd := tr.command("nvcc a.cu b.cu -lm -o app")
	want := tr.run(cmd)
	for _, outcome := range []model.Outcome{model.Compiled, model.Hit} {
		tr.must(os.Remove(tr.path("app")))
		if got, call := tr.launch(cmd); got != want || call.Outcome != outcome || tr.run(tr.command(`"`+tr.path("app")+`"`)).status != 11 {
			t.Errorf("got %+v and %+v, want %s and %+v", call, got, outcome, want)
		}
	}
	if got, call := tr.launch(tr.command("nvcc a.cu -o app")); got.status == 0 || call.Outcome != "" || !strings.Contains(got.stderr, "undefined reference") {
		t.Errorf("a link that fails gave %+v and %+v", call, got)
	}
}

func TestAnUnknownPlanCompilesOnce(t *testing.T) {
	tr := newTree(t, files{"k.cu": "", "bin/nvcc": "#!/bin/sh\n[ \"$1\" = --dryrun ] || echo \"$@\" >>calls\n"})
	if _, call := tr.launch(tr.command("bin/nvcc -MD -c k.cu")); call.Outcome != "" || tr.read("calls") != "-MD -c k.cu\n" {
		t.Errorf("got %+v, after these compiles:\n%s", call, tr.read("calls"))
	}
}

func TestABrokenCacheBreaksNoBuild(t *testing.T) {
	for name, damage := range map[string]func(tr *tree){
		"a file in its place": func(tr *tree) {
			tr.must(os.RemoveAll(tr.store.Dir()))
			tr.write(files{tr.store.Dir(): ""})
		},
		"a newer format": func(tr *tree) { tr.write(files{tr.store.Dir() + "/kdev-format": "999\n"}) },
		"every file overwritten": func(tr *tree) {
			tr.must(filepath.WalkDir(tr.store.Dir(), func(path string, d os.DirEntry, err error) error {
				if err == nil && d.Type().IsRegular() {
					tr.must(os.Remove(path))
					tr.write(files{path: "junk"})
				}
				return err
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, files{"k.comp": shader})
			cmd := tr.command("glslc k.comp -o k.spv")
			tr.want("compiled", cmd)
			want := tr.read("k.spv")
			tr.must(os.Remove(tr.path("k.spv")))
			damage(tr)
			if got, _ := tr.launch(cmd); got != (ending{}) || tr.read("k.spv") != want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestACompileKeepsTheCacheUnderItsCap(t *testing.T) {
	tr := newTree(t, nil)
	tr.env = append(tr.env, "KDEV_CACHE_SIZE=1")
	tr.want("compiled", tr.command(deviceHIP+" k.hip -o k.o"))
	if stats, err := tr.store.Stats(); err != nil || stats.Entries["result"] != 0 {
		t.Errorf("got %+v, %v", stats, err)
	}
}
