package project

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
)

func TestOrdinaryChangesDoNotReload(t *testing.T) {
	tr := newTree(t, files{
		"a.cu": "#include <x.h>\n#include \"part.cu\"\n#include <absent.h>\n", "part.cu": "", "inc/x.h": "", "b.cu": "",
		".gitignore": "build/", "build/f": "", "kdev.toml": "[[kernel]]\nsrc = 'b.cu'\npublish = 'out/b.cubin'",
	}).load()
	for name, text := range (files{
		"a.cu": "#include <x.h>\n#include \"part.cu\"\n#include <absent.h>\n#include <vector>\nint a;", "part.cu": "int p;",
		"inc/x.h": "int x;", "b.cu": "int b;", "inc/unused.h": "", "notes.md": "", "build/x.cu": "", "out/b.cubin": "",
		".a.cu.swp": "", "a.cu~": "", "4913": "", ".#a.cu": "", "a.cu.tmp": "",
	}) {
		if tr.save(name, text) {
			t.Errorf("saving %s reloads", name)
		}
	}
	if tr.changed(tr.path("out"), tr.path("gone.tmp"), tr.path("brief.cu")) {
		t.Error("the publish folder or a file that came and went reloads")
	}
}

func TestTheKernelListFollowsTheTree(t *testing.T) {
	tr := newTree(t, files{"a.cu": ""}).load()
	tr.save("b.cu", "")
	tr.wantKernels("a.cu", "b.cu")
	tr.write(files{"d/e/c.cu": ""})
	tr.changed(tr.path("d"))
	tr.wantKernels("a.cu", "b.cu", "d/e/c.cu")
	tr.save("d/.gitignore", "c.cu")
	tr.wantKernels("a.cu", "b.cu")
	tr.save("d/.gitignore", "")
	tr.must(os.RemoveAll(tr.path("d")))
	tr.changed(tr.path("d"))
	tr.wantKernels("a.cu", "b.cu")
	tr.save("kdev.toml", "exclude = 'a.cu'")
	tr.wantKernels("b.cu")
	tr.must(os.Remove(tr.path("b.cu")))
	tr.changed(tr.path("b.cu"))
	tr.wantKernels()
}

func TestEditsMoveFragmentsAndRoots(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "b.cu": "", "inc/x.h": ""}).load()
	tr.Graph.Correct("a.cu", []string{tr.path("a.cu")}, nil)
	tr.save("a.cu", `#include "b.cu"`)
	tr.wantKernels("a.cu")
	tr.save("b.cu", "int main() {}")
	tr.wantKernels("a.cu", "b.cu")
	tr.save("b.cu", "")
	tr.wantKernels("a.cu")
	tr.save("a.cu", "#include <x.h>\n#include <y.h>")
	tr.wantKernels("a.cu", "b.cu")
	tr.wantIncludes("a.cu", "-Iinc")
	tr.save("y.h", "")
	tr.wantIncludes("a.cu", "-I.", "-Iinc")
	tr.save("a.cu", "#include <y.h>")
	tr.wantIncludes("a.cu", "-I.")
}

func TestWhatTheCompilerReadSurvivesAReloadAndChangesNoGuess(t *testing.T) {
	const text = "#ifdef OFF\n#include <x.h>\n#include \"b.cu\"\n#endif\n"
	tr := newTree(t, files{"a.cu": text, "b.cu": "", "inc/x.h": ""}).load()
	before := tr.commands()
	tr.Graph.Correct("a.cu", []string{tr.path("a.cu")}, nil)
	tr.same("commands", tr.load().commands(), before...)
	tr.same("readers of an inactive include", tr.Graph.Affected(tr.path("inc/x.h")))
	if tr.save("a.cu", text+"int a;") {
		t.Error("an ordinary save reloads")
	}
}

func TestACompilerAppears(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "kdev.toml": "[[kernel]]\nsrc = 'a.cu'\ncmd = ['mycc', '{src}', '{out}']"})
	tools := newTree(t, nil)
	tr.Env = []string{"KDEV_TRUST=1", "PATH=" + tools.path("bin")}
	if tr.load().kernel("a.cu").Job.Program != "" || !slices.Contains(tr.Folders(), tools.Root) {
		t.Fatalf("not waiting for the compiler; watching %q", tr.Folders())
	}
	tools.write(files{"bin/mycc": "#!/bin/sh\n"})
	tr.changed(tools.path("bin"))
	tr.same("compiler", []string{tr.kernel("a.cu").Job.Program}, tools.path("bin/mycc"))
}

func TestTheDiskTellsWhetherKernelsMoved(t *testing.T) {
	write := func(name, text string) func(*tree) { return func(tr *tree) { tr.write(files{name: text}) } }
	remove := func(name string) func(*tree) { return func(tr *tree) { tr.must(os.RemoveAll(tr.path(name))) } }
	for name, c := range map[string]struct {
		change func(*tree)
		moved  bool
	}{
		"nothing":        {func(*tree) {}, false},
		"an edit":        {write("a.cu", "int a;"), false},
		"another file":   {write("d/notes.md", ""), false},
		"build output":   {write("build/a.o", ""), false},
		"a new source":   {write("d/c.cu", ""), true},
		"a new folder":   {write("e/c.cu", ""), true},
		"a database":     {write("build/compile_commands.json", "[]"), true},
		"the settings":   {write("kdev.toml", "jobs = 2"), true},
		"no settings":    {remove("kdev.toml"), true},
		"a source gone":  {remove("a.cu"), true},
		"a folder gone":  {remove("d"), true},
		"a source moved": {func(tr *tree) { tr.must(os.Rename(tr.path("d/b.cu"), tr.path("d/c.cu"))) }, true},
	} {
		tr := newTree(t, files{"a.cu": "", "d/b.cu": "", "kdev.toml": "jobs = 1", ".gitignore": "build/", "build/f": ""}).load()
		time.Sleep(time.Until(record.LastChange(tr.path("a.cu"))) + 30*time.Millisecond) // File times are coarse.
		c.change(tr.load())
		if got := tr.Moved(); got != c.moved {
			t.Errorf("%s: Moved is %v", name, got)
		}
	}
}
