package engine_test

import (
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

var allHostCases = flag.Bool("host.all", false, "try kept host objects and forked front ends with every set of flags")

// hostSource prints a word, and a hash of the device code that it was linked with.
const hostSource = `extern "C" int printf(const char *, ...);
[[deprecated]] inline int old() { return 0; }
struct Pair { int a; __device__ Pair(int a) : a(a) {} __device__ ~Pair() {} };
__constant__ int table[2] = {1, 2};
template <int N> __global__ void __launch_bounds__(64) k(int *o) {
  *o = table[N] + 1;
}
__global__ void plain(int *o) { *o = 0; }
extern "C" const unsigned long long START[] __asm__("fatbinData");
int main(int count, char **) { // note
  if (count > 5) k<1><<<1, 1>>>(nullptr);
  unsigned long long sum = 0;
  for (unsigned i = 0; i < START[1] / 8; i++) sum = sum * 31 + START[i];
  printf("first %llx %d\n", sum, EXTRA);
}
`

func TestAKernelEditKeepsTheHostObject(t *testing.T) {
	t.Parallel()
	type edit struct {
		script   string
		compiles bool
	}
	const (
		grow    = `sed -i 's/+ 1;/+ 1; o[3] = Pair(o[1]).a * Pair(o[2]).a;/' k.cu`
		addLine = `sed -i 's/^  \*o = /  o[7]++;\n&/' k.cu`
		comment = `sed -i 's/o\[3\]/o[4]/; s/printf("first.*/& \/\/ new/' k.cu`
	)
	for _, c := range []struct {
		name, host, flags string
		always            bool
		edits             []edit
	}{
		{"plain", "g++", "-DEXTRA=0 -O2", true, []edit{{grow, false}, {addLine, false}, {"sed -i s/first/second/ k.cu", true}}},
		{"warning", "g++", "-DEXTRA=old() -Xcudafe=--no_warnings", true, []edit{{grow, false}, {comment, true}}},
		{"debug", "g++", "-DEXTRA=0 -g -rdc=true", true, []edit{{grow, false}, {addLine, true}}},
		{"fat LTO", "g++", "-DEXTRA=0 -Xcompiler=-flto,-ffat-lto-objects,-flto-partition=one", false, []edit{{grow, true}}},
		{"LTO", "g++", "-DEXTRA=0 -Xcompiler=-flto,-flto-partition=one", false, []edit{{grow, true}}},
		{"moved warning", "g++", "-DEXTRA=old() -Xcudafe=--no_warnings", false, []edit{{addLine, true}, {grow, false}}},
		{"line", "g++", "-DEXTRA=__builtin_LINE()", false, []edit{{grow, false}, {addLine, true}}},
		{"stub", "g++", "-DEXTRA=0", false, []edit{{"sed -i s/64/32/ k.cu", true}, {"sed -i 's/{1, 2}/{3, 4}/' k.cu", false}, {"sed -i 's/k<1>/k<0>/' k.cu", true}}},
		{"sanitizer", "g++", "-DEXTRA=0 -Xcompiler=-fsanitize=undefined", false, []edit{{grow, false}, {addLine, true}}},
		{"targets", "g++", "-DEXTRA=0 -gencode=arch=compute_80,code=sm_80 -lineinfo -Xcompiler=-Wall,-fPIC,-ffunction-sections", false, []edit{{grow, false}, {addLine, false}}},
		{"device LTO", "g++", "-DEXTRA=0 -rdc=true -gencode=arch=compute_90,code=lto_90", false, []edit{{grow, false}}},
		{"clang", "clang++-19", "-DEXTRA=0 -O2", false, []edit{{grow, false}, {addLine, true}}},
		{"clang debug", "clang++-19", "-DEXTRA=old() -g -Xcudafe=--no_warnings", false, []edit{{grow, false}}},
	} {
		if !c.always && !*allHostCases {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			flags := append(strings.Fields(strings.NewReplacer("(", `\(`, ")", `\)`).Replace(c.flags)), "-ccbin=../bin/"+c.host, "-gencode=arch=compute_90,code=[sm_90,compute_90]")
			l := newLab(t, compiler{"nvcc", []string{"nvcc", "-c"}}, files{"k.cu": hostSource}, flags...)
			l.write("../bin/"+c.host, "#!/bin/sh\ncase \"$*\" in *' -c '*) echo >> ../runs;; esac\nexec "+c.host+" \"$@\"\n")
			l.shell("chmod +x ../bin/*; touch k.cu")
			l.expect(l.build(), engine.Good, model.Compiled)
			for i, e := range c.edits {
				l.shell("rm -f ../runs; " + e.script)
				result := l.build()
				l.expect(result, engine.Good, model.Compiled)
				if _, err := os.Stat(filepath.Join(l.root, "../runs")); (err == nil) != e.compiles {
					t.Errorf("%s: the host compiler ran: %t", e.script, err == nil)
				}
				if (!e.compiles || *allHostCases) && c.name != "sanitizer" { // Its data spell the temporary folder.
					l.sameObject(result, e.script, i == 0 || *allHostCases)
				}
			}
		})
	}
}

