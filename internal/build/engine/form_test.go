package engine_test

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
)

const lineAdded = "sed -i '1i // note' c.h"

func TestCommentsAndSpaceThatMatter(t *testing.T) {
	const pretty = "template <class F> constexpr int name(F) { int h = 0; for (char c : __PRETTY_FUNCTION__) h = h * 3 % 9973 + c; return h; }\n"
	header := func(text string) files { return files{"c.h": text} }
	play(t, []story{
		{name: "line macro", tree: header("constexpr int V = __LINE__;\n"), edits: edits(lineAdded)},
		{name: "line in a condition", tree: header("#if __LINE__ == 1\n" + one + "#else\n" + two + "#endif\n"), edits: edits(lineAdded)},
		{name: "builtin line", tree: header("constexpr int at(int n = __builtin_LINE()) { return n; }\nconstexpr int V = at();\n"), edits: edits(lineAdded)},
		{name: "builtin column", only: "clang", tree: header("constexpr int V = /**/ __builtin_COLUMN();\n"),
			edits: edits("sed -i 's|/\\*|/* a|' c.h", `sed -i '1s/^/\xef\xbb\xbf/' c.h`)},
		{name: "name of a lambda", only: "clang", tree: header(pretty + "constexpr int V = name([] {});\n"), edits: edits(lineAdded)},
		{name: "name of a lambda in a system header", only: "clang", flags: "-isystem ../out",
			tree: files{"c.h": "#include <s.h>\nconstexpr int V = name([] {});\n", "../out/s.h": pretty}, edits: edits(lineAdded)},
		{name: "stringified space", tree: header("#define S(x) sizeof(#x)\n#define V S(a+b)\n"), edits: edits("sed -i 's|a+b|a/**/+b|' c.h")},
		{name: "comment in strings", tree: header("#define V sizeof(\"// a\" R\"(\" /* b */)\")\n"), edits: edits("sed -i 's|// a|// aa|' c.h", "sed -i 's|b \\*|bb *|' c.h")},
		{name: "comment in a header's name", tree: files{"k.cu": including("<a//1.h>"), "a/1.h": one, "a/2.h": two}, flags: "-I.", edits: edits("sed -i s/1.h/2.h/ k.cu")},
		{name: "comment that swallows a line", tree: header("constexpr int V = 1 // a\n+ 1\n;\n"), edits: edits(`sed -i 's|// a|// \\ |' c.h`)},
		{name: "trigraph that swallows a line", flags: "host:-trigraphs", tree: header("constexpr int V = 1 // abc\n+ 1\n;\n"), edits: edits(`sed -i 's|abc|??/|' c.h`)},
		{name: "carriage return ends a comment", tree: header("constexpr int V = 1 // a +1\n;\n"), edits: edits(`sed -i 's|a +|a\r+|' c.h`)},
		{name: "comment that joins a directive", tree: header("constexpr int V = 1\n#define A /* */\n   + 1\n;\n"), edits: edits(`sed -i 's|/\* \*/|/*|; s|   +|*/ +|' c.h`)},
		{name: "space after a macro's name", tree: header("constexpr int a = 5, b = 7;\n#define F(a) +b\n#define V (1 * F(a))\n"), edits: edits("sed -i 's/define F(a) /define F (a)/' c.h")},
		{name: "space in an operator", tree: files{"k.cu": "extern \"C\" __attribute__((global)) void k(int *o) { *o = - -o[1]; }\n"}, edits: edits("sed -i 's/- -/ --/' k.cu")},
		{name: "comments that are kept", only: "nvcc", flags: "host:-C", tree: header("#define S(x) sizeof(#x)\nconstexpr int V = S(a // b\n);\n"), edits: edits("sed -i 's|// b|// bb|' c.h")},
		{name: "comment in a comment under Werror", flags: "host:-Werror=comment", tree: header(one + "/* a */\n"), edits: edits("sed -i 's| a | /* |' c.h")},
		{name: "indentation under Werror", only: "clang", flags: "-Wall -Werror",
			tree: header(one + "void f(int *p) {\n  if (*p)\n    p[1] = 1;\n  p[2] = 2;\n}\n"), edits: edits("sed -i 's|  p.2|  &|' c.h")},
		{name: "macro in a pragma", only: "clang", edits: edits("sed -i 's/N 2/N 4/' k.cu"),
			tree: files{"k.cu": "#define N 2\n__attribute__((global)) void k(volatile int *o, int n) {\n#pragma unroll N\nfor (int i = 0; i < n; i++) o[i] = i; }\n"}},
	}, changesTheCode)
}

