package cpp

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var includeCases = []struct {
	src  string
	want []Include
}{
	{"#include \"a.h\"\n\n  #  include<b//c's.h> // d\n", []Include{{Name: "a.h", Line: 1}, {Name: "b//c's.h", Line: 3, Form: Angled}}},
	{"%:import \"dir\\\"\n#include_next <n>\n#embed \"e\" limit(1)", []Include{{Name: `dir\`, Line: 1}, {Name: "n", Line: 2, Form: Angled, Next: true}, {Name: "e", Line: 3, Embed: true}}},
	{"/*\n*/ #/**/inc\\\nlude /*\n*/ \"é \\\nb.h\"", []Include{{Name: "é b.h", Line: 2}}},
	{"#include  M2S(P/x.cl  /**/ ) // caf\xe9", []Include{{Name: "M2S(P/x.cl )", Line: 1, Form: Computed}}},
	{"/*\n#include <a>\n*/ // \\\n#include <b>\nR\"(\n#include <c>\n)\"\nx \\\n#include <d>\nx /*\n*/ #include <e>\n#\ninclude <f>\n#include\n<g>", nil},
	{"#error don't\nchar c = '\"', *s = \"/*\";\n#include <a>", []Include{{Name: "a", Line: 3, Form: Angled}}},
	{"#if 0\n#if X\n#else\n#include \"a\"\n#endif\n#elif 1\n#include \"b\"\n#else\n#include \"c\"\n#endif\n#include \"d\"",
		[]Include{{Name: "a", Line: 4, Dead: true}, {Name: "b", Line: 7}, {Name: "c", Line: 9, Dead: true}, {Name: "d", Line: 11}}},
	{"#endif\n#else\n#if 0 || X\n#include \"a\"\n#else\n#include \"b\"", []Include{{Name: "a", Line: 4}, {Name: "b", Line: 6}}},
}

func TestScanFindsIncludesHoweverTheFileIsSaved(t *testing.T) {
	for _, c := range includeCases {
		for _, src := range []string{c.src, "\xef\xbb\xbf" + strings.ReplaceAll(c.src, "\n", "\r\n"), strings.ReplaceAll(c.src, "\n", "\r")} {
			if got := Scan([]byte(src)).Includes; !slices.Equal(got, c.want) {
				t.Errorf("%q:\n got %+v\nwant %+v", src, got, c.want)
			}
		}
	}
}

func TestScanFindsMain(t *testing.T) {
	for src, want := range map[string]bool{
		"int main() {}": true,
		"x;\nint\n\nmain(int c,\n char **v)\n{\n}":      true,
		"auto main() -> int {}":                         true,
		"#ifndef TEST\nint main(void) try {}\n#endif":   true,
		"int main();\nvoid f() {}":                      false,
		"void main() {}":                                false,
		"int domain() {} int main_loop() {} int main;":  false,
		"// int main() {}\nauto s = \"int main() {}\";": false,
		"#if 0\nint main() {}\n#endif":                  false,
		"int\nx;\nmain() {}":                            false,
	} {
		if got := Scan([]byte(src)).HasMain; got != want {
			t.Errorf("%q: HasMain is %v", src, got)
		}
	}
}

func TestScanFindsOnce(t *testing.T) {
	for src, want := range map[string]bool{
		"# pragma /**/ once":               true,
		"x;\n_Pragma\n(\n\"once\")":        true,
		"#define ONCE _Pragma(\"once\")":   true,
		"#pragma unroll\n// #pragma once":  false,
		"_Pragma(\"unroll\") f(\"once\");": false,
		"#if 0\n#pragma once\n#endif":      false,
	} {
		if got := Scan([]byte(src)).Once; got != want {
			t.Errorf("%q: Once is %v", src, got)
		}
	}
}

// Scan keeps nothing of its input, and skipping plain lines changes nothing.
func FuzzScan(f *testing.F) {
	for _, c := range includeCases {
		f.Add(c.src)
	}
	f.Add("int\nmain()\n{\n#define A(x) #x\n#if __has_include(<a>)\n_Pragma(\"once\")")
	f.Fuzz(func(t *testing.T, text string) {
		src := []byte(text)
		got := Scan(src)
		clear(src)
		slow := scanner{Lexer: *NewLexer([]byte(text)), file: &File{}}
		for slow.pos < len(text) {
			slow.logicalLine()
		}
		slow.file.pack()
		if !reflect.DeepEqual(got, slow.file) {
			t.Fatalf("got %+v, want %+v", got, slow.file)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	var src []byte
	for i := range 1000 {
		src = fmt.Appendf(src, "#define STEP%d(a, b) ((a) ^ (b))\n// Mixes one word.\nvoid mix(u32 *w)\n{\n%s}\n", i, strings.Repeat("  w[0] = rotate (w[1], 7) + w[2];\n", 20))
	}
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		Scan(src)
	}
}
