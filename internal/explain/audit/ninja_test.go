//go:build !quick

package audit

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestNinjaLog(t *testing.T) {
	dir := t.TempDir()
	manifest := "rule cc\n  command = echo '$out: a.h ab.h abc.h é\\ d.h' >$out.d; touch $out\n  depfile = $out.d\n  deps = gcc\nbuild o: cc\n"
	if err := os.WriteFile(filepath.Join(dir, "build.ninja"), []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "ninja", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	log, _ := os.ReadFile(filepath.Join(dir, ".ninja_deps"))
	want := []string{"o", "a.h", "ab.h", "abc.h", "é d.h"}
	if got := loggedPaths(log); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	// A killed ninja leaves its log cut anywhere.
	for size := range log {
		if got := loggedPaths(log[:size]); !slices.Equal(got, want[:len(got)]) {
			t.Errorf("cut at %d: %q", size, got)
		}
	}
}
