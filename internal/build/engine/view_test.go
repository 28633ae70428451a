package engine_test

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

// choosing is a kernel whose V tells whether a condition holds.
func choosing(condition string) string {
	return "#if " + condition + "\n" + two + "#else\n" + one + "#endif\n" + kernel
}

// defaulting is a kernel whose V is 1 unless the command defines it.
const defaulting = "#ifndef V\n" + one + "#endif\n" + kernel

func TestAChangeOfSearchIsNoticed(t *testing.T) {
	angled := files{"k.cu": including("<c.h>"), "z/c.h": one}
	appears := edits("mkdir -p a; echo '#define V 2' > a/c.h")
	play(t, []story{
		{name: "beside the includer", tree: files{"z/c.h": one}, flags: "-Iz", edits: edits("echo '#define V 2' > c.h", "rm c.h")},
		{name: "folder not there yet", tree: angled, flags: "-Ia -Iz", edits: appears},
		{name: "file in a folder's place", tree: angled, flags: "-Ia -Iz", setup: edits("touch a"), edits: edits("rm a; " + appears[0])},
		{name: "folder in a header's place", tree: angled, flags: "-Ia -Iz", setup: edits("mkdir -p a/c.h"), edits: edits("rmdir a/c.h; " + appears[0])},
		{name: "iquote", tree: files{"z/c.h": one, "a/x": ""}, flags: "host:-iquotea -Iz", edits: appears},
		{name: "isystem outside", tree: angled, flags: "-isystem ../out host:-idirafterz", setup: edits("mkdir ../out"),
			edits: edits("echo '#define V 2' > ../out/c.h", "sed -i s/2/3/ ../out/c.h")},
		{name: "iwithprefix", tree: angled, flags: "host:-iprefix./ host:-iwithprefixbeforea host:-idirafterz", edits: appears},
		{name: "CPATH", tree: angled, flags: "host:-idirafterz", setup: edits("export CPATH=a"), edits: append(appears, "export CPATH=")},
		{name: "two names for a folder part", tree: files{"k.cu": including("<c.h>"), "z/c.h": one, "a/c.h": two}, flags: "-Il -isystem z",
			setup: edits("ln -s z l"), edits: edits("ln -sfn a l")},
		{name: "nested name", tree: files{"k.cu": including("<p/q/c.h>"), "z/p/q/c.h": one, "a/p/x": ""}, flags: "-Ia -Iz",
			edits: edits("mkdir a/p/q; echo '#define V 2' > a/p/q/c.h")},
		{name: "include_next", tree: files{"k.cu": including("<c.h>"), "y/c.h": "#include_next <c.h>\n", "z/c.h": one, "a/x": ""},
			flags: "-Iy -Ia -Iz", edits: appears},
		{name: "second include of a guarded header", flags: "-Iz",
			tree:  files{"k.cu": "#include <c.h>\n" + including(`"a/b.h"`), "a/b.h": "#include \"c.h\"\n", "z/c.h": "#pragma once\n" + one},
			edits: edits(`printf '#undef V\n#define V 2\n' > a/c.h`)},
		{name: "forced include", tree: files{"k.cu": kernel, "z/c.h": one}, flags: "-include c.h -Iz",
			edits: edits("sed -i s/1/3/ z/c.h", "echo '#define V 2' > c.h")},
		{name: "forced include in a response file", tree: files{"k.cu": kernel, "z/c.h": one, "opts": "-include c.h -Iz"}, flags: "host:@opts",
			edits: edits("echo '#define V 2' > c.h")},
		{name: "imacros", tree: files{"k.cu": kernel, "c.h": "#include <d.h>\n", "z/d.h": one}, flags: "host:-imacrosc.h -Ia -Iz",
			edits: edits("sed -i s/1/3/ z/d.h", "mkdir a; echo '#define V 2' > a/d.h")},
		{name: "missing header is an error", edits: edits("echo '#define V 2' > c.h")},
		{name: "has_include", tree: files{"k.cu": choosing("__has_include(<p/o.h>)")}, flags: "-Ia", edits: edits("mkdir -p a/p; touch a/p/o.h", "rm a/p/o.h")},
		{name: "has_include behind macros", flags: "-DNAME=o",
			tree:  files{"k.cu": "#include \"a/m.h\"\n" + choosing("HAS(NAME.h)"), "a/m.h": "#define S(x) #x\n#define HAS(x) __has_include(S(x))\n"},
			edits: edits("touch o.h")},
		{name: "has_include_next", tree: files{"k.cu": "#include <c.h>\n", "a/c.h": choosing("__has_include_next(<c.h>)"), "z/x": ""},
			flags: "-Ia -Iz", edits: edits("touch z/c.h")},
	}, changesTheCode)
}

