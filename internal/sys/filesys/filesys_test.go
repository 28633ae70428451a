package filesys

import (
	"os"
	"testing"
)

func TestWithin(t *testing.T) {
	for paths, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false, {"/a", ""}: false,
	} {
		if got := Within(paths[0], paths[1]); got != want {
			t.Errorf("Within(%q, %q) = %v", paths[0], paths[1], got)
		}
	}
}

func TestRealResolvesAsMuchAsExists(t *testing.T) {
	dir := Real(t.TempDir())
	if os.MkdirAll(dir+"/a/b", 0o700) != nil || os.Symlink("a/b", dir+"/link") != nil {
		t.Fatal("cannot make the tree")
	}
	for path, want := range map[string]string{"/link": "/a/b", "/link/new/file": "/a/b/new/file", "/link/../new": "/a/new", "/none/./x": "/none/x"} {
		if got := Real(dir + path); got != dir+want {
			t.Errorf("%s: got %s, want %s", path, got, dir+want)
		}
	}
}
