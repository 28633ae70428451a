package preload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// special are the characters that Variable cannot hold in a path: the loader splits its list at the first two,
// and expands names such as $LIB.
const special = " :$"

// linkPrefix starts the name of a temporary folder that holds a link to a library.
const linkPrefix = "kdev-preload-"

// Entry builds the library as Build does, and returns a name for it that can go into Variable.
// The name ends in l.Name.
//
// For a path that the loader would misread, that is a link in a private temporary folder. The link stays, as a process
// may outlive the command that started it, and later calls find it again.
func (l Library) Entry(ctx context.Context, home, path string) (string, error) {
	library, err := l.Build(ctx, home, path)
	if err != nil || !strings.ContainsAny(library, special) {
		return library, err
	}
	temp := os.TempDir()
	if !filepath.IsAbs(temp) || strings.ContainsAny(temp, special) {
		temp = "/tmp"
	}
	links, _ := filepath.Glob(filepath.Join(filesys.QuoteGlob(temp), linkPrefix+"*", l.Name)) // The pattern is sound.
	for _, link := range links {
		if target, _ := os.Readlink(link); target == library && isPrivate(filepath.Dir(link)) && !strings.ContainsAny(link, special) {
			return link, nil
		}
	}
	// The folder's name is random, so that nobody can prepare it on another host to which the variable is passed.
	dir, err := os.MkdirTemp(temp, linkPrefix)
	if err != nil {
		return "", fmt.Errorf("%s cannot name %s, and no link to it can be made: %w", Variable, library, err)
	}
	link := filepath.Join(dir, l.Name)
	return link, os.Symlink(library, link)
}

// isPrivate reports whether dir is a folder, and no link, that only this user can change.
func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}
