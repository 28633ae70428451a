package config

import (
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const everyKey = `version = 1 # café
arch = ["sm_90", "gfx942:xnack-"]
import = []
exclude = "third_party/**"
trust = ["tools"]
max_background = 1_000
jobs = 3
timeout = "90s"
editor = "vscode"
cache_size = "1.5 GiB"
[[kernel]]
src = ["*.{cu,hip}"]
flags = ["-DT={T}", "-DB={B}", "-DI={1,2}"]
compiler = "nvcc"
deps = ["*.bin"]
publish = "{T}.{B}.cubin"
loads = ["~/a"]
covers = ["b"]
[kernel.matrix]
T = ["half", 0x10]
B = [true]
[[generate]]
cmd = ["gen"]
inputs = ["i"]
outputs = ["o"]
run = true
[[bundle]]
name = "ops.metal"
parts = [{ src = "a.metal", helpers = ["u.metal"], subst.N = 4 }]
[remote]
cache = "https://cache.example/kdev"
read_only = true
exec = ["srun"]
jobs = 8
`

func TestEveryKeyHoweverItIsSaved(t *testing.T) {
	want := &Config{
		Path: FileName, Arch: []string{"sm_90", "gfx942:xnack-"}, Import: []string{}, ImportLine: 3,
		Exclude: Globs{"third_party/**"}, TrustLine: 5,
		MaxBackground: 1000, Jobs: 3, Timeout: 90 * time.Second, Editor: "vscode", CacheSize: 3 << 29,
		Kernels: []Kernel{{
			Line: 11, SrcLine: 12, CompilerLine: 14, PublishLine: 16,
			Src: Globs{"*.{cu,hip}"}, Flags: []string{"-DT={T}", "-DB={B}", "-DI={1,2}"}, Compiler: "nvcc",
			Matrix: Matrix{{"T", 20, []string{"half", "16"}}, {"B", 21, []string{"true"}}},
			Deps:   []string{"*.bin"}, Publish: "{T}.{B}.cubin", Loads: []string{"~/a"}, Covers: []string{"b"},
		}},
		Generators: []Generator{{22, []string{"gen"}, Globs{"i"}, Globs{"o"}, true}},
		Bundles:    []Bundle{{Line: 27, Name: "ops.metal", Parts: []Part{{29, "a.metal", []string{"u.metal"}, map[string]string{"N": "4"}}}}},
		Remote:     Remote{"https://cache.example/kdev", true, []string{"srun"}, 8, 31, 33},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	for form, text := range map[string]string{
		"plain": everyKey, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"Latin-1": strings.ReplaceAll(everyKey, "é", "\xe9"), "UTF-16": utf16,
	} {
		if got, err := Parse(FileName, []byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", form, err, got, want)
		}
	}
}

// Each text has its fault on the line that ends with #.
func TestFaultsHaveALineAndARemedy(t *testing.T) {
	const kernel = "[[kernel]]\nsrc = 'a.cu'\n"
	hundred := "['" + strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), "','") + "']\n"
	for _, c := range []struct{ text, want string }{
		{"\narch = [sm_90] #", "not valid TOML"},
		{"jobs = 1\njobs = 2 #", "already"},
		{kernel + "src = 'b.cu' #", "already"},
		{"future = 1\nversion = 2 #", "version 2"},
		{"\n[[kernels]] #", `did you mean "kernel"`},
		{kernel + "falgs = [] #", `did you mean "flags"`},
		{kernel + "arch = ['sm_90'] #", "top of the file"},
		{"matrix = [] #", "under [[kernel]]"},
		{"[remote]\ncolour = 1 #", "the keys are cache"},
		{"\n[kernel] #\nsrc = 'a'", "[[kernel]]"},
		{kernel + "[[kernel]] #\nflags = []", "has no src"},
		{kernel + "flags = '-O3 -g' #", "one string for each argument"},
		{kernel + "flags = [\n'-O',\n3, #\n]", "in quotes"},
		{kernel + "deps = [\n'a',\n'[b', #\n]", "not a valid glob"},
		{kernel + "flags = ['{stme}'] #", "did you mean {stem}"},
		{kernel + "flags = ['-DT={T}'] #", "add it to matrix"},
		{kernel + "cmd = ['cc']\nflags = [] #", "move the flags into cmd"},
		{kernel + "cmd = [] #", "names no program"},
		{kernel + "matrix.T = [1, 2] #", "no flag uses {T}"},
		{kernel + "matrix.T = [1, '1'] #", "twice"},
		{kernel + "matrix.T = [1.0] #", "in quotes"},
		{kernel + "matrix.T = [] #", "no values"},
		{kernel + "matrix.src = [1] #", "another name"},
		{kernel + "matrix.T = [1, 2]\nflags = ['{T}']\npublish = 'a' #", "put {T} in the path"},
		{kernel + "matrix.A = " + hundred + "matrix.B = " + hundred + "matrix.C = " + strings.TrimSpace(hundred) + " #", "more than 10000"},
		{"arch = [90] #", "sm_90"},
		{"arch = 'sm_80,sm_90' #", "each one by itself"},
		{"jobs = 0 #", "from 1"},
		{"timeout = 30 #", "with its unit"},
		{"cache_size = 5 #", "with its unit"},
		{"exclude = 'caf\xe9' #", "save the file as UTF-8"},
		{"remote.cache = 'https://me:secret@host' #", "in the environment"},
		{"[[bundle]]\nname = 'a.cl'\nparts = [\n{ helpers = [] }, #\n]", "has no src"},
	} {
		_, err := Parse(FileName, []byte(c.text))
		line := 1 + strings.Count(c.text[:strings.Index(c.text, " #")], "\n")
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Line != line || !strings.Contains(fault.Message, c.want) {
			t.Errorf("%q:\n got %v\nwant line %d and %q", c.text, err, line, c.want)
		}
	}
}

func TestAMissingFile(t *testing.T) {
	if _, err := Load(t.TempDir() + "/" + FileName); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestExpand(t *testing.T) {
	lookup := func(name string, _ bool) (string, bool) { return "{T}!", name == "T" }
	for text, want := range map[string]string{
		"a{T}{T}b": "a{T}!{T}!b", "{{T}}": "{T}", "{{T},1}": "{{T}!,1}", "{}{1}{a,b}{T": "{}{1}{a,b}{T", "${U}": "${U}",
	} {
		if got := Expand(text, lookup); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
		if got := Expand(Literal(text), lookup); got != text {
			t.Errorf("%s comes back as %s", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add("[[a.b]]\n[a]\n[[kernel.matrix]]\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Parse(FileName, []byte(text))
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Line < 1) {
			t.Errorf("%q: %v has no line", text, err)
		}
	})
}
