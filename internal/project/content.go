package project

import (
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
)

// maxSearchedSize passes over generated tables and amalgamations.
const maxSearchedSize = 4 << 20

// textSearch is a question that Load asked of the text of some files. An edit that changes its answer reloads the project.
type textSearch struct {
	applies func(path string) bool
	matches func(text []byte) bool
	found   []string // sorted
}

func (s *textSearch) holds(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSearchedSize {
		return false
	}
	text, _, _ := filesys.Read(path) // What cannot be read matches nothing.
	return s.matches(text)
}

func (s *textSearch) disturbedBy(path string) bool {
	_, was := slices.BinarySearch(s.found, path)
	return s.applies(path) && s.holds(path) != was
}

// searchTexts returns the files of the tree that a question applies to, and whose text matches.
func (l *loader) searchTexts(applies func(path string) bool, matches func(text []byte) bool) []string {
	s := &textSearch{applies: applies, matches: matches}
	found := make([]string, len(l.tree.files))
	for i, path := range l.tree.files {
		if applies(path) {
			found[i] = path
		}
	}
	parallel.Each(len(found), func(i int) {
		if found[i] != "" && !s.holds(found[i]) {
			found[i] = ""
		}
	})
	s.found = slices.DeleteFunc(found, func(path string) bool { return path == "" })
	l.watch.searches = append(l.watch.searches, s)
	return s.found
}

// kernelsInHostSources finds the C++ sources that define a kernel, and tells the language of each.
// One that names no runtime has the language of most of the tree.
func (l *loader) kernelsInHostSources() map[string]lang.Language {
	filter := l.filter
	languages, votes := map[string]lang.Language{}, map[lang.Language]int{}
	mentioning := l.searchTexts(func(path string) bool { return lang.IsHostSource(path) && filter.reaches(path) }, lang.MentionsKernel)
	mentions := func(path string) bool {
		_, found := slices.BinarySearch(mentioning, path)
		return found
	}
	l.quoting = l.searchTexts(mentions, lang.QuotesKernel)
	for _, path := range l.searchTexts(mentions, lang.DefinesKernel) {
		text, _ := os.ReadFile(path) // It has just been read.
		languages[path] = lang.Dialect(text)
		votes[languages[path]]++
	}
	if votes[""] == 0 {
		return languages
	}
	for _, path := range l.tree.files {
		language, _ := lang.Of(path)
		votes[language]++
	}
	usual := lang.CUDA
	if votes[lang.HIP] > votes[lang.CUDA] {
		usual = lang.HIP
	}
	for path, language := range languages {
		if language == "" {
			languages[path] = usual
		}
	}
	return languages
}
