package depgraph

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestIncludesOfAnyExtensionAndCycles(t *testing.T) {
	p := newProject(t,
		"k/a.hip", "\n#include \"../impl/x.cpp\"\n#include <gone.h>\n#include WHAT\n#embed \"é t.bin\"",
		"k/é t.bin", `#include "never.h"`,
		"k/never.h", "",
		"k/b.hip", "int main() {}",
		"impl/x.cpp", "#include <c.cuh>",
		"inc/c.cuh", `#include "../impl/x.cpp"`)
	p.kernel("k/a.hip", "-Iinc")
	p.kernel("k/b.hip")
	p.reads("k/a.hip", "impl/x.cpp inc/c.cuh k/a.hip k/é t.bin")
	p.expect(fmt.Sprint(p.Affected(p.abs("inc/c.cuh")), p.Affected(p.abs("k")), p.Affected(p.abs("inc/gone.h"))), "[k/a.hip] [k/a.hip k/b.hip] []")
	p.expect(fmt.Sprint(p.Chain("k/a.hip", p.abs("inc/c.cuh"))), "[{k/a.hip 2 impl/x.cpp} {impl/x.cpp 1 inc/c.cuh}]")
	p.expect(fmt.Sprint(p.Chain("k/a.hip", p.abs("inc/gone.h")), p.Chain("k/a.hip", p.abs("k/b.hip"))), "[{k/a.hip 3 inc/gone.h}] []")
	p.expect(fmt.Sprint(p.Edges("k/a.hip")), "[{impl/x.cpp 1 inc/c.cuh} {inc/c.cuh 1 impl/x.cpp} {k/a.hip 2 impl/x.cpp} {k/a.hip 5 k/é t.bin}]")
	p.expect(fmt.Sprint(p.Unresolved("k/a.hip")), "[{k/a.hip 3 gone.h true false} {k/a.hip 4 WHAT false true}]")
	p.expect(fmt.Sprint(p.HasMain(p.abs("k/a.hip")), p.HasMain(p.abs("k/b.hip")), p.Problems()), "false true []")
}

func TestEachKernelHasItsOwnSearchPath(t *testing.T) {
	p := newProject(t, "a.cu", `#include "common.h"`, "b.cu", `#include "common.h"`, "common.h", "#include <cfg.h>",
		"x/cfg.h", "#include_next <cfg.h>", "y/cfg.h", "", "q/cfg.h", "", "q/pre.h", "")
	p.kernel("a.cu", "-Ix", "-Iy")
	p.kernel("b.cu", "-iquoteq", "-Iy", "-Ix", "-includepre.h")
	p.reads("a.cu", "a.cu common.h x/cfg.h y/cfg.h")
	p.reads("b.cu", "b.cu common.h q/pre.h y/cfg.h")
	p.save("x/cfg.h", "", "a.cu")
	p.save("y/cfg.h", "", "b.cu")
	p.save("pre.h", "", "b.cu")
}

func TestAHeaderAppearsEarlierOnThePath(t *testing.T) {
	p := newProject(t, "src/a.cu", "#include <lib/c.h>", "late/lib/c.h", "")
	p.kernel("src/a.cu", "-Igen/early", "-Ilate")
	p.expect(fmt.Sprint(p.Folders()), "[. late/lib src]")
	p.save("other.h", "", "")

	generation := p.Generation()
	p.write("gen/early/lib/c.h", "")
	p.changed("gen", "src/a.cu")
	p.reads("src/a.cu", "gen/early/lib/c.h src/a.cu")
	p.expect(fmt.Sprint(p.Folders(), p.Generation() != generation), "[gen/early/lib src] true")
	p.save("late/lib/c.h", "", "")

	p.must(os.Rename(p.abs("gen"), p.abs("old")))
	p.changed("gen", "src/a.cu")
	p.reads("src/a.cu", "late/lib/c.h src/a.cu")

	// Only the file is reported, not its new folders.
	p.save("gen/early/lib/c.h", "", "src/a.cu")
	p.reads("src/a.cu", "gen/early/lib/c.h src/a.cu")
}

