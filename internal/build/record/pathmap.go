package record

import (
	"iter"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// PathMap holds the folders that may move without changing a result. Paths below them are stored
// relative to them, so that two checkouts, or two temporary folders of a JIT, share records.
type PathMap struct {
	Root string
	Temp string // the folder of a source that is rendered anew for each compile; "" for most
}

// The marks start with a control character, which no real path or flag does.
const (
	rootMark = "\x1aroot"
	tempMark = "\x1atemp"
)

type place struct{ path, mark string }

// all lists the places, innermost first.
func (p PathMap) all() iter.Seq[place] {
	places := [...]place{{p.Root, rootMark}, {p.Temp, tempMark}}
	if len(p.Temp) > len(p.Root) {
		places[0], places[1] = places[1], places[0]
	}
	return func(yield func(place) bool) {
		for _, place := range places {
			if place.path != "" && (len(place.path) > 1 || place.mark == tempMark) && !yield(place) {
				return
			}
		}
	}
}

// Folders lists the places that are set.
func (p PathMap) Folders() []string {
	var folders []string
	for place := range p.all() {
		folders = append(folders, place.path)
	}
	return folders
}

// Normalize replaces the places in a path, a flag or a log by marks.
func (p PathMap) Normalize(text string) string {
	for place := range p.all() {
		if strings.Contains(text, place.path) {
			text = replacePath(text, place)
		}
	}
	return text
}

// replacePath replaces whole paths only: neither /old/work/a nor /work/ab holds /work/a.
func replacePath(text string, place place) string {
	const delimiters = " \t\r\n\"',:;="
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, place.path)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		word := before[strings.LastIndexAny(before, delimiters)+1:]
		if !strings.ContainsAny(word, "/.\x1a") && (after == "" || strings.ContainsAny(after[:1], "/"+delimiters)) {
			out.WriteString(place.mark)
		} else {
			out.WriteString(place.path)
		}
		text = after
	}
}

// Expand undoes Normalize.
func (p PathMap) Expand(text string) string {
	if !strings.Contains(text, rootMark[:1]) {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, rootMark, p.Root), tempMark, p.Temp)
}

// Contains reports whether path is in one of the places.
func (p PathMap) Contains(path string) bool {
	for place := range p.all() {
		if filesys.Within(path, place.path) {
			return true
		}
	}
	return false
}

// normalizePath is Normalize for one absolute path.
func (p PathMap) normalizePath(path string) string {
	for place := range p.all() {
		if filesys.Within(path, place.path) {
			return place.mark + path[len(place.path):]
		}
	}
	return path
}
