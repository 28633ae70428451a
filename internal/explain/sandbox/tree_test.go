package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func TestAMirrorChangesAFileByEveryPathAndLeavesTheOriginal(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := filepath.Join(filesys.Real(t.TempDir()), "a projéct")
	must(os.MkdirAll(root+"/include", 0o700))
	for _, name := range []string{"edited.h", "removed.h", "kept.h"} {
		must(os.WriteFile(root+"/include/"+name, []byte("old"), 0o600))
	}
	must(os.Symlink("include", root+"/relative"))
	must(os.Symlink(root+"/include/edited.h", root+"/absolute.h"))
	must(os.Symlink("loop", root+"/loop"))
	mirror, err := newTree(filepath.Join(t.TempDir(), "mirror"))
	must(err)
	must(mirror.put(root+"/relative/edited.h", []byte("new")))
	must(mirror.put(root+"/include/removed.h", nil))

	for path, want := range map[string]string{
		"/include/edited.h": "new", "/relative/edited.h": "new", "/absolute.h": "new", "/include/../include/kept.h": "old", "/include/removed.h": "",
	} {
		got, _ := os.ReadFile(mirror.base + root + path)
		original, _ := os.ReadFile(root + path)
		if string(got) != want || string(original) != "old" {
			t.Errorf("%s holds %q in the mirror, and %q outside it", path, got, original)
		}
	}
	if mirror.put(root+"/loop", []byte("new")) == nil {
		t.Error("a loop of links led somewhere")
	}
	if mirror.remove(); !filesys.IsFile(root + "/include/kept.h") {
		t.Error("removing the mirror followed its links")
	}
}