func TestLinksAnywhereAlongAPath(t *testing.T) {
	p := newProject(t, "a.cu", "#include <c.h>", "inc", "-> links/current", "links/current", "-> ../v/1",
		"v/1/c.h", `#include "../up.h"`, "v/up.h", "", "v/2/c.h", "-> ../../store/c.h", "v/2/beside.h", "", "store/beside.h", "")
	p.kernel("a.cu", "-Iinc")
	p.reads("a.cu", "a.cu v/1/c.h v/up.h")
	p.expect(fmt.Sprint(p.Affected(p.abs("inc/c.h")), p.Affected(p.abs("inc/../up.h")), p.Folders()), "[a.cu] [a.cu] [. links v v/1]")

	p.save("links/current", "-> ../v/2", "a.cu")
	p.reads("a.cu", "a.cu")
	p.save("store/c.h", `#include "beside.h"`, "a.cu")
	p.reads("a.cu", "a.cu store/c.h v/2/beside.h")
	p.save("v/1/c.h", "", "")

	p.save("links/current", "-> ../inc", "a.cu")
	p.reads("a.cu", "a.cu")
	p.save("links/current", "-> ../v/1", "a.cu")
	p.reads("a.cu", "a.cu v/1/c.h")
}

func TestComputedIncludes(t *testing.T) {
	p := newProject(t,
		"cl/m.cl", "#include M2S(INCLUDE_PATH/md5.cl)\n#define COMPARE M2S(INCLUDE_PATH/compare.cl)\n#include COMPARE",
		"cl/md5.cl", "", "cl/compare.cl", "",
		"a.cu", "#include CONFIG\n#include IMPL", "config.h", "#if A\n#define IMPL \"x.h\"\n#else\n#define IMPL <y.h>\n#endif",
		"x.h", "", "y.h", "", "z.h", "")
	for _, flags := range [][]string{{"-I.", "-DINCLUDE_PATH=cl", "-DXM2S(x)=#x", "-DM2S(x)=XM2S(x)"}, {"-DM2S(x)=#x"}, nil} {
		p.kernel("cl/m.cl", flags...)
		p.reads("cl/m.cl", "cl/compare.cl cl/m.cl cl/md5.cl")
		if guessed := len(p.Unresolved("cl/m.cl")) > 0; guessed != (len(flags) < 4) {
			t.Errorf("with %v, unresolved: %v", flags, p.Unresolved("cl/m.cl"))
		}
	}
	p.kernel("a.cu", "-I.", `-DCONFIG="config.h"`)
	p.reads("a.cu", "a.cu config.h x.h y.h")
	p.save("config.h", `#define IMPL "z.h"`, "a.cu")
	p.reads("a.cu", "a.cu config.h z.h")
}

func TestACorrectionDecidesUntilDoubted(t *testing.T) {
	p := newProject(t, "a.cu", "#ifdef NO\n#include \"off.h\"\n#endif\n#include \"on.h\"", "off.h", `#include "deep.h"`,
		"on.h", `#include "mid.h"`, "mid.h", `#include "deep.h"`, "deep.h", "", "sdk", "-> sdk1", "sdk1/bin/cc", "", "sdk1/rt.h", "", "sdk2/bin/cc", "", "sdk2/rt.h", "")
	p.kernel("a.cu")
	correct := func() {
		p.Correct("a.cu", p.all("a.cu", "on.h", "mid.h", "deep.h", "sdk/bin/../rt.h"), p.all("opt/probe.h"))
	}
	correct()
	p.Set(p.units)
	p.reads("a.cu", "a.cu deep.h mid.h on.h sdk1/rt.h")
	p.save("off.h", "#include \"deep.h\"\n#include \"new.h\"", "")
	p.expect(fmt.Sprint(p.Chain("a.cu", p.abs("deep.h"))), "[{a.cu 4 on.h} {on.h 1 mid.h} {mid.h 1 deep.h}]")
	p.expect(fmt.Sprint(p.Chain("a.cu", p.abs("sdk/rt.h")), len(p.Edges("a.cu")), p.Unresolved("a.cu")), "[{a.cu 0 sdk1/rt.h}] 3 []")
	p.save("sdk1/rt.h", "", "a.cu")
	p.save("sdk", "-> sdk2", "a.cu")
	p.save("sdk1/rt.h", "", "")
	p.save("sdk2/rt.h", "", "a.cu")
	p.save("opt/probe.h", "", "a.cu")

	p.MarkStale("a.cu")
	p.save("new.h", "", "a.cu")
	p.save("sdk2/rt.h", "", "a.cu")
	correct()
	p.save("new.h", "", "")

	p.kernel("a.cu", "-DNO")
	p.reads("a.cu", "a.cu deep.h mid.h new.h off.h on.h")
}

