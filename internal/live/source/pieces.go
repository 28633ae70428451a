package source

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Piece is a part of the text that a program compiles: a file of the project, or text of the program's own.
type Piece struct {
	File string `json:"file,omitempty"`
	Text []byte `json:"text,omitempty"`
}

// minPiece keeps a nearly empty header from being found in every text.
const minPiece = 12

// Split finds the kernel sources and headers of a tree inside a text, as when a program reads a file and
// puts some macros before it. White space at the ends of a file is not compared.
func Split(text []byte, tree Tree) []Piece {
	paths := slices.DeleteFunc(tree.Paths(), func(path string) bool { return !lang.IsSource(path) || len(bytes.TrimSpace(tree[path])) < minPiece })
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(len(tree[b]), len(tree[a])) })
	return split(text, tree, paths)
}

func split(text []byte, tree Tree, paths []string) []Piece {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	for i, path := range paths {
		if before, after, found := bytes.Cut(text, bytes.TrimSpace(tree[path])); found {
			return slices.Concat(split(before, tree, paths[i+1:]), []Piece{{File: path}}, split(after, tree, paths[i:]))
		}
	}
	return []Piece{{Text: text}}
}

// Join puts pieces together, with file giving the text of each file.
func Join(pieces []Piece, file func(path string) []byte) (text []byte) {
	for _, p := range pieces {
		if p.File == "" {
			text = append(text, p.Text...)
			continue
		}
		if len(text) > 0 && text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
		text = append(append(text, file(p.File)...), '\n')
	}
	return text
}

// maxCopyNames bounds the names by which headers are looked for, as each costs a search of the project.
const maxCopyNames = 64

// AlteredCopy finds a header, other than the files that were read, most of whose declarations a text has too, but one
// of them in other words. It also names that one. Both results are "" if there is none.
func (x *Index) AlteredCopy(text []byte, read Tree) (header, name string) {
	declared, headers := map[string][]declaration{}, Tree{}
	for _, d := range outline(text) {
		for _, name := range d.names {
			declared[name] = append(declared[name], d)
		}
	}
	if len(declared) == 0 {
		return "", ""
	}
	files, names := x.Now(), slices.Sorted(maps.Keys(declared))
	for _, name := range lists.First(names, maxCopyNames) {
		for _, path := range x.Mentioning(name) {
			if lang.IsSource(path) && read[path] == nil {
				headers[path] = files[path]
			}
		}
	}
	for _, path := range headers.Paths() {
		all, shared, altered := outline(headers[path]), 0, ""
		for _, d := range all {
			if len(d.names) == 0 || declared[d.names[0]] == nil {
				continue
			}
			shared++
			if !slices.ContainsFunc(declared[d.names[0]], func(other declaration) bool { return slices.Equal(other.words, d.words) }) {
				altered = d.names[0]
			}
		}
		if altered != "" && 2*shared > len(all) && !slices.ContainsFunc(all, func(d declaration) bool { return d.role == entry }) {
			return path, altered
		}
	}
	return "", ""
}
