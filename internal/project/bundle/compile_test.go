//go:build !quick

package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// dialect words the same library for one compiler.
type dialect struct {
	name, settings string
	top            string // each part's first line
	function       string // what marks a function for the device
	entry          string // an entry point, in which %s is an int
}

func dialects() []dialect {
	const cuda, glsl = "__attribute__((global)) void run(int *p) { *p = %s; }", "layout(binding = 0) buffer B { int p; }; void main() { p = %s; }"
	return []dialect{
		{"ops.cu", "", "", "__attribute__((device))", cuda},
		{"ops.hip", "", "", "__attribute__((device))", cuda},
		{"ops.cl", "compiler = 'clang'", "", "", "kernel void run(global int *p) { *p = %s; }"},
		{"ops.comp", "compiler = 'glslc'", "#version 450", "", glsl},
		{"glslang.comp", "compiler = 'glslang'", "#version 450", "", glsl},
		{"ops.comp.hlsl", "", "", "", "RWStructuredBuffer<int> p; [numthreads(1, 1, 1)] void main() { p[0] = %s; }"},
	}
}

// library is a project with one bundle. Its files are saved as on Windows, under odd names.
type library struct {
	*testing.T
	root  string
	store *cache.Store
}

const (
	helper = "my lib/ütil.inc"
	first  = "my lib/a.inc"
	last   = "other/b.inc"
)

func newLibrary(t *testing.T, d dialect) *library {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	entry := func(src, value string) string {
		return fmt.Sprintf("{ src = %q, helpers = [%q], subst = { TYPE = %q } },\n", src, helper, value)
	}
	tree := files{
		"kdev.toml": fmt.Sprintf("[[bundle]]\nname = %q\n%s\nparts = [\n%s]\n", d.name, d.settings, entry(first, "float")+entry(first, "int")+entry(last, "int")),
		helper:      "// caf\xe9\n" + d.function + " TYPE twice_TYPE(TYPE x) { return x + x; }\n",
		first:       d.top + "\n" + d.function + " TYPE four_TYPE(TYPE x) { return twice_TYPE(twice_TYPE(x)); }\n",
		last:        d.top + "\n// spare\n" + fmt.Sprintf(d.entry, "four_float(1.0f) > 0.0f ? four_int(twice_TYPE(1)) : 0") + "\n",
	}
	for name, text := range tree {
		tree[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	tree.write(t, root)
	return &library{t, root, store}
}

func (l *library) edit(name, old, replacement string) {
	l.Helper()
	text, err := os.ReadFile(filepath.Join(l.root, name))
	if !strings.Contains(string(text), old) {
		l.Fatalf("%s lacks %q (%v)", name, old, err)
	}
	files{name: strings.Replace(string(text), old, replacement, 1)}.write(l.T, l.root)
}

func (l *library) build(state model.State, outcome model.Outcome) model.Kernel {
	l.Helper()
	ws, err := workspace.Open(workspace.Options{Root: l.root, Store: l.store, Env: append(os.Environ(), "KDEV_TRUST=1"), Arch: []string{"sm_80", "gfx90a"}})
	if err != nil {
		l.Fatal(err)
	}
	defer ws.Close()
	k := ws.Project.Kernels[0]
	r, err := ws.Builder().Build(l.Context(), k, ws.Request(k), nil)
	if err != nil {
		l.Fatal(err)
	}
	if r.Kernel.State != state || r.Kernel.Outcome != outcome {
		l.Fatalf("%s %s (%s), want %s %s\n%s", r.Kernel.State, r.Kernel.Outcome, r.Kernel.Reason, state, outcome, r.Result.Log())
	}
	return r.Kernel
}

func (l *library) says(k model.Kernel, severity model.Severity, file string, line int, words string) {
	l.Helper()
	if !slices.ContainsFunc(k.Diagnostics, func(d model.Diagnostic) bool {
		return d.Severity == severity && d.File == file && d.Line == line && strings.Contains(d.Message, words)
	}) {
		l.Fatalf("no %s at %s:%d says %q: %+v", severity, file, line, words, k.Diagnostics)
	}
}

func TestEveryLanguage(t *testing.T) {
	t.Parallel()
	for _, d := range dialects() {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			l := newLibrary(t, d)
			l.build(model.Fresh, model.Compiled)

			l.edit(helper, "x + x", "x + oops")
			l.says(l.build(model.Failed, model.Compiled), model.Error, helper, 2, "oops")
			l.edit(helper, "x + oops", "x + x")
			l.build(model.Fresh, model.Hit)

			l.edit(last, "// spare", d.function+" int four_int(int x) { return x; }")
			l.says(l.build(model.Failed, model.Compiled), model.Error, last, 2,
				"part 3 (other/b.inc[TYPE=int]) clashes with part 2 (my lib/a.inc[TYPE=int]) at my lib/a.inc:2")
		})
	}
}

func TestWhatMakesABundleStale(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, dialects()[2])
	files{"my lib/int.h": "#define ONE 1\n"}.write(t, l.root)
	l.edit(last, "// spare", `#include "TYPE.h"`)
	l.edit(last, "(1)", "(ONE)")
	l.build(model.Fresh, model.Compiled)
	for _, edit := range [][3]string{
		{helper, "x + x", "x * x + x"},
		{"my lib/int.h", "1", "2"},
		{"kdev.toml", `TYPE = "float"`, `TYPE = "float", x = "y", twice_TYPE = "again"`},
	} {
		l.edit(edit[0], edit[1], edit[2])
		if k := l.build(model.Fresh, model.Compiled); edit[0] != "kdev.toml" && !strings.Contains(k.Reason, edit[0]) {
			t.Errorf("after an edit to %s, the reason is %q", edit[0], k.Reason)
		}
	}
	files{"other/int.h": "#define ONE 3\n"}.write(t, l.root)
	if err := os.Remove(filepath.Join(l.root, "my lib/int.h")); err != nil {
		t.Fatal(err)
	}
	l.build(model.Fresh, model.Compiled)
}

func TestCheckoutsShareABundleUnlessItEmbedsItsPath(t *testing.T) {
	t.Parallel()
	one, other := newLibrary(t, dialects()[2]), newLibrary(t, dialects()[2])
	other.store = one.store
	one.build(model.Fresh, model.Compiled)
	other.build(model.Fresh, model.Hit)
	for _, l := range []*library{one, other} {
		l.edit(last, "// spare", "constant char where[] = __FILE__;")
		l.build(model.Fresh, model.Compiled)
	}
}

func TestAWarningFollowsItsLine(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, dialects()[2])
	l.edit(last, "*p =", "1 == 2; *p =")
	l.says(l.build(model.Fresh, model.Compiled), model.Warning, last, 3, "unused")
	l.edit(helper, "// caf", "// one\n// caf")
	l.edit(last, "// spare", "// one\n// two\n// three")
	l.says(l.build(model.Fresh, model.Cutoff), model.Warning, last, 5, "unused")
}

func TestAMissingPartIsAnErrorAtItsEntry(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, dialects()[3])
	away := filepath.Join(l.root, "away")
	if err := os.Rename(filepath.Join(l.root, last), away); err != nil {
		t.Fatal(err)
	}
	l.says(l.build(model.Failed, model.Compiled), model.Error, "kdev.toml", 7, "cannot read other/b.inc")
	if err := os.Rename(away, filepath.Join(l.root, last)); err != nil {
		t.Fatal(err)
	}
	l.build(model.Fresh, model.Compiled)
}
