//go:build !quick

package preview

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// desk is a copy of a tree, with one kernel that has been built.
type desk struct {
	*testing.T
	ws       *workspace.Workspace
	kernel   *project.Kernel
	previews Previews
	first    []string
}

// newDesk takes the kernel of a source, or else the nth.
func newDesk(t *testing.T, tree, source string, n int) *desk {
	d, root := &desk{T: t}, filepath.Join(t.TempDir(), "a tree é")
	t.Cleanup(d.previews.Close)
	d.must(os.CopyFS(root, os.DirFS(tree)))
	store, err := cache.Open(t.TempDir())
	d.must(err)
	d.ws, err = workspace.Open(workspace.Options{Root: root, Store: store, Env: append(os.Environ(), "KDEV_TRUST=1")})
	d.must(err)
	d.kernel = d.ws.Project.Kernels[n%len(d.ws.Project.Kernels)]
	if source != "" {
		d.kernel = d.ws.Kernel(source)
	}
	if r := d.build(); r.Kernel.State != model.Fresh {
		t.Fatal(r.Kernel.Failure())
	}
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) read(path string) string {
	text, err := os.ReadFile(d.ws.Abs(path))
	d.must(err)
	return string(text)
}

func (d *desk) write(path, text string) { d.must(os.WriteFile(d.ws.Abs(path), []byte(text), 0o600)) }

func (d *desk) replace(path, old, now string) {
	d.Helper()
	if !strings.Contains(d.read(path), old) {
		d.Fatalf("%s has no %q", path, old)
	}
	d.write(path, strings.Replace(d.read(path), old, now, 1))
}

// preview returns the news of the edits since the last build, or nil.
func (d *desk) preview() *model.EarlyNews {
	return d.previews.Run(d.Context(), Request{Workspace: d.ws, Kernel: d.kernel, First: d.first})
}

func (d *desk) build() *workspace.Report {
	var before workspace.Standing
	if last := d.ws.History.Kernel(d.kernel.Name).Last(); last != nil {
		before = workspace.Standing{Build: last.Number, Artifact: last.Artifact}
	}
	r, err := d.ws.Builder().Build(d.Context(), d.kernel, d.ws.Request(d.kernel), nil)
	d.must(err)
	d.ws.Results().CompareWith(before, d.kernel, r)
	return r
}
