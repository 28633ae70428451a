package filesys

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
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

func TestReadTakesOnlyRegularFiles(t *testing.T) {
	dir := t.TempDir()
	if os.WriteFile(dir+"/file", []byte("text"), 0o600) != nil || os.Symlink("file", dir+"/link") != nil || unix.Mkfifo(dir+"/pipe", 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	if data, modified, err := Read(dir + "/link"); string(data) != "text" || modified.IsZero() || err != nil {
		t.Errorf("through a link: %q, %v, %v", data, modified, err)
	}
	if _, _, err := Read(dir + "/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	for name, limit := range map[string]int64{"file": 3, "link": 4, "pipe": 4, ".": 1 << 20} {
		if _, _, err := ReadAtMost(dir+"/"+name, limit); !errors.Is(err, ErrNotPlain) {
			t.Errorf("%s of at most %d bytes: %v", name, limit, err)
		}
	}
}

func TestReplaceLeavesAFolderWhereItIs(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/out/kept", 0o700); err != nil {
		t.Fatal(err)
	}
	err := Replace(dir+"/out", strings.NewReader("text"), 0o600)
	if left, _ := os.ReadDir(dir); err == nil || !IsFolder(dir+"/out/kept") || len(left) != 1 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