// sameObject compares a result with plain nvcc's, and if asked, what the two print when linked.
func (l *lab) sameObject(result *engine.Result, when string, link bool) {
	l.t.Helper()
	log, err := l.command(l.argv()...).CombinedOutput()
	if must(l.t, err); !bytes.Equal(log, result.Log()) {
		l.t.Errorf("%s: kdev printed\n%s\nbut nvcc prints\n%s", when, result.Log(), log)
	}
	l.shell("cp " + l.store.Path(result.Artifact) + " ../kdev.o; mv ../k.out ../nvcc.o")
	got, want := describeObject(l.t, filepath.Join(l.root, "../kdev.o")), describeObject(l.t, filepath.Join(l.root, "../nvcc.o"))
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			l.t.Fatalf("%s: kdev's object has\n%.500q\nwhere nvcc's has\n%.500q", when, got[i:], want[i:])
		}
	}
	if link {
		flags := strings.Join(slices.DeleteFunc(slices.Clone(l.args[2:]), func(f string) bool { return strings.HasPrefix(f, "-D") }), " ")
		if !slices.Contains(l.args, "-rdc=true") {
			flags += " --no-device-link"
		}
		l.shell(`set -f; cd ../bin; for o in kdev nvcc; do nvcc ` + flags + ` ../$o.o -o ../$o; ../$o > ../$o.txt; done; cmp ../kdev.txt ../nvcc.txt`)
	}
}

// describeObject lists an object's sections with their contents, relocations among them, and its symbols.
// It leaves out what holds the names of temporary files: debug information other than line tables, and intermediate code.
func describeObject(t *testing.T, path string) (facts []string) {
	t.Helper()
	file, err := elf.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	for _, s := range file.Sections {
		data, _ := s.Data() // Some have none.
		if s.Type != elf.SHT_STRTAB && s.Type != elf.SHT_SYMTAB && !strings.Contains(s.Name, ".debug_") && !strings.HasPrefix(s.Name, ".gnu.lto_") {
			facts = append(facts, fmt.Sprintf("%s %v %v %d %d %d %d %x", s.Name, s.Type, s.Flags, s.Size, s.Link, s.Info, s.Addralign, data))
		}
	}
	symbols, err := file.Symbols()
	must(t, err)
	temporary := regexp.MustCompile(`tmpxft_\w+-\d+|tmpxft_\w+|\.cpp\.\w+`)
	for _, s := range symbols {
		facts = append(facts, fmt.Sprint(temporary.ReplaceAllString(s.Name, ""), s.Info, s.Other, s.Section, s.Value, s.Size))
	}
	lines, err := (&lab{}).command("sh", "-c", `readelf -W --debug-dump=decodedline "$0" | grep '^k.cu ' || true`, path).Output()
	must(t, err)
	return append(facts, string(lines))
}
