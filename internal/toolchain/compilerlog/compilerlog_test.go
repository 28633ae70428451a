package compilerlog

import (
	"bytes"
	"fmt"
	"testing"
)

var logs = map[string]string{
	"my dír/k.cu(3): error: identifier \"x\" is undefined\n  int a = x;\n          ^\n\n1 error detected in the compilation of \"k.cu\".\n": `[my dír/k.cu:3:9: error: identifier "x" is undefined]`,
	"k.cu(1): warning #177-D: unused\r\nk.cu(1): warning #177-D: unused\r\n":                                                                "[k.cu:1: warning: unused]",
	"In file included from k.cu:1:\n\x1b[1mc.h:2:10: \x1b[31mfatal error: \x1b[0mgone.h: No such file\nc.h:1:1: note: here\n":               "[c.h:2:10: error: gone.h: No such file]",
	"ptxas /tmp/k.ptx, line 20; error   : Unknown modifier\nptxas fatal   : aborted\n":                                                      "[error: Unknown modifier error: aborted]",
	"ptxas info    : Used 8 registers\n": "[]",
}

func TestParse(t *testing.T) {
	for log, want := range logs {
		if got := fmt.Sprint(Parse([]byte(log), func(file string) string { return file })); got != want {
			t.Errorf("%q gave %s", log, got)
		}
	}
}

func TestEveryKindOfPositionMoves(t *testing.T) {
	const source = "\n\n\n\n\n\n\n\nint a = f(9);\n"
	const log = "\x1b[1mk.cu:%[1]d:5: warning: unused\n%5[1]d | int a = f(9);\nk.cu(%[1]d): error: declared at line %[1]d\nc.h(9): f (at line %[1]d of my dir/k.cu) hides line 9\n"
	moved, sure := Relocate(fmt.Appendf(nil, log, 9), map[string]Edit{"k.cu": {[]byte(source), []byte("\n" + source)}})
	if want := fmt.Sprintf(log, 10); !sure || string(moved) != want {
		t.Errorf("got %t and\n%s\nwant\n%s", sure, moved, want)
	}
}

func FuzzLog(f *testing.F) {
	for log := range logs {
		f.Add([]byte(log), []byte("\n\nint a = x;\n"))
	}
	f.Fuzz(func(t *testing.T, log, source []byte) {
		if all := Parse(log, Tail); len(all) > MaxDiagnostics+1 {
			t.Errorf("%d diagnostics", len(all))
		}
		if moved, sure := Relocate(log, map[string]Edit{"k.cu": {source, source}}); sure && !bytes.Equal(moved, log) {
			t.Errorf("with no edit, the log became %q", moved)
		}
	})
}
