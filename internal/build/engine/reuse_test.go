package engine_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

func TestTheFirstThreeRungsRunNoProgram(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": including(`"c.h"`), "c.h": "#define V 1 // a\n"})
	l.build()
	for _, step := range []struct {
		edit    string
		outcome model.Outcome
		reason  string
	}{
		{"touch c.h", model.Hit, ""},
		{"sed -i s/a$/b/ c.h", model.Cutoff, "c.h changed only in comments"},
		{"true", model.Hit, ""},
		{"sed -i s/1/2/ c.h", "", "c.h changed"},
		{"sed -i s/2/1/ c.h", model.Hit, ""},
		{"rm c.h", "", "c.h is gone"},
	} {
		l.shell(step.edit)
		if got := l.engine.NewChecker().Check(l.request()); got.Outcome != step.outcome || got.Reason != step.reason {
			t.Errorf("%s: got %q, %q", step.edit, got.Outcome, got.Reason)
		}
	}
}

func TestACopiedCheckoutSharesResultsThatDoNotNameTheirHome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		header, flag string
		want         model.Outcome
	}{
		"plain":            {one, "-DA", model.Hit},
		"file macro":       {"constexpr int V = sizeof(__FILE__);\n", "-DA", model.Compiled},
		"line tables":      {one, "-lineinfo", model.Compiled},
		"absolute include": {`#include "ROOT/d.h"`, "-DA", model.Compiled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, nvcc, files{"k.cu": including("<c.h>"), "d.h": one}, c.flag)
			l.write("c.h", strings.Replace(c.header, "ROOT", l.root, 1))
			l.args = append(l.args, "-I"+l.root)
			l.build()
			l.shell("cp -r . ../elsewhere; echo '#define V 2' > d.h")
			l.root = filepath.Join(l.root, "../elsewhere")
			l.args[len(l.args)-1] = "-I" + l.root
			result, _ := l.agreeWithCompiler("in the copy")
			l.expect(result, engine.Good, c.want)
		})
	}
}

func TestSourcesRenderedInNewFoldersShareResults(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"c.h": one})
	project := l.root
	l.args = append(l.args, "-I"+project)
	for i, want := range []model.Outcome{model.Compiled, model.Hit} {
		l.root = filepath.Join(project, "..", "jit"+strings.Repeat("x", i))
		l.write("k.cu", including("<c.h>"))
		req := l.request()
		req.Paths.Root, req.Paths.Temp = project, l.root
		result, err := l.engine.Build(t.Context(), req)
		must(t, err)
		l.expect(result, engine.Good, want)
	}
}

// Internal symbols are named after the source and its first external name, and cicc starts on a guess at that name.
func TestObjectsLinkAfterTheirModuleIDChanges(t *testing.T) {
	t.Parallel()
	const internal = "static __global__ void hidden() {}\n"
	l := newLab(t, compiler{"nvcc", []string{"nvcc", "-dc", "-arch=sm_90"}}, files{"k.cu": internal + "void a() { hidden<<<1, 1>>>(); }\n"})
	l.build()
	l.shell("sed -i 's/void a/int b; void b2/' k.cu")
	result, _ := l.agreeWithCompiler("after the rename")
	id := func(path string) string {
		object, err := os.ReadFile(path)
		must(t, err)
		ids := slices.Compact(regexp.MustCompile(`[0-9a-f]{8}_4_k_cu__Z(1a|2b2)v`).FindAllString(string(object), -1))
		if len(ids) != 1 {
			t.Fatalf("%s has the module ids %q", path, ids)
		}
		return ids[0]
	}
	if got, want := id(l.store.Path(result.Artifact)), id(filepath.Join(l.root, "../k.out")); got != want {
		t.Errorf("the module id is %s, and nvcc's is %s", got, want)
	}
}

func TestIncbin(t *testing.T) {
	t.Parallel()
	l := newLab(t, compiler{"clang", []string{"clang++-19", "-x", "hip", "--cuda-host-only", "-c", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-Iz"}},
		files{"k.cu": `asm(".incbin \"" "table.bin" "\"");`, "z/table.bin": "first table"})
	holds := func(text string, outcome model.Outcome) {
		t.Helper()
		result := l.build()
		l.expect(result, engine.Good, outcome)
		if object, _ := os.ReadFile(l.store.Path(result.Artifact)); !bytes.Contains(object, []byte(text)) {
			t.Errorf("the object lacks %q", text)
		}
	}
	holds("first table", model.Compiled)
	holds("first table", model.Hit)
	l.write("z/table.bin", "second table")
	holds("second table", model.Compiled)
	l.write("table.bin", "nearer table")
	holds("nearer table", model.Compiled)
}

func TestEndlessIncludesAreRefused(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": `#include "k.cu"`})
	if result, verdict := l.agreeWithCompiler("at first"); result.Status != engine.Failed || !strings.Contains(verdict.messages, "depth") {
		t.Errorf("got %s", result.Log())
	}
}

func TestTheHostFingerprintFollowsOnlyHostCode(t *testing.T) {
	t.Parallel()
	for _, c := range []compiler{nvcc, {"nvcc", []string{"nvcc", "-c", "-arch=sm_90"}}, clang} {
		l := newLab(t, c, files{"c.h": "constexpr int V = 1;\nconstexpr int BLOCK = 64;\n",
			"k.cu": "#include \"c.h\"\n__attribute__((device)) int k() { return V * BLOCK; }\n#ifndef __CUDA_ARCH__\nint only() { return 500; }\n#endif\nint block() { return BLOCK + __LINE__; }\n"})
		last := l.build().Host
		for edit, reaches := range map[string]bool{"sed -i 's/V = 1/V = 2/' c.h": false, "sed -i '1i // note' k.cu": false, "sed -i s/64/32/ c.h": true, "sed -i s/500/600/ k.cu": true} {
			l.shell(edit)
			now := l.build().Host
			if now.IsZero() || (now != last) != reaches || l.build().Host != now {
				t.Errorf("%v: after %s, the fingerprint went from %s to %s", c.args, edit, last.Short(), now.Short())
			}
			last = now
		}
	}
}