func TestAChangeOfFileIsNoticed(t *testing.T) {
	const counted = "#pragma once\n+1\n"
	duplicates := files{"k.cu": "constexpr int V = 0\n#include \"a.h\"\n#include \"b.h\"\n;\n" + kernel, "a.h": counted, "b.h": counted}
	play(t, []story{
		{name: "same size and time", tree: files{"c.h": one}, edits: edits("cp -p c.h old; echo '#define V 2' > c.h; touch -r old c.h")},
		{name: "folders swapped", tree: files{"k.cu": including("<c.h>"), "a/c.h": one, "b/c.h": two}, flags: "-Ia", edits: edits("mv a t; mv b a")},
		{name: "chain of links", tree: files{"../out/1.h": one, "../out/2.h": two}, setup: edits("ln -s 1.h ../out/l; ln -s ../out/l c.h"),
			edits: edits("ln -sfn 2.h ../out/l")},
		{name: "dangling link comes alive", tree: files{"z/c.h": one}, flags: "-Iz", setup: edits("mkdir ../out; ln -s ../out/c.h c.h"),
			edits: edits("echo '#define V 2' > ../out/c.h")},
		{name: "loop of links in a header's place", tree: files{"z/c.h": one}, flags: "-Iz", edits: edits("ln -s c.h c.h")},
		{name: "dangling link becomes a loop", tree: files{"z/c.h": one}, flags: "-Iz", setup: edits("ln -s l c.h"), edits: edits("ln -s c.h l")},
		{name: "dots after a link", setup: edits("ln -s a/in l"), edits: edits("ln -sfn b/in l"),
			tree: files{"k.cu": including(`"l/h.h"`), "a/in/h.h": `#include "../c.h"`, "b/in/h.h": `#include "../c.h"`, "a/c.h": one, "b/c.h": two, "c.h": one}},
		{name: "system header becomes a link", only: "nvcc", flags: "-isystem $PWD/system/folder",
			tree:  files{"k.cu": including("<h.h>"), "system/folder/h.h": `#include "c.h"`, "system/folder/c.h": one, "b/h.h": `#include "c.h"`, "b/c.h": two},
			edits: edits("ln -sf ../../b/h.h system/folder/h.h")},
		{name: "duplicates by time", only: "nvcc", tree: duplicates, setup: edits("touch -d 2020-01-01 a.h"), edits: edits("touch -r a.h b.h", "touch b.h")},
		{name: "duplicates by comment", only: "nvcc", tree: duplicates, setup: edits("echo // b >> b.h; touch -r a.h b.h"), edits: edits("cp -p a.h b.h")},
		{name: "duplicates by link", tree: duplicates, setup: edits("touch -d 2020-01-01 a.h"), edits: edits("ln -f a.h b.h")},
	}, changesTheCode)
}

func TestAChangeOfCommandIsNoticed(t *testing.T) {
	const dividing = "extern \"C\" __attribute__((global)) void k(float *o) { *o = *o * o[1] + o[2]; }\n"
	// wrapper writes a script that runs a program with a flag.
	wrapper := func(script, program, flag string) string {
		return `mkdir -p ../bin; printf '#!/bin/sh\nexec "%s" ` + flag + ` "$@"\n' "` + program + `" > ../bin/` + script + "; chmod +x ../bin/" + script
	}
	real := func(name string) string { return "$(PATH=${PATH#*:} command -v " + name + ")" }
	onPath := "export PATH=$PWD/../bin:$PATH"
	play(t, []story{
		{name: "flags in the environment", only: "nvcc", tree: files{"k.cu": dividing}, edits: edits("export NVCC_PREPEND_FLAGS=-fmad=false")},
		{name: "variable that nvcc's shell expands", only: "nvcc", tree: files{"k.cu": kernel}, flags: "-Xcompiler=-DV=$N", setup: edits("export N=1"), edits: edits("export N=2")},
		{name: "nested option files", only: "nvcc", tree: files{"k.cu": dividing, "opts": "-optf more", "more": "-fmad=true"}, flags: "--options-file opts",
			edits: edits("echo -fmad=false > more")},
		{name: "option file of ptxas", only: "nvcc", tree: files{"k.cu": dividing, "opts": "-O3"}, flags: "-Xptxas -optf,opts", edits: edits("echo -O0 > opts")},
		{name: "response file", only: "clang", tree: files{"k.cu": dividing, "opts": "-O3"}, flags: "@opts", edits: edits("echo -ffp-contract=off > opts")},
		{name: "compiler replaced in place", only: "nvcc", tree: files{"k.cu": defaulting}, setup: edits(onPath, wrapper("nvcc", real("nvcc"), "")),
			edits: edits(wrapper("nvcc", real("nvcc"), "-DV=2"))},
		{name: "compiler replaced behind a script", only: "nvcc", tree: files{"k.cu": defaulting},
			setup: edits(onPath, wrapper("inner", real("nvcc"), ""), wrapper("nvcc", "$PWD/../bin/inner", "")),
			edits: edits(wrapper("inner", real("nvcc"), "-DV=2"))},
		{name: "host compiler appears on PATH", only: "nvcc", tree: files{"k.cu": defaulting}, setup: edits(onPath),
			edits: edits(wrapper("gcc", real("gcc"), "-DV=2"), wrapper("gcc", real("gcc"), "-DV=3"))},
	}, changesTheCode)
}

