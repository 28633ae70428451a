package bundle_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project/bundle"
	"github.com/kdev-tools/kdev/internal/project/config"
)

type files map[string]string

func (f files) write(t *testing.T, root string) {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func part(src, value string, helpers ...string) config.Part {
	return config.Part{Src: src, Helpers: helpers, Subst: map[string]string{"TYPE": value}}
}

// render joins parts, and names the guards A, B, ... in their order.
func render(t *testing.T, language lang.Language, tree files, parts ...config.Part) string {
	t.Helper()
	b := &bundle.Bundle{Bundle: &config.Bundle{Name: "ops", Parts: parts}, Root: t.TempDir(), Language: language}
	tree.write(t, b.Root)
	text, err := b.Text()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	return regexp.MustCompile(`KDEV_HELPER_[0-9A-F]{16}`).ReplaceAllStringFunc(string(text), func(guard string) string {
		if names[guard] == "" {
			names[guard] = string(rune('A' + len(names)))
		}
		return names[guard]
	})
}

func TestJoining(t *testing.T) {
	t.Parallel()
	tree := files{
		"a": "a TYPE\n", "b": "b TYPE", "util": "#pragma once\nutil TYPE\n", "copy": "\ufeff#pragma once\r\nutil TYPE\r\n",
		"fixed": "#pragma once\nutil half\n", "empty": "", "odd": "#pragma once\n\t// caf\xe9  \n\n", "open": "#define X \\\n",
	}
	const half, float = "#ifndef A\n#define A\nutil half\n#endif\n", "#ifndef B\n#define B\nutil float\n#endif\n"
	for name, c := range map[string]struct {
		parts []config.Part
		want  string
	}{
		"identical helpers appear once":       {[]config.Part{part("a", "half", "util"), part("b", "half", "util")}, half + "a half\nb half\n"},
		"variants stay distinct":              {[]config.Part{part("a", "half", "util"), part("a", "float", "util")}, half + "a half\n" + float + "a float\n"},
		"the rendered text decides":           {[]config.Part{part("a", "half", "util"), part("b", "int", "fixed")}, half + "a half\nb int\n"},
		"CRLF and a BOM make no other helper": {[]config.Part{part("a", "half", "copy", "util")}, half + "a half\n"},
		"a part without helpers is untouched": {[]config.Part{{Src: "odd"}, {Src: "a"}}, tree["odd"] + tree["a"]},
		"an empty helper leaves nothing":      {[]config.Part{part("a", "half", "empty")}, "a half\n"},
		"no line runs into the next file":     {[]config.Part{{Src: "b"}, {Src: "open"}, {Src: "a"}}, "b TYPE\n#define X \\\n\na TYPE\n"},
	} {
		if got := render(t, lang.Metal, tree, c.parts...); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestAShaderGetsOneVersionAtTheTop(t *testing.T) {
	t.Parallel()
	tree := files{"a": "// a\n#version 450\na\n", "b": "#version 450 // too\nb\n", "util": "util\n"}
	for want, parts := range map[string][]config.Part{
		"// a\n#version 450\na\nb\n":                                     {{Src: "a"}, {Src: "b"}},
		"#version 450\n#ifndef A\n#define A\nutil\n#endif\n// a\na\nb\n": {part("a", "", "util"), {Src: "b"}},
	} {
		if got := render(t, lang.GLSL, tree, parts...); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestOriginsSurviveAValueOfTwoLines(t *testing.T) {
	t.Parallel()
	b := &bundle.Bundle{Bundle: &config.Bundle{Parts: []config.Part{part("a", "one\ntwo", "util")}}, Root: t.TempDir()}
	files{"a": "TYPE\nlast\n", "util": "#pragma once\nutil\n"}.write(t, b.Root)
	a, util := filepath.Join(b.Root, "a"), filepath.Join(b.Root, "util")
	want := []bundle.Origin{{util, 1}, {util, 1}, {util, 2}, {util, 2}, {a, 1}, {a, 1}, {a, 2}}
	if got, err := b.Origins(); !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

func TestSubstitution(t *testing.T) {
	t.Parallel()
	subst := map[string]string{"TYPE": "half", "TYPE4": "half4", "N": "TYPE", "{{op}}": "+", "n": "8"}
	for text, want := range map[string]string{
		"TYPE x = TYPE(1); TYPE4 v;":   "half x = half(1); half4 v;",
		`add_TYPE TYPE_max "mul_TYPE"`: `add_half half_max "mul_half"`,
		"DTYPE TYPE_COUNT TYPEDEF":     "DTYPE TYPE_COUNT TYPEDEF",
		"a[N] a{{op}}b":                "a[TYPE] a+b",
		"n int row_n":                  "8 int row_n",
	} {
		if got := strings.TrimSpace(render(t, lang.Metal, files{"a": text}, config.Part{Src: "a", Subst: subst})); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
