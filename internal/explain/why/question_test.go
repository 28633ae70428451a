package why

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func openProject(t *testing.T, files map[string]string) *workspace.Workspace {
	t.Helper()
	root := filesys.Real(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w, err := workspace.Open(workspace.Options{Root: root, Store: store, Env: append(os.Environ(), "KDEV_TRUST=1"), Arch: []string{"sm_90"}, Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestNoEffectIsUnknownUntilEveryKernelIsJudged(t *testing.T) {
	w := openProject(t, map[string]string{"a.cu": "#include \"c.h\"\n", "b.cu": "#include \"c.h\"\n", "c.h": "int c;\n"})
	for _, c := range []struct {
		all        bool
		each, want model.Verdict
		left       int
	}{{false, model.WhyUnusedCode, model.WhyUnknown, 1}, {false, model.WhyEffective, model.WhyEffective, 1}, {true, model.WhyUnusedCode, model.WhyUnusedCode, 0}} {
		q, err := newQuestion(w, w.Abs("c.h"), Options{All: c.all})
		if err != nil {
			t.Fatal(err)
		}
		q.started = q.started.Add(-2 * verdictBudget)
		kernels, _ := q.reach()
		var r model.WhyReport
		err = q.eachKernel(t.Context(), &r, kernels, func(context.Context, *project.Kernel) (model.KernelVerdict, error) {
			return model.KernelVerdict{Explanation: model.Explanation{Verdict: c.each}}, nil
		})
		if q.conclude(&r); err != nil || r.Verdict != c.want || len(r.NotJudged) != c.left {
			t.Errorf("%+v: got %s, with %v not judged: %v", c, r.Verdict, r.NotJudged, err)
		}
	}
}
