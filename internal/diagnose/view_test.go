package diagnose

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdev-tools/kdev/internal/cache"
	"github.com/kdev-tools/kdev/internal/history"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func TestViewMarksEachLine(t *testing.T) {
	lines := []struct {
		text  string
		state LineState
		code  bool
	}{
		{"__global__ void scale(float* p) {", LineActive, true},
		{"#if __CUDA_ARCH__ >= 800", LineActive, false},
		{"  p[0] *= 3;", LineActive, true},
		{"#elif 0", LineActive, false},
		{"  // never", LineInactive, false},
		{"  p[0] *= 4;", LineInactive, false},
		{"#else", LineActive, false},
		{"  p[0] *= 5;", LineHostOnly, false},
		{"#endif", LineActive, false},
		{"}", LineActive, true},
	}
	root, source := history.Real(t.TempDir()), ""
	for _, line := range lines {
		source += line.text + "\r\n"
	}
	path := filepath.Join(root, "a.cu")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w, err := workspace.Open(workspace.Options{Root: root, Store: store, Env: os.Environ(), Arch: []string{"sm_90"}})
	if err != nil {
		t.Fatal(err)
	}
	view, err := View(t.Context(), w, path, "a.cu")
	if err != nil || len(view.Notes) > 0 {
		t.Fatal(err, view)
	}
	for i, want := range lines {
		if got := view.Lines[i]; got.Text != want.text || got.State != want.state || got.Instructions > 0 != want.code {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
