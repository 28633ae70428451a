package source

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// maxFlatSize stops headers that include each other many times over.
const maxFlatSize = 32 << 20

// Flattener writes headers into the text that includes them. The result no longer depends on those
// files, so it stays what it is while they are edited, and no driver's cache can miss a change.
type Flattener struct {
	Search toolchain.Search
	// Inlines reports whether a file is to be written in. Others stay included.
	Inlines func(path string) bool
	// Read returns a file's text, or false if that is not known.
	Read func(path string) ([]byte, bool)

	// Files are those that were written in.
	Files Tree
	// Unknown is the first file that Read did not know, or "".
	Unknown string

	out  []byte
	open []string
}

// Flatten returns text with its headers in it. name is how the compiler calls the text, and dir is
// its folder; both are "" for a text that a program hands to a driver.
func (f *Flattener) Flatten(text []byte, name, dir string) []byte {
	f.out = nil
	if f.Files == nil {
		f.Files = Tree{}
	}
	f.write(text, name, dir)
	return f.out
}

func (f *Flattener) mark(line int, name string) {
	if name == "" {
		f.out = fmt.Appendf(f.out, "#line %d\n", line)
	} else {
		f.out = fmt.Appendf(f.out, "#line %d %q\n", line, name)
	}
}

func (f *Flattener) write(text []byte, name, dir string) {
	includes, number := cpp.Scan(text).Includes, 0
	f.mark(1, name)
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		number++
		i := slices.IndexFunc(includes, func(include cpp.Include) bool { return include.Line == number })
		switch {
		case i >= 0 && f.include(includes[i], dir):
			f.mark(number+1, name)
		case bytes.Equal(bytes.Join(bytes.Fields(line), nil), []byte("#pragmaonce")):
			f.out = append(f.out, '\n')
		default:
			f.out = append(f.out, line...)
		}
	}
	f.out = append(f.out, '\n')
}

// include reports whether it has replaced the directive.
func (f *Flattener) include(include cpp.Include, dir string) bool {
	path := f.resolve(include, dir)
	if path == "" || include.Dead || len(f.out) > maxFlatSize {
		return false
	}
	if !f.Inlines(path) {
		f.out = fmt.Appendf(f.out, "#include \"%s\"\n", path)
		return true
	}
	text, known := f.Read(path)
	if !known {
		if f.Unknown == "" {
			f.Unknown = path
		}
		return false
	}
	f.Files[path] = text
	if slices.Contains(f.open, path) { // Its guard would skip it.
		return true
	}
	if cpp.Scan(text).Once {
		guard := "KDEV_ONCE_" + digest.OfFields(path).String()[:16]
		f.out = fmt.Appendf(f.out, "#ifndef %s\n#define %[1]s\n", guard)
		defer func() { f.out = append(f.out, "#endif\n"...) }()
	}
	f.open = append(f.open, path)
	f.write(text, path, filepath.Dir(path))
	f.open = f.open[:len(f.open)-1]
	return true
}

func (f *Flattener) resolve(include cpp.Include, dir string) string {
	if include.Form == cpp.Computed || include.Next || include.Embed {
		return ""
	}
	folders := f.Search.Angle
	if include.Form == cpp.Quoted {
		folders = slices.Concat([]toolchain.Folder{{Path: dir}}, f.Search.Quote, folders)
	}
	for _, folder := range folders {
		if path := filesys.Abs(folder.Path, include.Name); (folder.Path != "" || filepath.IsAbs(include.Name)) && filesys.IsFile(path) {
			return filesys.Real(path)
		}
	}
	return ""
}

// CodeFingerprint covers the tokens of a flat text, without its line markers.
func CodeFingerprint(flat []byte) digest.Sum {
	var code []byte
	for line := range bytes.Lines(flat) {
		if !bytes.HasPrefix(line, []byte("#line ")) {
			code = append(code, line...)
		}
	}
	return digest.OfFields(tokens(code)...)
}
