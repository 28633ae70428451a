//go:build !quick

package why

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestViewMarksEachLine(t *testing.T) {
	lines := []struct {
		text  string
		state model.LineState
		code  bool
	}{
		{"__global__ void scale(float* p) {", model.LineActive, true},
		{"#if __CUDA_ARCH__ >= 800", model.LineActive, false},
		{"  p[0] *= 3;", model.LineActive, true},
		{"#elif 0", model.LineActive, false},
		{"  // never", model.LineInactive, false},
		{"  p[0] *= 4;", model.LineInactive, false},
		{"#else", model.LineActive, false},
		{"  p[0] *= 5;", model.LineHostOnly, false},
		{"#endif", model.LineActive, false},
		{"}", model.LineActive, true},
	}
	source := ""
	for _, line := range lines {
		source += line.text + "\r\n"
	}
	w := openProject(t, map[string]string{"a.cu": source})
	view, err := View(t.Context(), w, w.Abs("a.cu"), "a.cu")
	if err != nil || len(view.Notes) > 0 {
		t.Fatal(err, view)
	}
	for i, want := range lines {
		if got := view.Lines[i]; got.Text != want.text || got.State != want.state || got.Instructions > 0 != want.code {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
