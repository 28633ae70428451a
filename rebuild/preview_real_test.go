//go:build !quick

package rebuild_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// desk is a server with one kernel, and someone who edits it.
type desk struct {
	testing.TB
	*rebuild.Loop
	root, source string
}

func newDesk(t testing.TB, source, text, config string) *desk {
	d := &desk{TB: t, root: t.TempDir(), source: source}
	d.must(os.WriteFile(filepath.Join(d.root, "kdev.toml"), []byte("arch = ['sm_90', 'gfx90a']\n[[kernel]]\nsrc = '"+source+"'\n"+config), 0o600))
	d.must(os.WriteFile(filepath.Join(d.root, source), []byte(text), 0o600))
	d.must(os.WriteFile(filepath.Join(d.root, "first.h"), []byte("#include <cstdio>\nint first = __COUNTER__;\n"), 0o600))
	store, err := cache.Open(t.TempDir())
	d.must(err)
	ws, err := workspace.Open(workspace.Options{Root: d.root, Store: store, Env: append(os.Environ(), "KDEV_TRUST=1")})
	d.must(err)
	d.Loop, err = sources.Start(ws, sources.Options{Watch: true})
	d.must(err)
	t.Cleanup(d.Close)
	d.reach(0, model.Done)
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// save writes the source, and returns the number of that save.
func (d *desk) save(text string) int {
	now, _ := d.Snapshot()
	d.must(os.WriteFile(filepath.Join(d.root, d.source), []byte(text), 0o600))
	return len(now.Saves)
}

// reach waits until a save is at one of some stages.
func (d *desk) reach(save int, stages ...model.Stage) *model.Snapshot {
	for {
		now, outdated := d.Snapshot()
		if save < len(now.Saves) && slices.Contains(stages, now.Saves[save].Stage) {
			return now
		}
		<-outdated
	}
}

func TestPreview(t *testing.T) {
	t.Parallel()
	// The full compile stands still for as long as the test holds the gate. Only a preview asks for macros.
	tools := t.TempDir()
	gate, host := flock.New(filepath.Join(tools, "gate")), filepath.Join(tools, "g++")
	if err := os.WriteFile(host, []byte("#!/bin/sh\ncase \"$*\" in *-dD*) ;; *k.cu*) flock -s "+gate.Path()+" true ;; esac\nexec g++ \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	kernel := func(value, text string) string {
		return "#include \"first.h\"\n__global__ void k(int *x) { *x = " + value + "; }\n__global__ void other(int *x) { *x = 7; }\nvoid say() { puts(\"" + text + "\"); }\n"
	}
	d := newDesk(t, "k.cu", kernel("1", "one"), "flags = ['-ccbin', '"+host+"']\npublish = 'k.cubin'\n")
	published := func() string {
		code, _ := os.ReadFile(filepath.Join(d.root, "k.cubin"))
		return string(code)
	}
	for _, step := range []struct{ value, text, preview, real string }{
		{"oops", "one", "it does not compile (preview)", "1 failed"},
		{"2", "one", "1 function changed (preview)", "1 function changed; 1 mended"},
		{"2", "two", "only host code changed (preview)", "no machine code changed; host code changed"},
		// A file that is preprocessed alone counts from 0.
		{"1 + __COUNTER__", "two", "1 function changed (preview)", "no machine code changed; the preview was wrong"},
	} {
		before := published()
		d.must(gate.Lock())
		save := d.save(kernel(step.value, step.text))
		early := d.reach(save, model.Judged)
		if verdict := early.Saves[save].Verdict; !strings.HasSuffix(verdict, step.preview) {
			t.Errorf("%s: the preview is %q", step.value, verdict)
		}
		if k := early.Status(nil).Kernels[0]; k.State != model.Compiling || k.Artifact != "" || len(k.Functions)+len(k.Diagnostics) > 0 || published() != before {
			t.Errorf("%s: the preview was served: %+v", step.value, k)
		}
		d.must(gate.Unlock())
		if verdict := d.reach(save, model.Done).Saves[save].Verdict; !strings.HasSuffix(verdict, step.real) {
			t.Errorf("%s: the verdict is %q", step.value, verdict)
		}
	}
}
