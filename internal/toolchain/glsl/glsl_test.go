package glsl

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func TestAnEditCompilesOnlyIfItCanMatter(t *testing.T) {
	const (
		viaGLSLC   = "glslc -Ione -Itwo a.comp -o out.spv"
		viaGlslang = "glslangValidator -V -Ione -Itwo a.comp -o out.spv"
	)
	plain := shader("", "1")
	main := func(top, value string) files { return files{"a.comp": shader(top, value)} }
	nested := files{"a.comp": shader(`#include "sub/h.glsl"`, "V"), "sub/h.glsl": `#include "v.glsl"` + "\n", "two/v.glsl": "#define V 1\n"}
	for _, c := range []struct {
		name, line    string
		before, after files
		want          model.Outcome
	}{
		{"another variant's branch", viaGLSLC + " -DN=2", main("#if N < 2\nint a;\n#endif", "N"), main("#if N < 2\nfloat b = 0.5;\n#endif", "N"), model.Cutoff},
		{"a bad number in an inactive branch", viaGLSLC, main("#if 0\n9\n#endif", "1"), main("#if 0\n09\n#endif", "1"), model.Compiled},
		{"a branch on the target's macro", viaGlslang, main("#ifdef VULKAN\n#define V 1\n#endif", "V"), main("#ifdef VULKAN\n#define V 2\n#endif", "V"), model.Compiled},
		{"__LINE__ moves", viaGLSLC, main("", "__LINE__"), main("\n", "__LINE__"), model.Compiled},
		{"a comment in debug information", viaGLSLC + " -g", main("// one", "1"), main("// two", "1"), model.Compiled},
		{"a macro loses its parameter", viaGLSLC, main("#define F(x) x", "F(1)"), main("#define F (x) x", "F(1)"), model.Compiled},
		{"an operator splits", viaGLSLC, main("", "float(true ^^ false)"), main("", "float(true ^ ^ false)"), model.Compiled},
		{"a byte-order mark", viaGLSLC, main("", "1"), files{"a.comp": "\xef\xbb\xbf" + plain}, model.Compiled},
		{"glslc does not look beside outer files", viaGLSLC, nested, files{"v.glsl": "#define V 2\n"}, model.Hit},
		{"glslang does", viaGlslang, nested, files{"v.glsl": "#define V 2\n"}, model.Compiled},
		{"limits", viaGLSLC + " -flimit-file limits", files{"a.comp": shader("", "gl_MaxDrawBuffers"), "limits": "MaxDrawBuffers 4"},
			files{"limits": "MaxDrawBuffers 5"}, model.Compiled},
		{"a script defines a macro", "./glslc a.comp -o out.spv",
			files{"a.comp": shader("#ifdef X\n#define V 1\n#endif", "V"), "glslc": "#!/bin/sh\nexec glslc -DX \"$@\"\n"},
			main("#ifdef X\n#define V 2\n#endif", "V"), model.Compiled},
		{"a script adds a folder", "./glslc a.comp -o out.spv",
			files{"a.comp": shader("#include <v.glsl>", "V"), "two/v.glsl": "#define V 1\n", "glslc": "#!/bin/sh\nexec glslc -Itwo \"$@\"\n"},
			files{"two/v.glsl": "#define V 2\n"}, model.Compiled},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTree(t, c.before)
			tr.build(c.line)
			tr.Write(c.after)
			result := tr.build(c.line)
			if tr.agrees(c.line, result); result.Outcome != c.want {
				t.Errorf("outcome %s (%s), want %s", result.Outcome, result.Reason, c.want)
			}
		})
	}
}

// randomConditions nests conditions and definitions, with a header of its own in each branch.
type randomConditions struct {
	*rand.Rand
	names   []string
	text    strings.Builder
	headers files
}

func (r *randomConditions) pick(from ...string) string { return from[r.IntN(len(from))] }

func (r *randomConditions) expression(depth int) string {
	switch name := r.pick(r.names...); r.IntN(3 + 3*min(depth, 1)) {
	case 0:
		return r.pick("defined "+name, "defined("+name+")", "!defined("+name+")")
	case 1:
		return r.pick("A", "B", "C", "!A")
	case 2:
		return r.pick("0", "1", "2")
	case 3:
		return r.pick("(", "!(") + r.expression(depth-1) + ")"
	}
	return r.expression(depth-1) + r.pick(" && ", " || ", " == ", " != ", " < ", " <= ", " > ", " >= ") + r.expression(depth-1)
}

func (r *randomConditions) block(depth int, bodies []string) {
	header := fmt.Sprintf("h%d.glsl", len(r.headers))
	r.headers[header] = "\n"
	name := r.pick("A", "B", "C")
	fmt.Fprintf(&r.text, "#include %q\n#undef %s\n%s", header, name, r.pick("", "#define "+name+" "+r.pick(bodies...)+"\n"))
	if depth == 0 {
		return
	}
	for _, directive := range []string{r.pick("#if "+r.expression(3), "#ifdef "+r.pick(r.names...), "#ifndef "+name), "#elif " + r.expression(3), "#else"} {
		r.text.WriteString(directive + "\n")
		r.block(depth-1, bodies)
	}
	r.text.WriteString("#endif\n")
}

