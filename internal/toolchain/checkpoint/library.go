package checkpoint

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

//go:embed c/stop.c
var librarySource string

// library is c/stop.c, which is built when it is first needed.
type library struct {
	flags  []string // beyond the usual
	build  sync.Once
	folder *folder
	err    error
}

func (l *library) path(store *cache.Store) (string, error) {
	const name = "/stop.so"
	l.build.Do(func() {
		if l.folder, l.err = newFolder(store); l.err != nil {
			return
		}
		cmd := exec.Command("cc", slices.Concat(l.flags, strings.Fields("-std=gnu11 -D_GNU_SOURCE -O2 -fPIC -shared -x c - -ldl -o"), []string{l.folder.Dir + name})...)
		cmd.Stdin, cmd.Env = strings.NewReader(librarySource), []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + l.folder.Dir}
		if out, err := cmd.CombinedOutput(); err != nil {
			l.err = fmt.Errorf("cc cannot build the library: %w: %s", err, out)
		}
	})
	if l.err != nil {
		return "", l.err
	}
	return l.folder.alias + name, nil
}

func (l *library) remove() {
	if l.folder != nil {
		l.folder.remove()
	}
}

// folder is a scratch folder with a second name under /proc, which is safe in a shell and in LD_PRELOAD, and stays out of records.
type folder struct {
	*cache.Scratch
	alias  string
	handle *os.File
}

func newFolder(store *cache.Store) (*folder, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	scratch, err := store.Scratch()
	if err != nil {
		return nil, err
	}
	handle, err := os.Open(scratch.Dir)
	if err != nil {
		scratch.Remove()
		return nil, err
	}
	return &folder{scratch, fmt.Sprintf("/proc/%s/fd/%d", self, handle.Fd()), handle}, nil
}

func (f *folder) remove() {
	_ = f.handle.Close()
	f.Remove()
}
