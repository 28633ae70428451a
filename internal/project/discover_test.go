//go:build !quick

package project

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/walk"
)

func TestFindRoot(t *testing.T) {
	tr := newTree(t, files{"repo/.git": "gitdir: x", "repo/a/kdev.toml": "", "repo/a/b/c/f": "", "repo/d/e/f": "", "plain/f": ""})
	tr.must(os.Symlink("repo/a/b", tr.path("link")))
	serving := func(dir string) bool { return dir == tr.path("repo/d") || dir == tr.path("repo/a/b") }
	find := func(dir string, serving func(string) bool) string {
		root, marked := FindRoot(tr.path(dir), serving)
		if marked == (dir == "plain") {
			t.Errorf("that the root of %s is marked is %t", dir, marked)
		}
		return root
	}
	tr.same("roots", []string{
		find("link/c", serving), find("repo/d/e", serving), find("repo/d/e", nil), find("plain", serving),
	}, tr.path("repo/a"), tr.path("repo/d"), tr.path("repo"), tr.path("plain"))
}

func TestDiscoverySkipsWhatIsNotTheUsers(t *testing.T) {
	tr := newTree(t, files{
		"a.cu": "", "é b/c.hip": "", "host.cpp": "", ".#a.cu": "", "._a.cu": "", ".hidden/x.cu": "", "cache/x.cu": "",
		"b/CMakeFiles/3.25/CompilerIdCUDA/CMakeCUDACompilerId.cu": "", "env/pyvenv.cfg": "", "env/x.cu": "",
		"vendor/x.cu": "", "vendor/mine/y.cu": "", "old/x.cu": "",
		"kdev.toml": `exclude = ["vendor/**", "!vendor/mine/*.cu", "old"]`,
	})
	tr.must(os.Symlink(".", tr.path("loop")))
	tr.must(os.Symlink("gone", tr.path("dangling.cu")))
	tr.must(os.Symlink("a.cu", tr.path("linked.cu")))
	tr.Options.Skip = []string{tr.path("cache")}
	tr.load().wantKernels("a.cu", "linked.cu", "vendor/mine/y.cu", "é b/c.hip")
	if !tr.SkipFolder(tr.path("old/deep")) || tr.SkipFolder(tr.path("vendor/mine")) {
		t.Error("the watcher would not follow discovery")
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	content := files{
		".gitignore":     "\ufeff# c\r\nbuild/\r\n/top.cu\r\n*.gen.cu  \r\n!keep.gen.cu\r\nd/**\r\n!d/in.cu\r\n{a,b}.cu\r\n**/m/x[0-4].cu\r\n\\#h.cu\r\n!build/no.cu\r\n",
		"sub/.gitignore": "!*.gen.cu\nlocal.cu\n/only/\n",
	}
	for _, dir := range []string{"", "sub/", "sub/only/", "sub/x/only/", "build/", "sub/build/", "d/", "d/e/", "m/", "sub/m/"} {
		for name := range strings.FieldsSeq("top a {a,b} x.gen keep.gen in no local x3 x7 #h") {
			content[dir+name+".cu"] = ""
		}
	}
	tr := newTree(t, content)
	withoutGit := tr.load().commands()
	tr.run("git", "init", "-q")
	tr.same("with and without git", tr.load().commands(), withoutGit...)
	tr.write(files{".git/info/exclude": "x7.cu\n"})
	tr.run("git", "add", "-f", "build/a.cu", "x.gen.cu")
	tr.load().wantKernels(slices.Sorted(strings.FieldsSeq(tr.run("git", "ls-files", "-co", "--exclude-standard", "*.cu")))...)

	tr.Root = tr.path("d/e") // ignored by the repository around it
	if got := len(tr.load().Kernels); got != 11 {
		t.Errorf("a project in an ignored folder has %d kernels, want 11", got)
	}
}

func TestAHugeTreeIsRefused(t *testing.T) {
	content := files{}
	for i := range 20 {
		content[fmt.Sprintf("%d/f", i)] = ""
	}
	tr := newTree(t, content)
	for limit, want := range map[int]error{39: walk.ErrTooLarge, 40: nil} {
		if _, err := walk.Tree(tr.Root, limit, func(string) bool { return false }); !errors.Is(err, want) {
			t.Errorf("limit %d: got %v, want %v", limit, err, want)
		}
	}
}

func TestAFolderThatCannotBeListedIsADoubt(t *testing.T) {
	tr := newTree(t, files{"a.cu": ""})
	root, err := os.OpenRoot(tr.Root)
	tr.must(err)
	defer func() { _ = root.Close() }()
	tr.must(root.MkdirAll(strings.Repeat(strings.Repeat("d", 250)+"/", 17), 0o755)) // too long a path, even for root
	if tr.load().wantKernels("a.cu"); len(tr.Doubts) != 1 {
		t.Errorf("the doubts are %q", tr.Doubts)
	}
	tr.wantNotice("failed to list")
}

func TestFragments(t *testing.T) {
	tr := newTree(t, files{
		"a.cu": `#include "part.cu"`, "part.cu": `#include "inner.cu"`, "inner.cu": "",
		"profile.cu": `#include "train.cu"`, "train.cu": "int main() {}",
		"host.cpp": `#include "used.cu"`, "tests/t.cu": `#include "../used.cu"`, "used_test.cu": `#include "used.cu"`, "used.cu": "",
		"x.cu": `#include "y.cu"`, "y.cu": `#include "x.cu"`,
	}).load()
	tr.wantKernels("a.cu", "profile.cu", "tests/t.cu", "train.cu", "used.cu", "used_test.cu", "x.cu")
	tr.same("fragments", []string{fmt.Sprint(tr.Fragments)}, "[{inner.cu a.cu} {part.cu a.cu} {y.cu x.cu}]")
	tr.same("the graph", tr.Graph.Affected(tr.path("inner.cu")), "a.cu")
	if tr.save("y.cu", "#include \"x.cu\"\nint y;") {
		t.Error("an ordinary save in a cycle reloads")
	}

	tr.write(files{".gitignore": "scratch/", "scratch/s.cu": ""})
	tr.Named = []string{tr.path("part.cu"), tr.path("scratch/s.cu")}
	tr.load().wantOrigin("part.cu", model.Guessed)
	tr.wantOrigin("scratch/s.cu", model.Guessed)
}

func TestIncludeRoots(t *testing.T) {
	tr := newTree(t, files{
		".gitignore": "build/\ncore.h\n", "kdev.toml": `exclude = ["third_party"]`,
		"one/k.cu": "#include <lib/api.h>\n#include \"util.h\"\n" + kernelText, "one/inc/util.h": "",
		"two/k.cu": "#include \"far.h\"\n#include \"util.h\"\n", "two/inc/util.h": "", "common/far.h": "", "common/util.h": "",
		"include/lib/api.h": "#include <dep/dep.h>\n#include <lib/core.h>", "include/lib/core.h": "", "build/include/lib/api.h": "",
		"third_party/dep/include/dep/dep.h": `#include "made.h"`, "build/gen/made.h": "",
	}).load()
	tr.wantIncludes("one/k.cu", "-Ione/inc", "-Iinclude", "-Ibuild/gen", "-Ithird_party/dep/include")
	tr.wantIncludes("two/k.cu", "-Itwo/inc", "-Icommon")
	if want := (model.InferredRoot{Path: "build/gen", Because: "third_party/dep/include/dep/dep.h includes made.h"}); tr.IncludeRoots[0] != want {
		t.Errorf("got %v, want %v", tr.IncludeRoots[0], want)
	}
	args := slices.Clone(tr.kernel("one/k.cu").Job.Command.Args)
	args[slices.Index(args, "-o")+1] = tr.path("k.cubin")
	tr.run(args...)
}

func TestIncludeRootsLeaveSystemHeadersAlone(t *testing.T) {
	tr := newTree(t, files{
		"k.cu": "#include <stdint.h>\n#include \"cuda_runtime.h\"\n#include <vector>\n#include <hip/hip_fp16.h>\n" +
			"#include \"mock.h\"\n#include \"cuda_utils.h\"\n#include \"error.h\"\n",
		"msvc/stdint.h": "", "stubs/cuda_runtime.h": "", "stubs/mock.h": "", "bin/vector": "", "cpu/hip/hip_fp16.h": "",
		"inc/cuda_utils.h": "", "own/error.h": "",
	}).load()
	tr.wantIncludes("k.cu", "-Iinc", "-Iown")
	tr.wantNotice("stubs has mock.h, but is not used")
}

func TestIncludeRootsLeaveAnotherLibrarysHeaderAlone(t *testing.T) {
	tr := newTree(t, files{
		"k.cu":                   "#include <nvshmem.h>\n#include <nccl.h>\n#include <mpi.h>\n#include <own.h>\n",
		"include/mine/nvshmem.h": `#include "mine/export.h"`, "include/mine/export.h": "",
		"compat/nccl.h": "#pragma once\n#include <nccl.h>", "inc/plain/own.h": "",
		"wrap/mpi.h": "#include <mpi.h>", "vendor/mpi/mpi.h": "", ".gitignore": "vendor/",
	}).load()
	tr.wantIncludes("k.cu", "-Iinc/plain", "-Ivendor/mpi")
	if tr.save("compat/nccl.h", "#include <nccl.h>\nint rank();") {
		t.Error("an ordinary save of the wrapper reloads")
	}
	tr.save("compat/nccl.h", "int rank();")
	tr.wantIncludes("k.cu", "-Icompat", "-Iinc/plain", "-Ivendor/mpi")
}

func TestAHeadersMacroMakesAKernel(t *testing.T) {
	tr := newTree(t, files{
		"inc/base.h": "#define GLOBAL \\\r\n  __global__", "inc/api.h": "#include \"base.h\"\n#define ENTRY extern \"C\" GLOBAL\n#define MAKE(n) ENTRY void n() {}",
		"keyword.cpp": "#include <api.h>\nENTRY void k() {}", "whole.cpp": "#include <api.h>\nMAKE(k)",
		"declares.cpp": "#include <api.h>\n#ifdef MAKE\nENTRY void k();\n#endif\nint main() {}",
		"other.cpp":    "#include \"own.h\"\nGLOBAL void f() {}", "own.h": "",
		"later.cpp": "#include <api.h>\nFAST void k() {}",
	}).load()
	tr.wantKernels("keyword.cpp", "whole.cpp")
	if tr.save("inc/base.h", "#define GLOBAL __global__\nint x;") {
		t.Error("an ordinary save of the header reloads")
	}
	tr.save("inc/base.h", "#define GLOBAL __global__\n#define FAST __global__")
	tr.wantKernels("keyword.cpp", "later.cpp", "whole.cpp")
	tr.save("own.h", "#include <base.h>")
	tr.wantKernels("keyword.cpp", "later.cpp", "other.cpp", "whole.cpp")
}

func TestOddFileNamesStayFileNames(t *testing.T) {
	tr := newTree(t, files{"-v.cu": "", "$(true).cu": ""}).load()
	if got := tr.kernel("-v.cu").Job.Source; got != tr.path("-v.cu") {
		t.Errorf("the command compiles %s", got)
	}
	if tr.kernel("$(true).cu").Blocked == "" {
		t.Error("a name that the compiler's shell would run is not blocked")
	}
}

func TestInitKeepsTheCommands(t *testing.T) {
	tr := newTree(t, files{
		"a.cu": "#include <x.h>\n#include \"part.cu\"", "part.cu": "", "{inc} 100%/x.h": "", "b[1] \"é\".cu": "", "!c.cu": "",
		"{d}.cu": "", "h/k.hip": "#include <x.h>",
	})
	tr.Arch = []string{"sm_80", "sm_90"}
	before := tr.load().commands()
	tr.write(files{"kdev.toml": string(Init(tr.Project, tr.Root))})
	tr.Arch = nil
	tr.same("commands", tr.load().commands(), before...)
	tr.same("notices", tr.Notices)
	for _, k := range tr.Kernels {
		tr.wantOrigin(k.Name, model.Configured)
	}
}
