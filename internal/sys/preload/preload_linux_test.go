package preload

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
)

var greeter = Library{
	Name: "libgreet.so", Flags: []string{"-fPIC", "-shared"},
	Sources: fstest.MapFS{"c/greet.c": {Data: []byte("#include <unistd.h>\n" +
		`__attribute__((constructor)) static void greet(void) { if (access("greet", F_OK) == 0) write(1, "hello", 5); }`)}},
}

func entry(t *testing.T, home string) string {
	t.Helper()
	entry, err := greeter.Entry(t.Context(), home, os.Getenv("PATH"))
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func TestALibraryLoadsFromAnyFolder(t *testing.T) {
	root := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "greet"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"clean", "my café", "a:b", "$LIB"} {
		home := filepath.Join(root, name)
		first := entry(t, home)
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.Dir, cmd.Env = root, []string{Variable + "=" + first}
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != "hello" {
			t.Errorf("from %s: got %q, %v", name, out, err)
		}
		if again := entry(t, home); again != first || filepath.Base(first) != greeter.Name {
			t.Errorf("from %s: got %s, and then %s", name, first, again)
		}
	}
}

func TestALinkThatOthersCouldReplaceIsNotUsed(t *testing.T) {
	home := filepath.Join(t.TempDir(), "my cache")
	t.Setenv("TMPDIR", t.TempDir())
	first := entry(t, home)
	if err := os.Chmod(filepath.Dir(first), 0o777); err != nil {
		t.Fatal(err)
	}
	if again := entry(t, home); again == first {
		t.Errorf("got %s again", first)
	}
}
