package baseline

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFirstEdit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.h")
	for text, want := range map[string]string{
		"\uFEFF// caf\xe9\r\nint a = 1;\r\nint b = 2;\r\n": "",
		"\uFEFFint a = 3; // caf\xe9\r\nint b = 2;\r\n":    "c.h:1 (`int a = 3; // caf?`)",
		"int a = 1;\n\n  int b = 4;":                       "c.h:3 (`int b = 4;`)",
		"int a = 1;\n":                                     "c.h (changed)",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, found := FirstEdit(filepath.Dir(path), path, []byte("int a = 1;\nint b = 2;\n")); found != (want != "") || found && got.Inline() != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
