package compdb

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestDatabaseCommandsSplitAsInAShell(t *testing.T) {
	for _, args := range []string{
		`'-DA="x\n"' "-DB=\"y\n\"" -DC=\"z\\n\"`, `-DD="a b"'c d'\ e "" ''`, `"\$HOME \\ \a" \$ORIGIN '$(id)' -DE=a#b # a comment`,
		"-DF=1 \\\n -DG=a\\\nb \"c\\\nd\"", `-DH=[a,b] é -DI=\{1,2\} 2>/dev/null`, `-O2 && true`, `-O2; true`,
	} {
		printed, err := exec.Command("sh", "-c", `printf '%s\0' `+args).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(printed), "\x00"), "\x00")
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
