package engine

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/cache"
)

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
	if strings.ContainsAny(w.Dir, ",=\"'$`\\\n") {
		w.Dir = filepath.Join(os.TempDir(), "kdev-"+rand.Text())
		if err := os.Symlink(scratch.Dir, w.Dir); err != nil {
			scratch.Remove()
			return nil, err
		}
	}
	return w, nil
}

func (w *workFolder) Remove() {
	if w.Dir != w.scratch.Dir {
		_ = os.Remove(w.Dir)
	}
	w.scratch.Remove()
}
