package cpp

import (
	"bytes"
	"strings"
	"testing"
)

var lexerCases = []struct{ src, want string }{
	{"a+++b", "a ++ + b"},
	{"k<<<1,2>>>(x)", "k <<< 1 , 2 >>> ( x )"},
	{"a<::b> c<:1:> d<::>", "a < :: b > c <: 1 :> d <: :>"},
	{"a..b...c .5e+3f 0x1p-2 1'000'000 1+2", "a . . b ... c .5e+3f 0x1p-2 1'000'000 1 + 2"},
	{"%:%: %:% #\\\n#", "%:%: %: % ##"},
	{"fo\\\no ba\\ \t\r\nr", "foo bar"},
	{"a/**/b/*/ */c/\\\n* x *\\\n/d", "a b c d"},
	{"a // b \\\n c\nd", "a d"},
	{`"a\"//" '\'' u8"x"_s L'a' x"y"`, `"a\"//" '\'' u8"x"_s L'a' x "y"`},
	{"\"a\\\nb\"", `"ab"`},
	{"R\"x(a)\" //\\\n)x\" b", "R\"x(a)\" //\\\n)x\" b"},
	{"u8\\\nR\"(a\\\nb)\"", "u8R\"(a\\\nb)\""},
	{`R"no raw" fooR"(a"`, `R "no raw" fooR "(a"`},
	{"don't /*\nx", "don 't /* x"},
	{"\xef\xbb\xbfcaf\xe9 \\u00e9t\\u00e9 $a \\ @", "caf\xe9 \\u00e9t\\u00e9 $a \\ @"},
	{"a\x00b /* open", "a b"},
}

func TestLexerSplitsAsACompilerDoes(t *testing.T) {
	for _, c := range lexerCases {
		var got []string
		l := NewLexer([]byte(c.src))
		for token := l.Next(); token.Kind != EOF; token = l.Next() {
			got = append(got, token.Text())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q: got %q, want %q", c.src, got, c.want)
		}
	}
}

func TestLexerKnowsWhereLinesStart(t *testing.T) {
	l := NewLexer([]byte("/* a\n */ # a /*\n*/ # \\\n #\r%: b"))
	var lines []int
	for token := l.Next(); token.Kind != EOF; token = l.Next() {
		if token.StartsDirective() {
			lines = append(lines, token.Line)
		}
	}
	if len(lines) != 2 || lines[0] != 2 || lines[1] != 5 {
		t.Errorf("directives start on lines %v, want 2 and 5", lines)
	}
}

// Every byte is in a token or is white space, and positions agree with a plain count.
func FuzzLexer(f *testing.F) {
	for _, c := range lexerCases {
		f.Add([]byte(c.src))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		l := NewLexer(src)
		end, counted, line, lineStart := l.pos, l.pos, 1, l.pos
		for {
			token := l.NextOrComment()
			if gap := (Token{Raw: src[end:token.Offset]}).Text(); strings.Trim(gap, " \t\f\v\r\n\x00") != "" {
				t.Fatalf("lost %q", gap)
			}
			for ; counted < token.Offset; counted++ {
				if src[counted] == '\n' || src[counted] == '\r' && !bytes.HasPrefix(src[counted:], []byte("\r\n")) {
					line, lineStart = line+1, counted+1
				}
			}
			if token.Line != line || token.Col != token.Offset-lineStart+1 {
				t.Fatalf("%q is at %d:%d, want line %d from offset %d", token.Raw, token.Line, token.Col, line, lineStart)
			}
			if token.Kind == EOF {
				return
			}
			if len(token.Raw) == 0 || !token.Is(token.Text()) {
				t.Fatalf("bad token %q", token.Raw)
			}
			end = token.Offset + len(token.Raw)
		}
	})
}
