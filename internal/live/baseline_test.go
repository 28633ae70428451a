//go:build !quick

package live

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// The block size may have been changed, built without kdev, and changed back.
func TestKdevsLastBuildBeforeAProgramsIsNoProofOfItsHostSide(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := filesys.Real(t.TempDir())
	must(os.WriteFile(filepath.Join(root, "k.cu"), []byte("__global__ void k(int *x) { *x = 1; }\nvoid run() { k<<<1, 64>>>(nullptr); }\n"), 0o600))
	must(os.WriteFile(filepath.Join(root, "kdev.toml"), []byte("arch = ['sm_90']\n"), 0o600))
	store, err := cache.Open(t.TempDir())
	must(err)
	ws, err := workspace.Open(workspace.Options{Root: root, Store: store, Env: os.Environ()})
	must(err)
	k, j := ws.Project.Kernels[0], NewJudge(ws, Compile)
	current := j.buildKernel(t.Context(), k, "sm_90")
	l := &link{running: current.image}
	l.Module = journal.Module{File: filepath.Join(root, "app"), Embedded: true, Modified: journal.Nanos(time.Now().UnixNano())}

	for !filesys.Changed(k.Job.Source).After(l.made()) { // A backup that is moved back has an old time of modification.
		must(os.Chtimes(k.Job.Source, time.Unix(1, 0), time.Unix(1, 0)))
	}
	j.refresh()
	if base := j.findBaseline(t.Context(), l, k, current); base == nil || base.Doubt == "" {
		t.Errorf("the baseline is %+v", base)
	}
}