func TestWhatOnlyAWrapperOrAStepReadsIsNoticed(t *testing.T) {
	const dividing = "extern \"C\" __attribute__((global)) void k(float *o) { *o = *o * o[1] + o[2]; }\n"
	// script puts a wrapper with a body in front of nvcc, Clang and hipcc. $real is the compiler behind it.
	script := func(body string) []string {
		return edits(`mkdir -p ../bin; for name in nvcc clang++-19 hipcc; do
			printf '#!/bin/sh\nreal=%s\n%s\n' "$(command -v $name)" '`+body+`' > ../bin/$name; chmod +x ../bin/$name; done`, "export PATH=$PWD/../bin:$PATH")
	}
	tree := files{"k.cu": defaulting, "../site.sh": "", "a/c.h": one, "b/c.h": two}
	play(t, []story{
		{name: "its variable", tree: tree, setup: script(`exec $real $site_flags "$@"`), edits: edits("export site_flags=-DV=2", "export site_flags=-DV=3", "export site_flags=")},
		{name: "variables by their prefix", only: "clang", tree: tree, setup: script(`exec $real $(env | sed -n "s/^SITE_/-D/p") "$@"`), edits: edits("export SITE_V=2")},
		{name: "the file that it sources", tree: tree, setup: script(`. ../site.sh; exec $real $F "$@"`), edits: edits("echo F=-DV=2 > ../site.sh")},
		{name: "a file that it looks for", only: "clang", tree: tree, setup: script(`[ ! -e ../fast ] || set -- -DV=2 "$@"; exec $real "$@"`), edits: edits("touch ../fast", "rm ../fast")},
		{name: "a comment that it reads", only: "clang", tree: files{"k.cu": "// -DV=2\n" + defaulting}, setup: script(`read -r _ F < k.cu; exec $real $F "$@"`),
			edits: edits("sed -i 1s/2/3/ k.cu")},
		{name: "another program's answer", only: "clang", tree: tree, setup: script(`exec $real -DV=$(stat -c %Y ../site.sh) "$@"`), edits: edits("touch -d @5 ../site.sh")},
		{name: "a variable that it exports", tree: files{"k.cu": including("<c.h>"), "a/c.h": one, "b/c.h": two, "../site.sh": "export CPATH=a"},
			setup: script(`. ../site.sh; exec $real "$@"`), edits: edits("echo export CPATH=b > ../site.sh")},
		{name: "a file within a configuration file", only: "clang", tree: files{"k.cu": dividing, "gpu.cfg": "@more.cfg", "more.cfg": ""}, flags: "--config=./gpu.cfg",
			edits: edits("echo -ffp-contract=off > more.cfg")},
		{name: "a variable that only a later step reads", only: "nvcc", tree: files{"k.cu": dividing}, flags: "-ccbin ../bin/g++",
			setup: edits(`mkdir ../bin; printf '#!/bin/sh\nexec g++ $HOST_FLAGS "$@"\n' > ../bin/g++; chmod +x ../bin/g++`), edits: edits("export HOST_FLAGS=-Dk=other")},
	}, changesTheCode)
}

func TestAVariableThatNoProgramNamesCostsNothing(t *testing.T) {
	play(t, []story{{name: "unrelated", tree: files{"c.h": one}, edits: edits("export MY_DATASET=x", "export TERM=vt52", "export SOME_TOKEN=x", "export PATH=$PATH:/none")}},
		func(l *lab, edit string, result *engine.Result, _, _ verdict) {
			l.expect(result, engine.Good, model.Hit)
		})
}

func TestTheClockIsNoticed(t *testing.T) {
	const hashed = "constexpr int hash(const char *s) { return *s ? *s + 3 * (hash(s + 1) & 0xffff) : 0; }\nconstexpr int V = hash(STAMP);\n" + kernel
	touched := edits("touch -d '2021-02-03 04:05:06' k.cu")
	play(t, []story{
		{name: "time stamp", tree: files{"k.cu": hashed}, flags: "-DSTAMP=__TIMESTAMP__", edits: touched},
		{name: "pasted", tree: files{"k.cu": "#define STAMP __TIME ## STAMP__\n" + hashed}, edits: touched},
		{name: "also written out", tree: files{"k.cu": "#define STAMP __TIMESTAMP__ // 01:02:03\n" + hashed},
			setup: edits("touch -d '2020-01-01 01:02:03' k.cu"), edits: touched},
	}, changesTheCode)
}
