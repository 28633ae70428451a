package watcher

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

const (
	// How long git may pause between files on a loaded machine: at first, when
	// the changes could as well be a save beside a stale lock, and in a burst.
	gitStall      = time.Second
	gitBurstStall = 10 * time.Second
	// gitLockLifetime tells a checkout from the lock that a crash left behind.
	gitLockLifetime = time.Minute
)

// gitIsWriting reports whether git may be in the middle of changing the tree.
// Its lock stays empty until the last file is written; a lock with content
// belongs to a commit that waits for its message.
func gitIsWriting(root string, now time.Time) bool {
	dir := gitDir(root)
	if dir == "" {
		return false
	}
	lock, err := os.Lstat(dir + "/index.lock")
	return err == nil && lock.Size() == 0 && now.Sub(lock.ModTime()).Abs() < gitLockLifetime
}

// gitDir returns the folder of the repository that dir is in, or "".
func gitDir(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, ".git")
		info, err := os.Stat(path)
		switch {
		case err == nil && info.Mode().IsRegular(): // a worktree or a submodule
			text, _ := os.ReadFile(path)
			return filesys.Abs(dir, strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
		case err == nil:
			return path
		case dir == "/":
			return ""
		}
	}
}
