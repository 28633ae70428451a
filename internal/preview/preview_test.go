//go:build !quick

package preview

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// expect checks what the preview of the edits so far says, and that the full compile bears it out.
func (d *desk) expect(want string) {
	d.Helper()
	text := ""
	if n, r := d.preview(), d.build(); n != nil {
		text = string(n.From)
		for _, f := range model.Differing(n.Functions) {
			text += " " + gpubin.ShortName(f.Function)
		}
		for _, e := range n.Diagnostics {
			text += fmt.Sprintf(" %s:%d", e.File, e.Line)
		}
		if n.Unseen > 0 {
			text += fmt.Sprint(" +", n.Unseen)
		}
		if r.Refutes(n) {
			d.Errorf("%s was wrong", text)
		}
	}
	if text != want {
		d.Errorf("the preview was %q, want %q", text, want)
	}
}

func TestPreviews(t *testing.T) {
	for _, source := range []string{"rows.cu", "rows.hip"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, "testdata/tree", source, 0)
			d.replace("ops.h", "x.value + 5", "x.value + 6")
			d.expect("preview shift")

			base := d.previews.sources[0].base
			d.replace("kernels.h", "total.value + 1", "\r\ntotal.missing + 1")
			d.expect("preview kernels.h:19")
			d.replace("kernels.h", "total.missing + 1", "total.value + 2")
			d.expect("preview sum_rows sum_rows")
			if d.previews.sources[0].base != base {
				t.Error("an edit of a function's body had the whole source preprocessed")
			}

			d.replace("kernels.h", "summing", "adding")
			d.expect("host only")
			d.replace("kernels.h", "* 3;", "* (3);")
			d.expect("") // Only the full compile may say that nothing changed.
		})
	}
}

func TestAnInstanceThatMayBeGoneIsNotPreviewed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "testdata/tree", "rows.cu", 0)
	d.replace("kernels.h", "<float, 32>", "<float, 16>")
	d.replace("kernels.h", "total.value + 1", "total.value + 2")
	d.replace("kernels.h", "* 3;", "* 4;")
	d.expect("preview shift +2")
}

func TestASliceThatTookTooLongIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "testdata/tree", "rows.cu", 0)
	d.replace("ops.h", "x.value + 5", "x.value + 6")
	r := &run{Request: Request{Workspace: d.ws, Kernel: d.kernel}, source: d.previews.sourceOf(d.ws, d.kernel.Name)}
	reached, err := r.compare(t.Context())
	d.must(err)
	r.patience, r.build.Duration = 0, 0
	if _, _, err := r.compileBoth(t.Context(), instancesOf(reached)); !errors.Is(err, errSlow) {
		t.Fatal(err)
	}
	r.patience = time.Hour
	d.expect("")
}

func TestOfManyFunctionsTheRunningOnesGoFirst(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "testdata/tree", "rows.cu", 0)
	text := "#define SHIFT 1\n#include \"ops.h\"\n"
	for i := range 12 {
		text += fmt.Sprintf("extern \"C\" __global__ void k%02d(float *x) { *x = ops::clamp(*x + SHIFT + %[1]d); }\n", i)
	}
	d.write("rows.cu", text)
	d.build()
	d.replace("ops.h", "x.value + 5", "x.value + 6")
	d.expect("preview k00 +11")
	// This macro comes before an include, so the whole source is preprocessed again.
	d.first = []string{"k07", "k09"}
	d.replace("rows.cu", "SHIFT 1", "SHIFT 2")
	d.expect("preview k07 k09 +10")
}

func TestASliceThatFailsItsTrialIsNotShown(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "testdata/tree", "rows.cu", 0)
	// The slicer takes a Box<T> to be deduced, so it drops the better overload.
	d.write("rows.cu", `struct B { int b; };
		struct C { __device__ C(B) {} };
		template <class T> __device__ int which(C, long) { return 3; }
		template <class T> struct Box { __device__ Box(B) {} };
		template <class T> __device__ int which(Box<T>, int) { return 2; }
		__global__ void k(int *x) { *x = which<int>(B{}, 0) * 10; }`)
	d.build()
	d.replace("rows.cu", "* 10", "* 11")
	d.expect("")
}

func TestTheSourceOfARemovedKernelIsDropped(t *testing.T) {
	ws := &workspace.Workspace{Project: &project.Project{Kernels: []*project.Kernel{{Name: "a.cu"}, {Name: "b.cu"}}}}
	var previews Previews
	defer previews.Close()
	kept := previews.sourceOf(ws, "a.cu")
	previews.sourceOf(ws, "b.cu")
	ws.Project.Kernels = ws.Project.Kernels[:1]
	if previews.sourceOf(ws, "a.cu") != kept || len(previews.sources) != 1 {
		t.Errorf("%d sources are kept", len(previews.sources))
	}
}
