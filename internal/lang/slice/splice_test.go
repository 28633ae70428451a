package slice

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func preprocessor(t *testing.T, main string) Preprocessor {
	return func(files map[string]string) (string, error) {
		dir := t.TempDir()
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return "", err
			}
		}
		source := main
		if main == StubName {
			source = filepath.Join(dir, main)
		}
		cmd := exec.Command("cc", "-E", "-dD", "-dI", "-w", "-x", "c", source)
		cmd.Dir = dir
		out, err := cmd.Output()
		return string(out), err
	}
}

func TestSpliceAgreesWithThePreprocessor(t *testing.T) {
	tree := map[string]string{
		"k é.c": "// Top.\n#include <stddef.h>\n#define EARLY 1\n#include \"a.h\"\n#include \"b.h\"\n#if 0\n#include \"absent.h\"\n#endif\n" +
			"int between = A;\n#include \"a.h\"\n#define LATE 2\nsize_t k = TWICE(LATE) + __LINE__;\nchar *name = __FILE__;\n",
		"a.h": "#pragma once\n#define A (EARLY + 1)\n#include \"b.h\"\nint a = TWICE(3);\n",
		"b.h": "#ifndef B\n#define B\n#define TWICE(x) (2 * (x))\nint b = 4;\n#endif\n",
	}
	base, err := preprocessor(t, "k é.c")(tree)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		file, old, now string
		refused        bool
	}{
		{"k é.c", "TWICE(LATE)", "TWICE(A) + offsetof(struct s, x)", false},
		{"k é.c", "// Top.", "\xef\xbb\xbf// Top,\r\n// and more.", false},
		{"k é.c", "\n", "\r\n", false},
		{"k é.c", "LATE 2", "LATE 3", false},
		{"k é.c", "between = A", "between = A + 1", false},
		{"a.h", "TWICE(3)", "\nTWICE(__LINE__)", false},
		{"b.h", "b = 4", "b = TWICE(5)", false},
		{"k é.c", "EARLY 1", "EARLY 2", true},
		{"k é.c", "#if 0", "#if 1", true},
		{"k é.c", "#include <stddef.h>", "", true},
		{"b.h", "2 * ", "3 * ", true},
	} {
		edited := maps.Clone(tree)
		edited[c.file] = strings.ReplaceAll(tree[c.file], c.old, c.now)
		got, err := Splice(base, func(file string) bool { return filepath.Base(file) == c.file }, []byte(edited[c.file]), preprocessor(t, StubName))
		if errors.Is(err, ErrReachesFurther) != c.refused || err != nil && !c.refused {
			t.Errorf("%q: %v", c.now, err)
		}
		if err != nil {
			continue
		}
		if want, _ := preprocessor(t, "k é.c")(edited); !sameCode(stretch{text: got}, stretch{text: want}) {
			t.Errorf("%q: got\n%s", c.now, got[strings.Index(got, "#define EARLY"):])
		}
		// The headers before the edit are not read again.
		if unit := Parse(base).Edited(got); unit.shared == 0 {
			t.Errorf("%q: nothing is shared", c.now)
		}
		// Another file can be spliced into the result.
		if _, err := Splice(got, func(file string) bool { return filepath.Base(file) == "b.h" }, []byte(tree["b.h"]), preprocessor(t, StubName)); err != nil {
			t.Errorf("%q, and then b.h: %v", c.now, err)
		}
	}
}
