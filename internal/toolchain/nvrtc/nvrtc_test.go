package nvrtc

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

func TestAnEditCompilesOnlyIfItCanMatter(t *testing.T) {
	main := func(top, value string) files { return files{"k.cu": kernel(top, value)} }
	with := func(top string) files {
		return files{"k.cu": kernel(top, "V"), "two é/v.h": "#pragma once\n#define V 1\n"}
	}
	shadow := files{"one/v.h": "#undef V\n#define V 2\n"}
	loop := func(n string) files {
		return main("#define N "+n, "0;\n_Pragma(\"unroll N\") for (int i = 0; i < x[0]; i++) x[i] += i")
	}
	for _, c := range []struct {
		name          string
		before, after files
		want          model.Outcome
		flags         []string
	}{
		{name: "BOM, CRLF and Latin-1", before: with(`#include "v.h"`), want: model.Cutoff,
			after: files{"k.cu": "\xef\xbb\xbf" + strings.ReplaceAll(kernel("#include \"v.h\"\n// caf\xe9", "V"), "\n", "\r\n"),
				"two é/v.h": "#pragma once\r\n\r\n#define V 1\r\n"}},
		{name: "an inactive branch", before: main("#if 0\none\n#endif", "1"), after: main("#if 0\ntwo\n#endif", "1"), want: model.Cutoff},
		{name: "a comment ends in one", before: main("#if 0 /*\n*/\n#endif", "1"), after: main("#if 0 /*\n*/\n#endif", "2"), want: model.Compiled},
		{name: "__LINE__ moves", before: main("#define F(x) x", "F(\n__LINE__)"), after: main("#define F(x) x\n", "F(\n__LINE__)"), want: model.Compiled},
		{name: "__builtin_LINE moves", before: main("", "__builtin_LINE()"), after: main("\n", "__builtin_LINE()"), want: model.Compiled},
		{name: "line tables", before: main("", "1"), after: main("\n", "1"), want: model.Compiled, flags: []string{"-lineinfo"}},
		{name: "a macro in _Pragma", before: loop("1"), after: loop("2"), want: model.Compiled},
		{name: "a computed include is shadowed", before: with("#include \"two é/v.h\"\n#define H <v.h>\n#include H"), after: shadow, want: model.Compiled},
		{name: "a continued include is shadowed", before: with("#/**/include \\\n <v.h>"), after: shadow, want: model.Compiled},
		{name: "a forced include is shadowed", before: with(""), after: files{"v.h": "#define V 2\n"}, want: model.Compiled, flags: []string{"-include", "v.h"}},
		{name: "a header that nothing looks for", before: with("#include <v.h>"), after: files{"v.h": "#define V 2\n"}, want: model.Hit},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTree(t, c.before, c.flags...)
			tr.build("k.cu")
			tr.write(c.after)
			if result := tr.expect("k.cu", c.want); result.Status != engine.Good || result.Unproven != "" {
				t.Errorf("%s\n%s", result.Unproven, result.Log())
			}
		})
	}
}

func TestNVRTCRefusesAHeaderWithAByteOrderMark(t *testing.T) {
	tr := newTree(t, files{"k.cu": kernel(`#include "v.h"`, "V"), "v.h": "#define V 1\n"})
	tr.build("k.cu")
	tr.write(files{"v.h": byteOrderMark + "#define V 1\n"})
	tr.expect("k.cu", model.Compiled)
}

func TestTheRecordHoldsTheLibraries(t *testing.T) {
	tr := newTree(t, files{"k.cu": kernel("", "1")})
	read, _ := tr.build("k.cu").Record.Paths()
	for _, name := range []string{"/libnvrtc.so", "/libnvrtc-builtins.so"} {
		if !slices.ContainsFunc(read, func(path string) bool { return strings.Contains(path, name) }) {
			t.Errorf("the record lacks %s: %v", name, read)
		}
	}
}

func TestAVirtualTargetGivesPTX(t *testing.T) {
	result := newTree(t, files{"k.cu": kernel("", "1")}, "-arch", "compute_90").build("k.cu")
	if ptx, _ := store.ReadBlob(result.Artifact); !strings.Contains(string(ptx), ".entry _Z1kPi") {
		t.Errorf("got %q\n%s", ptx, result.Log())
	}
}

func TestACrashCostsOneCompile(t *testing.T) {
	tr := newTree(t, files{"k.cu": kernel("", "1"), "crash.c": "__attribute__((constructor)) void crash(void) { *(volatile int *)0 = 0; }\n"})
	tr.run("cc", "-shared", "-fPIC", "crash.c", "-o", "libnvrtc.so.13")
	job, err := Family{}.Parse(toolchain.Command{Dir: tr.root, Args: []string{"nvrtc", "k.cu", "-o", "k"}, Env: append(os.Environ(), "LD_LIBRARY_PATH="+tr.root)})
	tr.check(err)
	for range 2 {
		result, err := builder.Build(t.Context(), engine.Request{Job: job})
		tr.check(err)
		first := model.FirstError(compilerlog.Parse(result.Log(), compilerlog.Tail))
		if result.Status != engine.Failed || result.Outcome != model.Compiled || first == nil || !strings.Contains(first.Message, "the NVRTC worker ended") {
			t.Fatalf("status %v, outcome %s:\n%s", result.Status, result.Outcome, result.Log())
		}
	}
	tr.expect("k.cu", model.Compiled)
}
