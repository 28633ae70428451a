package generate_test

import (
	"maps"
	"os"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/generate"
)

func TestAForgottenRunIsDrift(t *testing.T) {
	l := tableLab(t, false)
	l.backdate("gen/table.h")
	l.expect(generate.Build, model.InStep)
	l.why("api.h", "")
	l.write("api.h", "add\nmul\n")
	l.expect(generate.OnSave, model.Drifted, "api.h changed")
	l.why("api.h", model.WhyGeneratorDrift, "api.h changed", "run `sh gen.sh`")
	l.why("gen/table.h", model.WhyGeneratorDrift, "api.h changed")
	l.why("gen.sh", "")
	l.ran(1)

	l.untouched(func() { l.expect(generate.Build, model.Drifted, "api.h changed", "gen/table.h") })
	l.byHand("gen.sh")
	l.expect(generate.Look, model.InStep)
	l.why("gen/table.h", "")
}

func TestARunByHandEndsDriftButProvesNothing(t *testing.T) {
	l := tableLab(t, false)
	l.backdate("gen/table.h")
	l.expect(generate.Look, model.GeneratorUnknown)
	l.write("api.h", "mul\n")
	l.expect(generate.Look, model.Drifted, "api.h changed")
	l.byHand("gen.sh")
	l.expect(generate.Look, model.GeneratorUnknown, "kdev build")
	l.why("gen/table.h", "")

	l.backdate("gen/table.h")
	l.write("api.h", "div\n")
	l.write("gen/table.h", "entry mul\n") // as touch would
	l.expect(generate.Build, model.Drifted, "api.h")
}

func TestAPullThatBringsBothSidesIsNoDrift(t *testing.T) {
	l := tableLab(t, false)
	l.backdate("gen/table.h")
	l.expect(generate.Build, model.InStep)
	l.write("api.h", "mul\n")
	l.write("gen/table.h", "entry mul\n")
	input, err := os.Stat(l.path("api.h"))
	l.must(err)
	l.must(os.Chtimes(l.path("gen/table.h"), time.Time{}, input.ModTime().Add(-100*time.Millisecond)))
	l.expect(generate.Look, model.GeneratorUnknown)
}

func TestAFreshCloneIsCompared(t *testing.T) {
	l := tableLab(t, false)
	l.write("api.h", "add\nmul\n")
	l.backdate("api.h")
	l.expect(generate.Look, model.GeneratorUnknown)
	l.ran(0)
	l.untouched(func() { l.expect(generate.Build, model.Drifted, "api.h", "gen/table.h") })
	l.expect(generate.Look, model.Drifted, "api.h")
	l.why("api.h", model.WhyGeneratorDrift)
	l.why("gen/table.h", model.WhyGeneratorDrift)
}

func TestAHarmlessEditIsClearedAndRemembered(t *testing.T) {
	l := tableLab(t, false)
	l.expect(generate.Build, model.InStep)
	l.write("api.h", "// note\nadd\n")
	l.expect(generate.Build, model.InStep)
	l.write("api.h", "add\n")
	l.expect(generate.Build, model.InStep)
	l.ran(2)
	l.expect(generate.Force, model.InStep)
	l.ran(3)
}

func TestUndeclaredInputsCount(t *testing.T) {
	l := tableLab(t, false)
	l.write("gen.sh", ". ./lib.sh")
	l.write("lib.sh", tableScript)
	l.write("README", "one")
	l.expect(generate.Build, model.InStep)
	l.write("README", "two")
	l.expect(generate.Look, model.InStep)
	l.write("lib.sh", "echo other > gen/table.h")
	l.expect(generate.Look, model.Drifted, "lib.sh changed")
	l.write("lib.sh", tableScript)
	l.write("gen.sh", "echo other > gen/table.h")
	l.expect(generate.Look, model.Drifted, "gen.sh changed")
}

func TestAnUndeclaredInputCountsByItsAbsolutePath(t *testing.T) {
	l := tableLab(t, false)
	l.write("gen.sh", ". '"+l.path("lib.sh")+"'")
	l.write("lib.sh", tableScript)
	l.expect(generate.Build, model.InStep)
	l.write("lib.sh", "echo other > gen/table.h")
	l.expect(generate.Build, model.Drifted, "lib.sh changed")
}

func TestAnInputThatCannotBeReadIsNotLeftOut(t *testing.T) {
	l := newLab(t, files{"kdev.toml": entry("gen.sh", "ops/*.def", "all.h", true), "gen.sh": "cat ops/*.def > all.h", "ops/a.def": "a\n"})
	l.expect(generate.Build, model.InStep)
	l.must(os.Symlink("/proc/self/mem", l.path("ops/b.def"))) // Even root gets an I/O error at its start.
	l.expect(generate.Build, model.GeneratorFailed, "ops/b.def cannot be read")
	l.must(os.Rename(l.path("ops/b.def"), l.path("bystander")))
	l.expect(generate.Force, model.InStep)
}

