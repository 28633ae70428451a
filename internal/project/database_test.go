package project

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
)

func TestADatabaseCommandThatNeedsItsShellIsNotRun(t *testing.T) {
	for _, flag := range []string{"$FLAGS", `\"-I$HOME\"`, "-DV=$(date)", "-DT=vec<int> -O2"} {
		tr := newTree(t, files{"a.cu": "", compdb.FileName: `[{"directory": "ROOT", "file": "a.cu", "command": "nvcc ` + flag + ` -c a.cu"}]`}).load()
		if k := tr.kernel("a.cu"); k.Origin != model.Imported || !strings.Contains(k.Blocked, "cannot be used") {
			t.Errorf("%s: %s, and blocked by %q", flag, k.Origin, k.Blocked)
		}
	}
}
