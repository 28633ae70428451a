package baseline

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/git"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Head is the revision that is checked out. Unlike a commit's hash, it also has a meaning in each submodule.
const Head = "HEAD"

// OfCommit returns some files, by real path, as a revision has them. Those that it lacks stay as they are today.
func OfCommit(ctx context.Context, revision string, files []string) Baseline {
	b := Baseline{Name: "commit " + revision, Changes: changed(committed(ctx, revision, files))}
	if revision == Head {
		b.Name = HeadRef().Name
	}
	return b
}

// changed keeps the contents that differ from today's in more than line endings, which git may convert.
func changed(contents map[string][]byte) sandbox.Changes {
	unixLines := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	changes := sandbox.Changes{}
	for path, was := range contents {
		now, err := os.ReadFile(path)
		if err == nil && bytes.Equal(unixLines(was), unixLines(now)) {
			continue
		}
		if _, err := os.Readlink(path); err != nil { // Of a link, git has only where it leads.
			changes[path] = was
		}
	}
	return changes
}

// RecentCommits returns the last n commits that touched some files, newest first, without those that equal today's.
// It is empty outside a repository.
func RecentCommits(ctx context.Context, root string, files []string, n int) (baselines []Baseline) {
	files = lists.Keep(files, func(path string) bool { return filesys.Within(path, root) })
	commits, _ := git.Run(ctx, root, "", slices.Concat([]string{"rev-list", "--abbrev-commit", fmt.Sprint("-n", n), Head, "--"}, files)...)
	for i, commit := range strings.Fields(string(commits)) {
		if i == 0 {
			commit = Head
		}
		if b := OfCommit(ctx, commit, files); len(b.Changes) > 0 {
			baselines = append(baselines, b)
		}
	}
	return baselines
}

// FileAt returns what a revision has at a real path: nil for a file that is newer.
// It reports false where git cannot tell, as for a file that it ignores.
func FileAt(ctx context.Context, revision, path string) (content []byte, known bool) {
	if content, found := committed(ctx, revision, []string{path})[path]; found {
		return content, true
	}
	repository := repositoryOf(path)
	if repository == "" {
		return nil, false
	} else if _, exists := git.Run(ctx, repository, "", "rev-parse", "--verify", "--quiet", revision+"^{commit}"); !exists {
		return nil, false
	}
	return nil, !Ignored(ctx, path)
}

// Ignored reports whether git ignores a real path.
func Ignored(ctx context.Context, path string) bool {
	repository := repositoryOf(path)
	if repository == "" {
		return false
	}
	_, ignored := git.Run(ctx, repository, "", "check-ignore", "--quiet", path)
	return ignored
}

// committed reads files from a revision, with one run of git for each repository that they are in.
func committed(ctx context.Context, revision string, files []string) map[string][]byte {
	byRepository := map[string][]string{}
	for _, path := range files {
		if repository := repositoryOf(path); repository != "" && !strings.Contains(path, "\n") {
			byRepository[repository] = append(byRepository[repository], path)
		}
	}
	contents := map[string][]byte{}
	for repository, paths := range byRepository {
		var names strings.Builder
		for _, path := range paths {
			name, _ := filepath.Rel(repository, path) // Both are absolute.
			fmt.Fprintf(&names, "%s:%s\n", revision, name)
		}
		batch, _ := git.Run(ctx, repository, names.String(), "cat-file", "--batch=%(objectsize)")
		blobs := bufio.NewReader(bytes.NewReader(batch))
		for _, path := range paths {
			header, _ := blobs.ReadString('\n')
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil { // The revision lacks the file.
				continue
			}
			content := make([]byte, size+1) // A line break follows it.
			if _, err := io.ReadFull(blobs, content); err == nil {
				contents[path] = content[:size]
			}
		}
	}
	return contents
}

// repositoryOf returns the top of the innermost work tree around a path, or "".
func repositoryOf(path string) string {
	for dir := filepath.Dir(path); dir != path; dir, path = filepath.Dir(dir), dir {
		if filesys.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// tracked lists, by real path, the files below a folder that a revision has.
func tracked(ctx context.Context, dir, revision string) (paths []string) {
	names, _ := git.Run(ctx, dir, "", "ls-tree", "-r", "-z", "--name-only", revision)
	for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