func TestFilesThatComeAndGo(t *testing.T) {
	l := newLab(t, files{
		"kdev.toml": entry("gen.sh", "ops/**/*.def", "gen", false), "gen.sh": "cat $(find ops -name '*.def' | sort) > gen/all.h",
		"ops/a.def": "a\n", "ops/b.def": "b\n", "gen/all.h": "a\nb\n",
	})
	l.expect(generate.Build, model.InStep)
	l.write("ops/new/c.def", "c\n")
	l.expect(generate.Look, model.Drifted, "ops/new/c.def")
	l.must(os.RemoveAll(l.path("ops/new")))
	l.must(os.Remove(l.path("ops/b.def")))
	l.expect(generate.Look, model.Drifted, "ops/b.def")
	l.why("ops/b.def", model.WhyGeneratorDrift)
	l.write("ops/b.def", "b\n")
	l.must(os.RemoveAll(l.path("gen")))
	l.expect(generate.Look, model.Drifted, "gen/all.h")
}

func TestAHandEditIsNamed(t *testing.T) {
	l := tableLab(t, false)
	l.expect(generate.Build, model.InStep)
	l.write("gen/table.h", "entry add\nentry mine\n")
	l.untouched(func() { l.expect(generate.Build, model.Drifted, "hand edit", "gen/table.h") })
	l.why("gen/table.h", model.WhyGeneratedFile, "will overwrite", "api.h", "sh gen.sh")
	l.why("api.h", "")
}

func TestOnlyAnOutputExplainsAKernel(t *testing.T) {
	l := tableLab(t, false)
	if e := l.set().ExplainKernel(l.path("gen/table.h")); e != nil {
		t.Errorf("before any edit: %+v", e)
	}
	l.write("api.h", "mul\n")
	if e := l.set().ExplainKernel(l.path("api.h")); e != nil {
		t.Errorf("a kernel that reads only the input: %+v", e)
	}
	if e := l.set().ExplainKernel(l.path("api.h"), l.path("gen/table.h")); e == nil || e.Verdict != model.WhyGeneratorDrift {
		t.Errorf("a kernel that reads the output: %+v", e)
	}
}

// chainLab lists the second generator first.
func chainLab(t *testing.T, runFirst, runSecond bool) *lab {
	t.Helper()
	return newLab(t, files{
		"kdev.toml": entry("count.sh", "gen/*.h", "count.h", runSecond) + entry("gen.sh", "api.h", "gen/table.h", runFirst),
		"gen.sh":    tableScript, "count.sh": "grep -c . gen/table.h > count.h", "api.h": "add\n", "gen/table.h": "entry add\n", "count.h": "1\n",
	})
}

func TestDriftFollowsAChain(t *testing.T) {
	l := chainLab(t, false, true)
	l.expect(generate.Build, model.InStep)
	l.write("api.h", "add\nmul\n")
	l.untouched(func() { l.expect(generate.Build, model.Drifted, "sh gen.sh", "api.h changed") })
	l.why("api.h", model.WhyGeneratorDrift, "run `sh gen.sh && sh count.sh`")
	want := map[string]string{l.path("gen/table.h"): l.path("api.h"), l.path("count.h"): l.path("gen/table.h")}
	if got := l.set().Reach(l.path("api.h")); !maps.Equal(got, want) {
		t.Errorf("api.h reaches %v, want %v", got, want)
	}
}

func TestACycleThatOnlyAFileShowsIsRefused(t *testing.T) {
	l := newLab(t, files{
		"kdev.toml": entry("a.sh", "b/x*", "a/out.h", true) + entry("b.sh", "a/out.h", "b/*.h", true),
		"a.sh":      tableScript, "b.sh": tableScript, "a/out.h": "", "b/x.h": "",
	})
	l.expect(generate.Force, model.GeneratorFailed, "lines 1 and 6 form a cycle")
	l.ran(0)
}

func TestLineEndsThatGitChangedAreNoDrift(t *testing.T) {
	l := tableLab(t, false)
	l.write("gen/table.h", "\ufeffentry add\r\n")
	l.expect(generate.Build, model.InStep)
	l.write("gen/table.h", "\ufeffentry mul\r\n")
	l.expect(generate.Build, model.Drifted)
}

func TestWhatAWatcherNeeds(t *testing.T) {
	l := tableLab(t, false)
	l.write("../shared/api.h", "add\n")
	l.must(os.Remove(l.path("api.h")))
	l.must(os.Symlink("../shared/api.h", l.path("api.h")))
	set := l.set()
	watched := set.Files(set.Check())
	for name, want := range map[string]bool{"api.h": true, "gen.sh": true, "gen/new.h": true, "../shared/api.h": true, "../shared": true, "other.h": false} {
		if got := watched.Concern(l.path(name)); got != want {
			t.Errorf("Concern(%s) = %v", name, got)
		}
	}
	if !watched.IsSource(l.path("../shared/api.h")) || watched.IsSource(l.path("gen/table.h")) {
		t.Error("the link's target is a source, and the output is none")
	}
}
