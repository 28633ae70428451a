package project

import (
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestDatabaseCommandsSplitAsInAShell(t *testing.T) {
	tr := newTree(t, nil)
	for _, args := range []string{
		`'-DA="x\n"' "-DB=\"y\n\"" -DC=\"z\\n\"`, `-DD="a b"'c d'\ e "" ''`, `"\$HOME \\ \a" \$ORIGIN '$(id)' -DE=a#b # a comment`,
		"-DF=1 \\\n -DG=a\\\nb \"c\\\nd\"", `-DH=[a,b] é -DI=\{1,2\} 2>/dev/null`, `-O2 && true`, `-O2; true`,
	} {
		want := strings.Split(strings.TrimSuffix(tr.run("sh", "-c", `printf '%s\0' `+args), "\x00"), "\x00")
		if got, _, err := splitCommand("nvcc " + args); err != nil || !slices.Equal(got[1:], want) {
			t.Errorf("%s:\n got %q, %v\nwant %q", args, got, err, want)
		}
	}
	for line, want := range map[string]string{
		"cd 'my build' && A='b c' B= nvcc -DI={1,2}": "my build|A=b c|B=|nvcc|-DI={1,2}", "nvcc -DF(x)=x": "|nvcc|-DF(x)=x",
	} {
		if got, dir, err := splitCommand(line); err != nil || dir+"|"+strings.Join(got, "|") != want {
			t.Errorf("%s: %q in %q, %v", line, got, dir, err)
		}
	}
}

func TestADatabaseCommandThatNeedsItsShellIsNotRun(t *testing.T) {
	for _, flag := range []string{"$FLAGS", `\"-I$HOME\"`, "-DV=$(date)", "-DT=vec<int> -O2"} {
		tr := newTree(t, files{"a.cu": "", DatabaseName: `[{"directory": "ROOT", "file": "a.cu", "command": "nvcc ` + flag + ` -c a.cu"}]`}).load()
		if k := tr.kernel("a.cu"); k.Origin != model.Imported || !strings.Contains(k.Blocked, "cannot be used") {
			t.Errorf("%s: %s, and blocked by %q", flag, k.Origin, k.Blocked)
		}
	}
}