func TestTheReaderEntersAllThatTheCompilerDoes(t *testing.T) {
	for _, c := range []struct {
		names, bodies []string
		exactly       bool
	}{
		{[]string{"A", "B", "C", "GIVEN"}, []string{"0", "1", "2", "GIVEN"}, true},
		{[]string{"A", "B", "VULKAN", "GL_ES"}, []string{"0", "1", "0", "1", "010", "1 || 0", "1 - 1", "VULKAN", "0x1"}, false},
	} {
		r := randomConditions{Rand: rand.New(rand.NewPCG(1, 2)), names: c.names, headers: files{}}
		for range 100 {
			r.block(2, c.bodies)
		}
		r.headers["a.comp"] = shader(r.text.String(), "1")
		tr := newTree(t, r.headers)
		const line = "glslc -DGIVEN=2 a.comp -MD -o out.spv"
		result := tr.build(line)
		tr.agrees(line, result)
		got, want := strings.Fields(string(result.Depfile)), strings.Fields(tr.read("out.spv.d"))
		if len(want) < 300 || c.exactly && len(got) != len(want) || slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(got, name) }) {
			t.Errorf("with %v, kdev lists %d files and glslc %d: %s", c.names, len(got), len(want), result.Reason)
		}
	}
}

func TestDepfilesAreTheCompilers(t *testing.T) {
	tr := newTree(t, files{"é a.comp": shader(`#include "v #1.glsl"`, "V"), "my $inc/v #1.glsl": "#define V 1\n"})
	for _, line := range []string{
		`glslc -I "my $inc/" "é a.comp" -MD -MF out.d -MT target -o out.spv`,
		`glslangValidator -V "-Imy $inc/" "é a.comp" --depfile out.d -o out.spv`,
	} {
		tr.build(line)
		result := tr.build(line)
		if tr.agrees(line, result); result.Outcome != model.Hit || string(result.Depfile) != tr.read("out.d") {
			t.Errorf("%s: a %s with depfile %q, want a hit with %q", line, result.Outcome, result.Depfile, tr.read("out.d"))
		}
	}
}

func TestTheRecordHoldsWhatAScriptRuns(t *testing.T) {
	tr := newTree(t, files{"a.comp": shader("", "1"), "glslc": "#!/bin/sh\nexec glslc \"$@\"\n"})
	program, err := exec.LookPath("glslc")
	tr.Check(err)
	libraries, _ := exec.CommandContext(t.Context(), "ldd", program).Output()
	want := slices.DeleteFunc(strings.Fields(string(libraries)), func(word string) bool { return !strings.Contains(word, "/libshaderc") })
	read, _ := tr.build("./glslc a.comp").Record.Paths()
	for _, path := range append(want, program, filepath.Join(tr.Root, "glslc")) {
		if !slices.Contains(read, path) {
			t.Errorf("the record lacks %s: %v", path, read)
		}
	}
}

func TestParse(t *testing.T) {
	tr := newTree(t, nil)
	for line, want := range map[string]string{
		"glslc a.comp":                           "a.comp glsl vulkan1.0 a.spv",
		"glslc -c d/a.comp --target-env=opengl":  "d/a.comp glsl opengl a.comp.spv",
		"glslc -S -fshader-stage=frag a.hlsl":    "a.hlsl hlsl vulkan1.0 a.spvasm",
		"glslc -fubo-binding-base frag 2 a.frag": "a.frag glsl vulkan1.0 a.spv",
		"glslc -c a.vert a.frag":                 "a.vert glsl vulkan1.0 a.vert.spv it compiles several sources",
		"glslc -Wnew a.vert -ob":                 "a.vert glsl vulkan1.0 b kdev does not know the option -Wnew",
		"glslang -V --sib 1 0 a.comp.glsl":       "a.comp.glsl glsl vulkan1.0 comp.spv",
		"glslang -G -D -e f -S vert a.txt":       "a.txt hlsl opengl vert.spv",
		"glslc -E a.comp":                        "",
		"glslc a.comp -o -":                      "",
		"glslc --version":                        "",
		"glslang a.comp":                         "",
		"glslang -V --stdin -S comp":             "",
	} {
		got := ""
		if job, err := tr.parse(line); err == nil {
			got = strings.TrimSpace(fmt.Sprint(job.Source[len(tr.Root)+1:], " ", job.Language, " ", job.Targets[0], " ", job.OutputArg, " ", job.Bypass, job.Uncacheable))
		} else if !errors.Is(err, toolchain.ErrNotKernel) {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyANameWithAStageIsAKernel(t *testing.T) {
	for name, want := range map[string]string{
		"a.comp": "glsl true", "a.rgen": "glsl true", "a.frag.glsl": "glsl true", "a.vert.hlsl": "hlsl true",
		"a.glsl": "glsl false", "comp.hlsl": "hlsl false", "a.comp.spv": " false",
	} {
		if language, kernel := lang.Of(name); fmt.Sprint(language, " ", kernel) != want {
			t.Errorf("%s: got %s %v, want %s", name, language, kernel, want)
		}
	}
}