func TestEditsThatCostNoCompile(t *testing.T) {
	play(t, []story{
		{name: "form", tree: files{"c.h": "#ifdef NEVER\n#include \"n.h\"\n#endif\n" + one, "n.h": ""}, edits: edits(
			`sed -i 's/{ \*o = V; }/{\n  *o=V;\n}/' k.cu; `+lineAdded,
			`sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' c.h k.cu; printf '// \xe9\n' >> c.h`,
			"sed -i s/NEVER/NOT/ c.h; echo '#define UNUSED 1' >> c.h; echo error > n.h",
		)},
		{name: "same text from another place", tree: files{"z/c.h": one}, flags: "-Iz", edits: edits("cp z/c.h c.h")},
		{name: "comment under line tables", only: "nvcc", flags: "-lineinfo", tree: files{"c.h": one}, edits: edits("sed -i 's|$| // a|' c.h k.cu")},
		{name: "comment in an option file", only: "nvcc", flags: "-optf opts", tree: files{"c.h": one, "opts": "-DA"}, edits: edits("echo -DB > opts")},
	}, costsNoCompile)
}

// The judge compares each message's file, line and column with a clean compile's.
func TestReplayedMessagesPointAtTodaysLines(t *testing.T) {
	const doubtful = "constexpr int V = 'ab';\n"
	moved := edits(lineAdded+"; sed -i '1i /*\\n*/' k.cu", "sed -i 's|;$|; // why|' c.h")
	check := func(l *lab, edit string, result *engine.Result, before, after verdict) {
		if after.messages == "" {
			l.t.Errorf("%s: the story proves nothing, since the compiler is silent", edit)
		}
	}
	t.Run("without a compile", func(t *testing.T) {
		play(t, []story{
			{name: "warning", tree: files{"c.h": doubtful + "#warning mind this\n"}, edits: moved},
			{name: "error", tree: files{"c.h": "constexpr int V = missing;\n"}, edits: moved},
		}, func(l *lab, edit string, result *engine.Result, before, after verdict) {
			check(l, edit, result, before, after)
			costsNoCompile(l, edit, result, before, after)
		})
	})
	t.Run("at any cost", func(t *testing.T) {
		play(t, []story{
			{name: "line split", tree: files{"c.h": doubtful}, edits: edits(`sed -i 's/V = /V =\n/' c.h`)},
			{name: "file shadowed", tree: files{"z/c.h": doubtful}, flags: "-Iz", edits: edits("cp z/c.h c.h; " + lineAdded)},
			{name: "file shadowed, and still read", flags: "-Iz", edits: edits("cp z/c.h c.h"),
				tree: files{"k.cu": "#include \"c.h\"\n" + including("<c.h>"), "z/c.h": "#ifndef G\n#define G\n" + doubtful + "#endif\n"}},
			{name: "#warning shadowed, and still read", flags: "-Iz", edits: edits("cp z/c.h c.h"),
				tree: files{"k.cu": "#include \"c.h\"\n" + including("<c.h>"), "z/c.h": "#ifndef V\n#warning mind\n" + one + "#endif\n"}},
			{name: "line directive", tree: files{"c.h": "#line 7 \"gen.in\"\n" + doubtful}, edits: edits(`sed -i 's/^constexpr/\n&/' c.h`)},
			{name: "comment in a warning", tree: files{"c.h": one + "#warning mind // this\n"}, edits: edits("sed -i s/this/that/ c.h")},
			{name: "branch switched", tree: files{"k.cu": "#include \"c.h\"\n#if A\n" + doubtful + "#else\n" + doubtful + "#endif\n" + kernel, "c.h": ""},
				edits: edits("echo '#define A 1' > c.h")},
		}, check)
	})
}
