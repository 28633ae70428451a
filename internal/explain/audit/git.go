package audit

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/sys/git"
)

// maxCommits bounds how far back an audit compiles. It allows for an edit that is already committed.
const maxCommits = 3

// commitsOf returns the last commits that touched some files, where those differ from today's.
// It is empty outside a repository.
func commitsOf(ctx context.Context, root string, files []string) []*version {
	var names []string
	for _, path := range files {
		if name, inside := strings.CutPrefix(path, root+"/"); inside && !strings.Contains(name, "\n") {
			names = append(names, name)
		}
	}
	versions := []*version{}
	commits, _ := git.Run(ctx, root, "", slices.Concat([]string{"rev-list", "--abbrev-commit", fmt.Sprint("-n", maxCommits), "HEAD", "--"}, names)...)
	for i, commit := range strings.Fields(string(commits)) {
		v := &version{name: "commit " + commit, changes: sandbox.Changes{}}
		if i == 0 {
			v.name = "git's HEAD"
		}
		batch, _ := git.Run(ctx, root, commit+":./"+strings.Join(names, "\n"+commit+":./")+"\n", "cat-file", "--batch=%(objectsize)")
		blobs := bufio.NewReader(bytes.NewReader(batch))
		for _, name := range names {
			header, _ := blobs.ReadString('\n')
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil { // The commit lacks the file.
				continue
			}
			was := make([]byte, size+1)
			now, _ := os.ReadFile(root + "/" + name)
			if _, err := io.ReadFull(blobs, was); err == nil && !bytes.Equal(unixLines(was[:size]), unixLines(now)) {
				v.changes[root+"/"+name] = was[:size]
			}
		}
		if len(v.changes) > 0 {
			versions = append(versions, v)
		}
	}
	return versions
}

func unixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
