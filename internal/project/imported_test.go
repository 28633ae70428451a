//go:build !quick

package project

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func TestImportFromCMake(t *testing.T) {
	tr := newTree(t, files{
		".gitignore": "out/\n", "my src/a.cu": "#include <x.h>\n#include \"part.cu\"\n", "my src/part.cu": "", "my inc/x.h": "",
		"b.cpp": "", "host.cpp": "", "unused.cu": "", "amd.hip": "",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.18)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CUDA_ARCHITECTURES 80)
set(CMAKE_CUDA_COMPILER_WORKS ON)
project(p CXX CUDA)
set(CMAKE_CUDA_COMPILER_LAUNCHER ccache)
set_source_files_properties(b.cpp PROPERTIES LANGUAGE CUDA)
include_directories("my inc")
add_library(one OBJECT "my src/a.cu" b.cpp host.cpp)
add_library(two OBJECT "my src/a.cu" b.cpp)
set_source_files_properties(b.cpp PROPERTIES COMPILE_DEFINITIONS "TEXT=\"a b\"")
set_source_files_properties("my src/a.cu" PROPERTIES COMPILE_DEFINITIONS "IN=$<TARGET_PROPERTY:NAME>")
`,
	}).load()
	tr.wantOrigin("unused.cu", model.Guessed)
	tr.run("cmake", "-S", ".", "-B", "out/build/make", "-G", "Unix Makefiles")
	tr.changed(tr.path("out"))
	tr.wantKernels("amd.hip", "b.cpp[sm_80,one.dir]", "b.cpp[sm_80,two.dir]", "my src/a.cu[sm_80,one.dir]", "my src/a.cu[sm_80,two.dir]")
	tr.same("imports", tr.Imports, "out/build/make/compile_commands.json")
	tr.same("left out", tr.LeftOut, "unused.cu")
	tr.same("notices", tr.Notices)
	tr.same("readers", tr.Graph.Affected(tr.path("my inc/x.h")), "my src/a.cu[sm_80,one.dir]", "my src/a.cu[sm_80,two.dir]")
	job := tr.kernel("b.cpp[sm_80,one.dir]").Job
	if !slices.Contains(job.Args, `-DTEXT="a b"`) || len(job.OptionFiles) != 1 || !tr.changed(job.OptionFiles[0]) {
		t.Errorf("arguments %q, option files %q", job.Args, job.OptionFiles)
	}

	tr.run("cmake", "-S", ".", "-B", "out/ninja", "-G", "Ninja Multi-Config", "-DCMAKE_CONFIGURATION_TYPES=Debug;Release")
	tr.write(files{"kdev.toml": `import = "out/ninja"`})
	tr.Named = []string{tr.path("unused.cu")}
	tr.load().wantOrigin("b.cpp[sm_80,Debug]", model.Imported)
	tr.wantOrigin("my src/a.cu[sm_80,two.dir/Release]", model.Imported)
	tr.wantOrigin("unused.cu", model.Guessed)
}

func TestImportTakesOnlyWhatItCanUse(t *testing.T) {
	other := newTree(t, files{"moved.cu": ""})
	tr := newTree(t, files{
		"lib/a.cu": "", "lib/wrapped.cu": "", "lib/host.cpp": "", "lib/unused.cu": "", "app/free.cu": "",
		"lib/build/compile_commands.json": "\ufeff" + database("env A=b sccache nvcc -c -arch=sm_86 lib/a.cu",
			"mpicxx -c lib/wrapped.cu", "clang++ @gone.modmap -c lib/host.cpp", "nvcc -c lib/gone.cu", "nvcc -c "+other.path("moved.cu")),
	})
	tr.must(os.Symlink("build/compile_commands.json", tr.path("lib/compile_commands.json")))
	tr.load().wantKernels("app/free.cu", "lib/a.cu", "lib/wrapped.cu")
	tr.wantOrigin("lib/a.cu", model.Imported)
	tr.same("left out", tr.LeftOut, "lib/unused.cu")
	for _, part := range []string{"does not know the compiler mpicxx", "lib/gone.cu, not on disk", "moved.cu, outside the project"} {
		tr.wantNotice(part)
	}
	tr.save("lib/gone.cu", "")
	tr.wantOrigin("lib/gone.cu", model.Imported)
	tr.save("kdev.toml", "import = []")
	tr.wantOrigin("lib/a.cu", model.Guessed)
}

func TestABrokenDatabaseKeepsItsLastCommands(t *testing.T) {
	whole := database("nvcc -c a.cu")
	tr := newTree(t, files{"a.cu": "", compdb.FileName: whole}).load()
	for text, line := range map[string]string{whole[:strings.Index(whole, `"file"`)]: ":4: ", "": ":1: ", "[\n{\"arguments\": 7}]": ":2: "} {
		tr.save(compdb.FileName, text)
		tr.wantNotice(compdb.FileName + line)
		tr.wantOrigin("a.cu", model.Imported)
	}
	tr.Project = nil
	tr.load().wantOrigin("a.cu", model.Guessed)
}

func TestPrecedence(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "b.cu": "", compdb.FileName: database("nvcc -c -o a.o a.cu", "nvcc -c -G -o debug.o a.cu")})
	tr.Env = append(tr.Env, "NVCC_APPEND_FLAGS=-DSERVER")
	record := func(source, output, flag string) {
		tr.must(recorded.Save(tr.StateDir, recorded.Command{
			Dir: tr.Root, Args: []string{"nvcc", "-c", flag, "-o", output, source}, Env: []string{"CPATH=/x"},
			Source: tr.path(source), Output: tr.path(output),
		}))
		if !tr.changed(filesys.Real(recorded.Folder(tr.StateDir)) + "/any.cmd") {
			t.Error("a recorded command does not reload")
		}
	}
	tr.load().wantKernels("a.cu[a.o]", "a.cu[debug.o]")
	record("a.cu", "a.o", "-O2")
	record("b.cu", "b.o", "-O2")
	tr.wantKernels("a.cu[a.o]", "a.cu[debug.o]", "b.cu")
	tr.wantOrigin("a.cu[debug.o]", model.Imported)
	tr.wantOrigin("a.cu[a.o]", model.Recorded)
	tr.same("recorded environment", tr.kernel("b.cu").Job.Env, "CPATH=/x")

	tr.save("kdev.toml", `kernel = [{ src = "a.cu", flags = [] }, { src = "b.cu", publish = "b.bin" }]`)
	tr.wantKernels("a.cu", "b.cu")
	tr.wantOrigin("a.cu", model.Configured)
	tr.wantOrigin("b.cu", model.Recorded)
	tr.same("publish", []string{tr.kernel("b.cu").Publish}, tr.path("b.bin"))
	record("b.cu", "b2.o", "-O3")
	tr.wantNotice("only the one for b.o does")
}
