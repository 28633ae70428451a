package sandbox

import (
	"bytes"
	"context"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/sys/git"
)

// AtHead returns what git's HEAD has at a real path: nil for a file that is newer than HEAD.
// It reports false where git cannot tell, as for a file that it ignores.
func AtHead(ctx context.Context, path string) (content []byte, known bool) {
	dir, name := filepath.Split(path)
	if content, ok := git.Run(ctx, dir, "", "cat-file", "blob", "HEAD:./"+name); ok {
		return append([]byte{}, content...), true
	}
	if _, committed := git.Run(ctx, dir, "", "rev-parse", "--verify", "--quiet", "HEAD"); !committed {
		return nil, false
	}
	_, ignored := git.Run(ctx, dir, "", "check-ignore", "--quiet", "./"+name)
	return nil, !ignored
}

// Committed returns the changes that take the lab's files back to git's HEAD. New files stay.
func (l *Sandbox) Committed(ctx context.Context) Changes {
	c := Changes{}
	for path, now := range l.Files {
		if content, _ := AtHead(ctx, path); content != nil && !bytes.Equal(content, now) {
			c[path] = content
		}
	}
	return c
}
