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
