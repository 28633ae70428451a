package triton

import (
	"crypto/rand"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

//go:embed python/*.py python/kdev_triton/*.py
var python embed.FS

// pythonSum covers kdev's own Python, which has a say in every result.
var pythonSum = sync.OnceValue(func() digest.Sum {
	var texts []string
	_ = fs.WalkDir(python, ".", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := python.ReadFile(path) // A folder has none.
		texts = append(texts, path, string(text))
		return nil
	})
	return digest.OfFields(texts...)
})

// install writes kdev's Python into a folder.
func install(dir string) error {
	files, err := fs.Sub(python, "python")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// These name the folder of the records, and one `kdev run`.
const runsVariable, runVariable = "KDEV_PYTHON_RUNS", "KDEV_PYTHON_RUN"

// Summary words what the processes with an environment from Recording recorded, or returns "".
func Summary(env []string) string {
	id := environ.Get(env, runVariable)
	if id == "" {
		return ""
	}
	runs, _ := Runs(filepath.Dir(environ.Get(env, runsVariable)))
	kernels := Current(slices.DeleteFunc(runs, func(r *Run) bool { return r.ID != id }))
	if len(kernels) == 0 {
		return ""
	}
	return "kdev: recorded " + model.Plural(len(kernels), "Triton kernel") + "\n"
}

// Recording returns the variables with which the interpreters that cmd starts record their kernels for the project
// of stateDir. home keeps the recorder's code.
func Recording(cmd toolchain.Command, home, stateDir string) ([]string, error) {
	code := filepath.Join(home, pythonSum().Short())
	if !filesys.IsFolder(code) {
		fresh := code + "." + rand.Text()
		defer func() { _ = os.RemoveAll(fresh) }()
		if err := errors.Join(install(fresh), os.Rename(fresh, code)); err != nil && !filesys.IsFolder(code) {
			return nil, err
		}
	}
	path := slices.DeleteFunc(filepath.SplitList(cmd.Getenv("PYTHONPATH")), func(dir string) bool { return filepath.Dir(dir) == home })
	return []string{
		"PYTHONPATH=" + strings.Join(append([]string{code}, path...), ":"), runsVariable + "=" + RunsFolder(stateDir), runVariable + "=" + rand.Text(),
	}, nil
}
