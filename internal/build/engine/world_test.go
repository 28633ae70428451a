package engine_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
)

// world is a random include tree. Every header adds terms to one expression, so the machine code
// tells which files were read, how often and in what order.
type world struct {
	*lab
	*rand.Rand
	diary []string
	last  *engine.Result
	code  string
	// lineTables says that moving a line is not free.
	lineTables bool
}

// Headers are h0.h to h5.h, and include only higher ones. The folder "last" has them all, and no
// edit removes one from it, so most trees compile.
const headers = 6

var folders = []string{".", "a", "b", "c", "a/sub", "link", "../out"}

func pick[T string | func() string](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func newWorld(t *testing.T, c compiler, random *rand.Rand) *world {
	w := &world{Rand: random}
	host, options := "", "@opts"
	if c.name == "nvcc" {
		if host, options = "-Xcompiler=", "-optf=opts"; w.IntN(5) == 0 {
			c = twoTargets
		}
	}
	flags := []string{options, host + "-idirafterlast", pick(w, "-w", "-DWARNINGS")}
	if w.lineTables = c.name == "nvcc" && w.IntN(5) == 0; w.lineTables {
		flags = append(flags, "-lineinfo")
	}
	for _, i := range w.Perm(len(folders))[:4] {
		flags = append(flags, pick(w, "-I", "-I", host+"-isystem", host+"-iquote", host+"-idirafter")+folders[i])
	}
	tree := files{"opts": "-DOPT=1", "last/forced.h": "#define FORCED 1\n", "b/other.h": "", "a/other.h": "",
		"k.cu": "#ifndef ENV\n#define ENV 0\n#endif\n#ifndef TOOL\n#define TOOL 0\n#endif\n#define S(x) #x\n" +
			"constexpr int V = (OPT + FORCED + ENV + TOOL\n#include \"h0.h\"\n#include <h1.h>\n) % 100003;\n" + kernel}
	for n := range headers {
		tree[fmt.Sprintf("last/h%d.h", n)] = w.text(n, false)
		tree[fmt.Sprintf("%s/h%d.h", pick(w, folders[:5]...), n)] = w.text(n, true)
	}
	w.lab = newLab(t, c, tree, append(flags, "-include", "forced.h")...)
	w.shell("ln -s a link; mkdir ../bin")
	w.shell("export PATH=$PWD/../bin:$PATH")
	w.diary, w.last = []string{strings.Join(w.argv(), " ")}, w.build()
	return w
}

// text makes up header n.
func (w *world) text(n int, mayGoOn bool) string {
	term := func() string { return fmt.Sprintf("%s %d\n", pick(w, "+", "-", "^"), 1+w.IntN(999)) }
	name := func() string { return fmt.Sprintf("h%d.h", n+1+w.IntN(headers-n-1)) }
	choices := []func() string{
		term,
		func() string { return "// " + term() },
		func() string { return pick(w, term(), "+ __LINE__\n", "+ sizeof(__FILE__)\n", "+ sizeof(S(a + b))\n") },
		func() string { return pick(w, "#ifdef NEVER\n", "#if __CUDA_ARCH__ == 800\n") + term() + "#endif\n" },
		func() string {
			return pick(w, term(), term(), term(), term(), "+ 'ab'\n", "#warning mind\n", "+ __COUNTER__\n")
		},
		func() string {
			return fmt.Sprintf("#if __has_include(%s)\n%s#endif\n", pick(w, "<flag.h>", `"flag.h"`, "<sub/flag.h>"), term())
		},
	}
	if n < headers-1 {
		include := func() string {
			return "#include " + fmt.Sprintf(pick(w, `"%s"`, `"%s"`, "<%s>", "S(%s)", `"../last/%s"`), name()) + "\n"
		}
		choices = append(choices, include, include, include)
	}
	text := term()
	for range 1 + w.IntN(4) {
		text += pick(w, choices...)()
	}
	if w.IntN(50) == 0 { // Rare, since it turns off the first three rungs.
		text += "+ __TIMESTAMP__[18]\n"
	}
	if mayGoOn && w.IntN(5) == 0 {
		text += fmt.Sprintf("#ifndef NEXT%d\n#define NEXT%[1]d\n#include_next <h%[1]d.h>\n#endif\n", n)
	}
	return fmt.Sprintf(pick(w, "%[1]s", "#pragma once\n%[1]s", "#ifndef G%[2]d\n#define G%[2]d\n%[1]s#endif\n"), text, n)
}

// someFile is most often a header that the last build read, so that few edits fall flat.
func (w *world) someFile(name string) string {
	candidates := []string{"last/" + name}
	read, _ := w.last.Record.Paths()
	for _, path := range read {
		if rel, ok := strings.CutPrefix(path, w.root+"/"); ok && strings.HasPrefix(filepath.Base(rel), "h") {
			candidates = append(candidates, rel)
		}
	}
	return pick(w, candidates...)
}

// change is a script, and whether it must cost no compile.
type change struct {
	script string
	free   bool
}

func (w *world) edit() change {
	n, folder, other := min(w.IntN(headers), w.IntN(headers)), pick(w, folders...), pick(w, folders...)
	name := fmt.Sprintf("h%d.h", n)
	path, sameName := folder+"/"+name, other+"/"+name
	existing := "f=" + w.someFile(name) + "; "
	create := func(path string) string { return fmt.Sprintf("mkdir -p $(dirname %s); rm -rf %[1]s; ", path) }
	text := "printf %s '" + w.text(n, true) + "'"
	real, spare := pick(w, "a", "b", "c"), pick(w, "b", "c")
	changes := []change{
		{script: create(path) + text + " > " + path},
		{script: create(path) + text + " > " + path},
		{script: "printf %s '" + w.text(n, false) + "' > last/" + name},
		{script: "rm -rf " + path + " " + sameName},
		{script: existing + "cp -p $f ../saved; tr 1-9 2-91 < ../saved | sed '/^[-+^]/!d' > ../new; { sed '/^[-+^]/d' ../saved; cat ../new; } > $f; touch -r ../saved $f"},
		{script: existing + "cp $f ../undo; echo $f > ../undone; echo '+ 7' >> $f"},
		{script: "cp ../undo $(cat ../undone)"},
		{script: existing + "sed -i '1i // note' $f"},
		{script: existing + "sed -i 's/a + b/a+b/; s/^+ /  +/' $f"},
		{script: existing + `sed -i 's|^//.*|& \\|' $f; echo >> $f`},
		{script: existing + "echo '+ missing' >> $f"},
		{script: create(path) + "cp -p " + sameName + " " + path},
		{script: create(path) + pick(w, "ln", "ln -sr") + " " + pick(w, sameName, "last/"+name) + " " + path},
		{script: existing + "touch -r " + path + " $f"},
		{script: create(path) + "mkdir " + path},
		{script: create(folder+"/flag.h") + "touch " + folder + "/flag.h"},
		{script: "rm -f flag.h */flag.h a/sub/flag.h ../out/flag.h"},
		{script: create(folder+"/forced.h") + fmt.Sprintf("echo '#define FORCED %d' > %s/forced.h", w.IntN(9), folder)},
		{script: "rm -rf link; ln -s " + pick(w, real, "a/sub", "../out", "nowhere") + " link"},
		{script: fmt.Sprintf("mv -T %s t; mv -T %s %[1]s; mv -T t %[2]s; rm -rf t", real, spare)},
		{script: "rm -rf " + spare},
		{script: fmt.Sprintf("echo -DOPT=%d %s > opts", w.IntN(3), pick(w, "", "-I"+folder, "-O1"))},
		{script: fmt.Sprintf(`printf '#!/bin/sh\nPATH=${PATH#*:} exec %s -DTOOL=%d "$@"\n' > ../bin/%[1]s; chmod +x ../bin/*`, w.args[0], w.IntN(3))},
		{script: "rm -f ../bin/*"},
		{script: "export " + pick(w, "CPATH="+folder, "CPATH=", "CPLUS_INCLUDE_PATH="+folder, fmt.Sprint("NVCC_APPEND_FLAGS=-DENV=", w.IntN(3)))},
		{script: "touch k.cu; echo >> " + pick(w, "a", "b") + "/other.h", free: true},
		{script: "sed -i 's|^#include.*[\">]$|& // why|; s|why|why not|' k.cu", free: true},
		{script: "sed -i '1i /* a\\nb */' k.cu", free: !w.lineTables},
	}
	edit := changes[w.IntN(len(changes))]
	if w.last.Status == engine.Failed && w.IntN(2) == 0 {
		edit = change{script: "sed -i --follow-symlinks /missing/d h?.h */h?.h a/sub/h?.h ../out/h?.h"}
	}
	return edit
}
