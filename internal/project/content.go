package project

import (
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
)

// maxSearchedSize passes over generated tables and amalgamations.
const maxSearchedSize = 4 << 20

// Load asks questions of the text of files. Each leaves a test in watchSet.edits, so that an edit
// reloads the project only if it changes the answer.

// searchedText is empty for what cannot be read, is no regular file, or is too large to search.
func searchedText(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSearchedSize {
		return nil
	}
	text, _, _ := filesys.Read(path)
	return text
}

// textHas asks a question of one file.
func (l *loader) textHas(path string, matches func(text []byte) bool) bool {
	was := matches(searchedText(path))
	l.watch.onEdit(func(edited string) bool { return edited == path && matches(searchedText(path)) != was })
	return was
}

// searchTexts returns the sorted files of the tree that a question applies to, and whose text matches.
func (l *loader) searchTexts(applies func(path string) bool, matches func(text []byte) bool) []string {
	found := lists.Keep(l.tree.Files, applies)
	parallel.Each(len(found), func(i int) {
		if !matches(searchedText(found[i])) {
			found[i] = ""
		}
	})
	found = slices.DeleteFunc(found, func(path string) bool { return path == "" })
	l.watch.onEdit(func(path string) bool {
		_, was := slices.BinarySearch(found, path)
		return applies(path) && matches(searchedText(path)) != was
	})
	return found
}