func TestCorrectedKernelsAreNotScanned(t *testing.T) {
	p := newProject(t, "a.cu", "")
	p.Set(map[string]Unit{"a.cu": p.unit("a.cu")})
	p.Correct("a.cu", p.all("a.cu"), nil)
	p.Folders()
	p.Problems()
	p.save("a.cu", "", "a.cu")
	if p.tree.find(p.abs("a.cu")).content != nil {
		t.Error("the source was read")
	}
}

func TestAChangeBeforeTheFirstScanIsReported(t *testing.T) {
	p := newProject(t, "a.cu", `#include "deleted.h"`)
	p.Set(map[string]Unit{"a.cu": p.unit("a.cu")})
	p.changed("deleted.h", "a.cu")
}

func TestResetForgetsTheDisk(t *testing.T) {
	p := newProject(t, "a.cu", "", "b.h", "")
	p.kernel("a.cu")
	p.write("a.cu", `#include "b.h"`)
	p.reads("a.cu", "a.cu")
	p.Reset()
	p.reads("a.cu", "a.cu b.h")
}

func TestHasOnlyFilesOfTheGraph(t *testing.T) {
	p := newProject(t, "s/a.cu", "#if 0\n#include \"dead.h\"\n#endif\n#ifdef X\n#include \"off.h\"\n#endif\n#include \"gone.h\"\n#include \"pipe\"",
		"s/dead.h", "", "s/off.h", "", "s/notes.txt", "", "alias", "-> s")
	p.must(syscall.Mkfifo(p.abs("s/pipe"), 0o644))
	p.Set(map[string]Unit{"a": p.unit("s/a.cu")})
	p.Correct("a", p.all("s/a.cu"), nil)
	for path, want := range map[string]bool{
		"s/a.cu": true, "alias/a.cu": true, "s/dead.h": true, "s/off.h": true,
		"s": false, "s/notes.txt": false, "s/gone.h": false, "s/pipe": false, "s/../s/a.cu": false, "s/a.cu/": false,
	} {
		if p.Has(p.abs(path)) != want {
			t.Errorf("Has(%s) is %v", path, !want)
		}
	}
	p.MarkStale("a")
	p.save("s/dead.h", "", "")
}

func TestProblemsNameTheFileAndGoWhenMended(t *testing.T) {
	var bomb strings.Builder
	for i := range 40 {
		fmt.Fprintf(&bomb, "#define D%d D%d D%d\n", i, i+1, i+1)
	}
	for want, spoil := range map[string]func(*project){
		"b.h is saved as UTF-16":    func(p *project) { p.write("b.h", "\xff\xfe#\x00") },
		"b.h is larger than":        func(p *project) { p.must(os.Truncate(p.abs("b.h"), maxFileSize+1)) },
		"b.h is not a regular file": func(p *project) { p.must(errors.Join(os.Remove(p.abs("b.h")), syscall.Mkfifo(p.abs("b.h"), 0o644))) },
		"b.h:41: the macros":        func(p *project) { p.write("b.h", bomb.String()+"#include D0") },
	} {
		p := newProject(t, "a.cu", `#include "b.h"`, "b.h", "")
		p.kernel("a.cu")
		spoil(p)
		p.changed("b.h", "a.cu")
		if got := p.Problems(); len(got) != 1 || !strings.HasPrefix(got[0].Error(), p.abs(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
		p.save("b.h", "", "a.cu")
		p.expect(fmt.Sprint(p.Problems()), "[]")
	}
}

func TestMemoryFollowsTheKernels(t *testing.T) {
	p := newProject(t, "a.cu", "", "inc", "-> real", "real/c.h", "")
	p.kernel("a.cu", "-Iinc")
	for i := range 800 {
		p.save("a.cu", fmt.Sprintf("#include <c.h>\n#include <d%d/e.h>", i), "a.cu")
	}
	if n, ids := len(p.tree.dependents(p.tree.root)), len(p.tree.nodes); n > 50 || ids > 4*64 {
		t.Errorf("%d nodes and %d ids for a handful of paths", n, ids)
	}
	p.Set(nil)
	p.expect(fmt.Sprint(len(p.tree.root.children), p.Folders()), "0 []")
}
