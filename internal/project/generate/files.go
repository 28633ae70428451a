package generate

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// sums holds the content of files, by their names from the root.
type sums map[string]digest.Sum

func (s sums) names() []string { return slices.Sorted(maps.Keys(s)) }

// differences returns the sorted names of the files that are not the same in both.
func (s sums) differences(other sums) []string {
	return lists.Keep(lists.Distinct(append(s.names(), other.names()...)), func(name string) bool { return s[name] != other[name] })
}

// fileSums is a generator's files at one moment.
type fileSums struct {
	Inputs  sums `json:"inputs"`
	Outputs sums `json:"outputs"`
	// Written is when the newest output was, in nanoseconds.
	Written int64 `json:"written"`
}

// see reads a generator's files. found are the inputs that only its runs have shown.
func (s *Set) see(g *config.Generator, found []string) fileSums {
	now := fileSums{Inputs: hash(s.Root, slices.Concat(s.inputs(g), found)), Outputs: hash(s.Root, s.outputs(g))}
	for name := range now.Outputs {
		st := status(filesys.Abs(s.Root, name))
		now.Written = max(now.Written, min(st.Mtim.Nano(), st.Ctim.Nano())) // An mtime can be set to the future.
	}
	return now
}

// inputs lists the files that a generator declares, or that its command names.
func (s *Set) inputs(g *config.Generator) []string {
	named := slices.DeleteFunc(s.named(g), func(name string) bool { return !filesys.IsFile(filesys.Abs(s.Root, name)) })
	return append(expand(s.Root, g.Inputs, g.Reads), named...)
}

func (s *Set) outputs(g *config.Generator) []string { return expand(s.Root, g.Outputs, g.Writes) }

// words returns a generator's command, with {root} filled in. Other braces are the command's own.
func (s *Set) words(g *config.Generator) []string {
	return lists.Map(g.Cmd, func(word string) string { return strings.ReplaceAll(word, "{root}", s.Root) })
}

// named takes each word of a command for a file of the project, so that the script need not be listed.
func (s *Set) named(g *config.Generator) (names []string) {
	for _, word := range s.words(g) {
		if name := s.name(filesys.Abs(s.Root, word)); filepath.IsLocal(name) && !g.Writes(name) {
			names = append(names, name)
		}
	}
	return names
}

// expand lists the files below root that globs match. A folder stands for all that is in it.
func expand(root string, globs config.Globs, wanted func(name string) bool) (names []string) {
	for _, glob := range globs.Positive() {
		if filesys.IsFile(filesys.Abs(root, glob)) {
			names = append(names, glob)
			continue
		}
		if !filesys.IsGlob(glob) {
			glob += "/**"
		}
		base, rest := doublestar.SplitPattern(glob)
		// A bad pattern is refused with the configuration.
		matches, _ := doublestar.Glob(os.DirFS(filesys.Abs(root, base)), rest, doublestar.WithFilesOnly(), doublestar.WithNoHidden())
		for _, match := range matches {
			if name := path.Join(base, match); !isLitter(match) && filesys.IsFile(filesys.Abs(root, name)) {
				names = append(names, name)
			}
		}
	}
	return lists.Keep(lists.Distinct(names), wanted)
}

// isLitter knows what editors and Python leave beside a source.
func isLitter(name string) bool {
	return strings.HasSuffix(name, "~") || strings.Contains(name, "__pycache__/")
}

// unreadable stands for the content of a file that is there and cannot be read. No run has had it as an input.
func unreadable() digest.Sum { return digest.OfFields("unreadable") }

// hash leaves out the names that are no files.
func hash(root string, names []string) sums {
	all := sums{}
	for _, name := range names {
		path := filesys.Abs(root, name)
		if sum, err := digest.OfFile(path); err == nil {
			all[name] = sum
		} else if filesys.IsFile(path) {
			all[name] = unreadable()
		}
	}
	return all
}

// name gives an absolute path from the root.
func (s *Set) name(path string) string {
	name, _ := filepath.Rel(s.Root, path) // Both are absolute.
	return name
}

// status is zero for a missing file.
func status(path string) (st unix.Stat_t) {
	_ = unix.Stat(path, &st)
	return st
}
