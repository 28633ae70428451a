package sandbox

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
)

// AtHead returns what git's HEAD has at a real path: nil for a file that is newer than HEAD.
// It reports false where git cannot tell, as for a file that it ignores.
func AtHead(ctx context.Context, path string) (content []byte, known bool) {
	dir, name := filepath.Split(path)
	git := func(args ...string) ([]byte, bool) {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "-c", "core.fsmonitor=false"}, args...)...).Output()
		return append([]byte{}, out...), err == nil
	}
	if content, ok := git("cat-file", "blob", "HEAD:./"+name); ok {
		return content, true
	}
	if _, committed := git("rev-parse", "--verify", "--quiet", "HEAD"); !committed {
		return nil, false
	}
	_, ignored := git("check-ignore", "--quiet", "./"+name)
	return nil, !ignored
}

// Committed returns the changes that take the lab's files back to git's HEAD. New files stay.
func (l *Lab) Committed(ctx context.Context) Changes {
	c := Changes{}
	for path, now := range l.Files {
		if content, _ := AtHead(ctx, path); content != nil && !bytes.Equal(content, now) {
			c[path] = content
		}
	}
	return c
}
