package checkpoint

import (
	"context"
	"embed"
	"fmt"
	"os"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/preload"
)

//go:embed c/stop.c
var librarySource embed.FS

// stopLibrary stops a compiler at the end of its input, and forks it on request.
var stopLibrary = preload.Library{
	Name: "libkdev-stop.so", Sources: librarySource,
	Flags: []string{"-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-shared", "-ldl"},
}

func buildLibrary(store *cache.Store) (string, error) {
	return stopLibrary.Build(context.Background(), store.StateDir("checkpoint"), os.Getenv("PATH"))
}

// libraryPath builds the library when it is first needed. A failure is not tried again.
func (p *Pool) libraryPath() (string, error) {
	p.libraryOnce.Do(func() {
		var path string
		if path, p.libraryErr = buildLibrary(p.store); p.libraryErr == nil {
			p.library, p.libraryErr = openAliased(path)
		}
	})
	return p.library.alias, p.libraryErr
}

// aliased is a file or folder that is held open, and so has a second name under /proc.
// That name is safe in a shell and in LD_PRELOAD, and stays out of records.
type aliased struct {
	alias  string
	handle *os.File
}

func openAliased(path string) (aliased, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return aliased{}, err
	}
	handle, err := os.Open(path)
	if err != nil {
		return aliased{}, err
	}
	return aliased{fmt.Sprintf("/proc/%s/fd/%d", self, handle.Fd()), handle}, nil
}

// release ends the second name. It does nothing to the zero value.
func (a aliased) release() { _ = a.handle.Close() }
