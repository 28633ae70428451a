package generate_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/generate"
)

func TestRegeneratingWritesOnlyWhatDiffers(t *testing.T) {
	l := tableLab(t, true)
	l.backdate("gen/table.h")
	l.write("api.h", "// note\nadd\n")
	l.untouched(func() { l.expect(generate.OnSave, model.InStep) })
	l.write("api.h", "mul\n")
	l.untouched(func() { l.expect(generate.Look, model.Drifted) })
	written, saved := generate.News(l.expect(generate.OnSave, model.InStep))
	if l.holds("gen/table.h", "entry mul\n"); len(written) != 1 || saved != nil {
		t.Errorf("written %q, saved %q", written, saved)
	}
}

func TestAGeneratorThatSkipsItsWorkIsMadeToDoIt(t *testing.T) {
	l := tableLab(t, true)
	l.write("api.h", "mul\n")
	l.write("gen.sh", "[ -e gen/table.h ] && exit; "+tableScript)
	l.expect(generate.OnSave, model.InStep)
	l.holds("gen/table.h", "entry mul\n")
}

func TestAChainRegeneratesInOrder(t *testing.T) {
	l := chainLab(t, true, true)
	l.write("api.h", "add\nmul\n")
	l.expect(generate.OnSave, model.InStep)
	l.holds("count.h", "2\n")
	l.must(os.RemoveAll(l.path("gen")))
	l.write("api.h", "a\nb\nc\n")
	l.expect(generate.OnSave, model.InStep)
	l.holds("count.h", "3\n")
}

func TestAFailedRunLeavesTheOldFiles(t *testing.T) {
	for name, c := range map[string]struct{ cmd, script, reason string }{
		"exit":       {"'sh', 'gen.sh'", "echo half > gen/table.h; echo 'bad entry' >&2; exit 3", "exit code 3: bad entry"},
		"killed":     {"'sh', 'gen.sh'", "echo half > gen/table.h; kill -9 $$", "killed"},
		"no output":  {"'sh', 'gen.sh'", "rm gen/table.h", "did not write gen/*.h"},
		"elsewhere":  {"'sh', 'gen.sh'", "echo new > table.h", "did not write gen/*.h"},
		"no program": {"'./gen.sh'", "", "./gen.sh is missing or not executable"},
	} {
		t.Run(name, func(t *testing.T) {
			l := tableLab(t, true)
			l.write("kdev.toml", strings.Replace(entry("gen.sh", "api.h", "gen/*.h", true), "'sh', 'gen.sh'", c.cmd, 1))
			l.write("gen.sh", c.script)
			l.untouched(func() { l.expect(generate.OnSave, model.GeneratorFailed, c.reason) })
			l.expect(generate.Look, model.GeneratorFailed, c.reason)
		})
	}
}

func TestAFailureIsRetriedByABuildOrAnEdit(t *testing.T) {
	l := tableLab(t, true)
	l.expect(generate.OnSave, model.InStep)
	l.write("gen.sh", tableScript+"; exit 1")
	l.expect(generate.OnSave, model.GeneratorFailed, "gen.sh changed")
	l.why("gen.sh", model.WhyGeneratorDrift, "left the old files in place")
	l.expect(generate.OnSave, model.GeneratorFailed)
	l.ran(2)
	l.expect(generate.Build, model.GeneratorFailed)
	l.ran(3)
	l.write("gen.sh", tableScript)
	l.expect(generate.OnSave, model.InStep)
}

// midRun syncs, and calls a function while the generator is held after writing its output.
func (l *lab) midRun(ctx context.Context, during func()) {
	l.Helper()
	gate := filepath.Join(l.outside, "gate")
	l.must(syscall.Mkfifo(gate, 0o600))
	l.write("gen.sh", tableScript+`; if [ -p "$OUTSIDE/gate" ]; then cat "$OUTSIDE/gate"; fi`)
	var running sync.WaitGroup
	set := l.set()
	running.Go(func() { set.Sync(ctx, generate.OnSave) })
	held, err := os.OpenFile(gate, os.O_WRONLY, 0)
	l.must(err)
	l.must(os.Remove(gate))
	during()
	l.must(held.Close())
	running.Wait()
}

func TestAnInterruptedRunLeavesTheOldFiles(t *testing.T) {
	l := tableLab(t, true)
	l.write("api.h", "mul\n")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	l.midRun(ctx, interrupt)
	l.holds("gen/table.h", "entry add\n")
	l.expect(generate.OnSave, model.InStep)
	l.holds("gen/table.h", "entry mul\n")
}

func TestASaveDuringARunWins(t *testing.T) {
	l := tableLab(t, true)
	l.midRun(t.Context(), func() { l.write("api.h", "div\n") })
	l.holds("gen/table.h", "entry div\n")
}

func TestTwoProcessesShareOneRun(t *testing.T) {
	l := tableLab(t, true)
	l.write("api.h", "mul\n")
	var both sync.WaitGroup
	for range 2 {
		set := l.set()
		both.Go(func() { set.Sync(t.Context(), generate.Build) })
	}
	both.Wait()
	l.ran(1)
}

func TestAHandEditIsSavedBeforeItIsOverwritten(t *testing.T) {
	l := tableLab(t, true)
	l.expect(generate.OnSave, model.InStep)
	l.write("gen/table.h", "mine\n")
	l.untouched(func() { l.expect(generate.OnSave, model.Drifted, "hand edit") })
	l.write("api.h", "mul\n")
	_, saved := generate.News(l.expect(generate.OnSave, model.InStep))
	l.holds("gen/table.h", "entry mul\n")
	_, path, _ := strings.Cut(strings.Join(saved, ""), "your edit to gen/table.h is saved in ")
	if text, err := os.ReadFile(path); string(text) != "mine\n" {
		t.Errorf("%q: the copy holds %q (%v)", saved, text, err)
	}
	l.why("gen/table.h", model.WhyGeneratedFile, "has overwritten", path)
}

func TestAPathIntoTheProjectLeadsIntoTheCopy(t *testing.T) {
	l := tableLab(t, false)
	l.write("kdev.toml", strings.Replace(entry("gen.sh", "api.h", "gen/*.h", false), "'gen.sh'", `'-c', 'cd "{root}" && sh "$0"', '{root}/gen.sh'`, 1))
	l.write("api.h", "mul\n")
	l.untouched(func() {
		l.mentions(l.expect(generate.Build, model.Drifted, "gen/table.h")[0].Command, l.path("gen.sh"))
	})
}

func TestTheScratchCopyLeavesNoTrace(t *testing.T) {
	l := newLab(t, files{
		"kdev.toml":    "\ufeff" + strings.ReplaceAll(entry("mý gen.sh", "../api/a b.h", "gén/*.h", true), "\n", "\r\n"),
		"mý gen.sh":    `rm -f gén/old.h; echo litter > litter; { echo "$PWD"; cat '../api/a b.h'; } > 'gén/a b.h'`,
		"gén/old.h":    "",
		"../api/a b.h": "// caf\xe9\r\n",
	})
	reports := l.expect(generate.Build, model.InStep)
	l.holds("gén/a b.h", l.root+"\n// caf\xe9\r\n")
	l.mentions(reports[0].Command, "sh 'mý gen.sh'")
	for _, name := range []string{"litter", "gén/old.h"} {
		if _, err := os.Stat(l.path(name)); err == nil {
			t.Errorf("%s is in the tree", name)
		}
	}
}
