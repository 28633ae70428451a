package engine

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// outputName is the stem of the output, and the name of its folder. It is found nowhere by
// chance, so it shows whatever a compiler derives from the output's path.
const outputName = "kdev_compiler_output"

// workFolder is a scratch folder under a name that compilers can take.
type workFolder struct {
	Dir     string
	scratch *cache.Scratch
}

// workFolder goes through a link if the cache's path would not survive nvcc's shell, or a list with commas.
func (e *Engine) workFolder() (*workFolder, error) {
	scratch, err := e.store.Scratch()
	if err != nil {
		return nil, err
	}
	w := &workFolder{Dir: scratch.Dir, scratch: scratch}
	if err = os.Mkdir(filepath.Join(w.Dir, outputName), 0o700); err == nil && strings.ContainsAny(w.Dir, ",=\"'$`\\\n") {
		w.Dir = filepath.Join(os.TempDir(), "kdev-"+rand.Text())
		err = os.Symlink(scratch.Dir, w.Dir)
	}
	if err != nil {
		scratch.Remove()
		return nil, err
	}
	return w, nil
}

func (w *workFolder) Remove() {
	if w.Dir != w.scratch.Dir {
		_ = os.Remove(w.Dir)
	}
	w.scratch.Remove()
}

// output is where a compile writes what its command would write to path. It is alone in its folder.
func (w *workFolder) output(path string) string {
	return filepath.Join(w.Dir, outputName, outputName+filepath.Ext(path))
}

func (w *workFolder) holds(path string) bool {
	// A compiler may spell it by its real path. The folder's own name is random.
	return filesys.Within(path, w.Dir) || slices.Contains(strings.Split(path, "/"), filepath.Base(w.scratch.Dir))
}

// hasSideOutputs reports whether the compile wrote beside its output, or named another file after it.
func (w *workFolder) hasSideOutputs(path string) bool {
	beside, _ := os.ReadDir(filepath.Join(w.Dir, outputName))
	named, _ := os.ReadDir(w.Dir)
	return slices.ContainsFunc(beside, func(entry os.DirEntry) bool { return entry.Name() != filepath.Base(w.output(path)) }) ||
		slices.ContainsFunc(named, func(entry os.DirEntry) bool {
			return entry.Name() != outputName && strings.HasPrefix(entry.Name(), outputName)
		})
}

// namesOutput reports whether an artifact or a log holds the path that kdev gave the output.
func namesOutput(texts ...[]byte) bool {
	return slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte(outputName)) })
}
