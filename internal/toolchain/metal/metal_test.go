package metal

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

func TestMain(m *testing.M) { toolchaintest.Main(m) }

// xcrun stands for Apple's tools: its metal is a preprocessor, and its metallib adds a header.
const xcrun = `#!/bin/sh
[ "$1 $2" = "-sdk macosx" ] || exit 64
tool=$3
shift 3
case $tool in
metal) exec clang-19 -x c++ -E -P -w "$@" ;;
metallib) { echo MTLB; cat "$1"; } >"$3" ;;
esac
`

func defaultCommand(tree *toolchaintest.Tree) toolchain.Command {
	return Family{}.Default(tree.Root, tree.Env, toolchain.Spec{Source: "k.metal", Output: "out", Flags: []string{"-I", "inc"}})
}

func TestLibraryIsBuiltInTwoStepsAndNeverReused(t *testing.T) {
	tree := toolchaintest.New(t, toolchaintest.Files{"bin/xcrun": xcrun, "k.metal": "#include <v.h>\nV", "inc/v.h": "#define V two"})
	tree.Env = append(tree.Env, "PATH="+tree.Root+"/bin:"+os.Getenv("PATH"))
	expect := func(cmd toolchain.Command, want string) {
		t.Helper()
		if got, _ := os.ReadFile(tree.Artifact(tree.Build(tree.Job(Family{}, cmd), model.Compiled))); string(got) != want {
			t.Errorf("%s wrote %q, want %q", cmd.Args, got, want)
		}
	}
	expect(defaultCommand(tree), "MTLB\ntwo\n")
	expect(defaultCommand(tree), "MTLB\ntwo\n")
	expect(tree.Command("xcrun -sdk macosx metal -c -Iinc k.metal -MD -MF k.d"), "two\n")
	if _, err := os.Stat(tree.Root + "/k.d"); err == nil {
		t.Error("the compile wrote a depfile into the tree")
	}

	tree.Write(toolchaintest.Files{"inc/v.h": "#error broken"})
	if got := tree.FirstError(tree.Build(tree.Job(Family{}, defaultCommand(tree)), model.Compiled)); got != "inc/v.h:1:2: error: broken" {
		t.Errorf("the error is %s", got)
	}
}

func TestWithoutTheCompilerTheGraphHasItsSearchPath(t *testing.T) {
	tree := toolchaintest.New(t, nil)
	tree.Env = []string{"PATH=" + tree.Root}
	job, err := Family{}.Parse(defaultCommand(tree))
	tree.Check(err)
	if want := []toolchain.Folder{{Path: tree.Root + "/inc", Flag: "-Iinc"}}; job.Program != "" || !slices.Equal(job.Search.Angle, want) {
		t.Errorf("the program is %q, and the search path %v", job.Program, job.Search.Angle)
	}
}

func TestCommandsThatCompileNoKernel(t *testing.T) {
	tree := toolchaintest.New(t, nil)
	for _, line := range []string{"xcrun", "xcrun -sdk", "xcrun --find metal", "xcrun clang -c a.metal", "xcrun metallib a.air", "metal a.air -o a.metallib", "metal -E a.metal"} {
		if _, err := (Family{}).Parse(tree.Command(line)); !errors.Is(err, toolchain.ErrNotKernel) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
