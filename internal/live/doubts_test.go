package live

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func TestAProgramWithAnOldBlockSizeIsNotCurrent(t *testing.T) {
	today, old := capture.Inputs{Host: digest.OfFields("256")}, capture.Inputs{Host: digest.OfFields("512")}
	for name, c := range map[string]struct {
		base     capture.Baseline
		embedded bool
		want     model.CodeVerdict
	}{
		"the same host side":      {capture.Baseline{Inputs: today}, true, ""},
		"another host side":       {capture.Baseline{Inputs: old}, true, model.CodeStale},
		"an unknown host side":    {capture.Baseline{Inputs: today, Doubt: "k.cu was saved later"}, true, model.CodeUnknown},
		"a cubin, which has none": {capture.Baseline{Inputs: old}, false, ""},
	} {
		l := &link{base: &c.base}
		l.Module.Embedded = c.embedded
		if got := verdictOf(new(Judge).checkHostSide(l, &build{Inputs: today})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func verdictOf(d *doubt) model.CodeVerdict { return cmp.Or(d, &doubt{}).verdict }

// judgeAfterEdits gives a judge that has seen some files, then a program start, and then some edits.
func judgeAfterEdits(t *testing.T, files, edits map[string]string) (*Judge, *link) {
	root, l := filesys.Real(t.TempDir()), &link{}
	write := func(texts map[string]string, after time.Time) {
		for name, text := range texts {
			for path := filepath.Join(root, name); !filesys.Changed(path).After(after); {
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	write(files, time.Time{})
	j := &Judge{ws: &workspace.Workspace{Options: workspace.Options{Root: root}}, index: source.NewIndex(root, func(string) bool { return false })}
	l.Started, l.Args = time.Now(), []string{"python", "run.py"}
	write(edits, l.Started)
	j.index.Refresh()
	return j, l
}

func TestWithoutABaselineASaveLeavesTheHostSideUnknown(t *testing.T) {
	for text, want := range map[string]model.CodeVerdict{"int block = 64;": "", "int block = 32;": model.CodeUnknown} {
		j, l := judgeAfterEdits(t, map[string]string{"k.cu": "int block = 64;"}, map[string]string{"k.cu": text})
		l.Module = journal.Module{File: "/app", Embedded: true, Modified: journal.Nanos(l.Started.UnixNano())}
		if got := verdictOf(j.checkHostSide(l, &build{Inputs: capture.Inputs{Sources: j.index.Now()}})); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAnEditOfASourceInAString(t *testing.T) {
	const kernel = "__kernel void scale(__global int *p) { *p = N; }"
	script := func(text string) string { return "SOURCE = '''\n" + text + "\n'''\n" }
	type files = map[string]string
	for name, c := range map[string]struct {
		files, edits files
		want         model.CodeVerdict
	}{
		"elsewhere in the script": {files{"run.py": script(kernel)}, files{"run.py": script(kernel) + "print(1)"}, ""},
		"within the text":         {files{"run.py": script(kernel)}, files{"run.py": script(strings.Replace(kernel, "N", "2", 1))}, model.CodeStale},
		"a line before the text":  {files{"run.py": script(kernel)}, files{"run.py": script("#define N 2\n" + kernel)}, model.CodeStale},
		"elsewhere, and unseen":   {nil, files{"run.py": script(kernel) + "print(1)"}, ""},
		"a line before, unseen":   {nil, files{"run.py": script("#define N 2\n" + kernel)}, model.CodeUnknown},
		"beside an unedited copy": {files{"old.py": script(kernel), "run.py": script(kernel)}, files{"run.py": script("void scale();")}, model.CodeUnknown},
	} {
		j, l := judgeAfterEdits(t, c.files, c.edits)
		if got := verdictOf(j.checkSpelledOut(l, &build{spelled: []byte(kernel)}, "scale")); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnOldCopyOfAHeaderInTheProgramsText(t *testing.T) {
	j, _ := judgeAfterEdits(t, map[string]string{
		"common.h": "#define GAIN 3\nfloat bias(float x) { return x + 1; }\n",
		"host.h":   "#define WIDTH 8\nint parse(char *);\nint report(void);\n",
		"other.cl": "#define DEPTH 8\n#define ROWS 8\n__kernel void other() {}\n",
	}, nil)
	for spelled, want := range map[string]model.CodeVerdict{
		"#define GAIN 3\nfloat bias(float x) { return x + 2; }\n":  model.CodeUnknown,
		"#define GAIN 3\nfloat bias(float x)\n{ return x + 1; }\n": "",
		"#define WIDTH 4\n#define DEPTH 4\n#define ROWS 4\n":       "",
	} {
		if got := verdictOf(j.checkCopies(&build{spelled: []byte(spelled)})); got != want {
			t.Errorf("%q: got %q, want %q", spelled, got, want)
		}
	}
}
