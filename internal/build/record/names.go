package record

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// nameIndex is the kind of a file, and then the names in it, each followed by a line break.
type nameIndex string

const (
	scriptIndex = "script\n"
	binaryIndex = "binary\n"
)

// holds reports whether the file could ask for a variable.
func (index nameIndex) holds(name string) bool {
	has := func(text string) bool { return strings.Contains(string(index), text) }
	switch {
	case isIdentity(name):
		return has("\n$" + name + "\n")
	case strings.HasPrefix(string(index), binaryIndex) && IsCredential(name):
		return false
	case strings.HasPrefix(string(index), binaryIndex) && strings.Contains(name, "_"):
		// A linker stores a string as the end of a longer one where it can. A single word would match those by chance.
		return has(name + "\n")
	case strings.HasPrefix(string(index), scriptIndex):
		for i := 2; i < len(name); i++ { // As in ${!MY_@}.
			if name[i] == '_' && has("\n"+name[:i+1]+"\n") {
				return true
			}
		}
	}
	return has("\n" + name + "\n")
}

// indexOf fails if the file no longer has the content that the fact states.
func (d *Disk) indexOf(f Fact) (nameIndex, error) {
	key := digest.OfFields("names 1", f.Sum.String())
	before := stat(f.Path, true)
	if before.Size > largeFile {
		if index, stored := d.memory.Load(key); stored {
			return nameIndex(index), nil
		}
	}
	kind, names, err := readNames(f.Path)
	if err != nil {
		return "", err
	}
	if now, err := d.read(f.Path, before, need{}); err != nil || now.sum != f.Sum || stat(f.Path, true) != before {
		return "", os.ErrNotExist
	}
	index := kind + strings.Join(names, "\n") + "\n"
	if before.Size > largeFile {
		d.memory.Store(key, []byte(index))
	}
	return nameIndex(index), nil
}

// readNames takes the strings from a program's data, and the words from a text. Other files ask for no variable.
func readNames(path string) (kind string, names []string, err error) {
	program, err := elf.Open(path)
	if err != nil {
		if stat(path, true).Size > MaxSourceSize {
			return scriptIndex, nil, nil
		}
		text, err := os.ReadFile(path)
		if bytes.IndexByte(text, 0) >= 0 {
			return binaryIndex, cpp.CapitalStrings(text), err
		}
		return scriptIndex, namesInText(path, text), err
	}
	defer func() { _ = program.Close() }()
	for _, section := range program.Sections {
		if section.Type == elf.SHT_PROGBITS && section.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC && !strings.HasPrefix(section.Name, ".eh_frame") {
			data, err := section.Data()
			if err != nil {
				return "", nil, err
			}
			names = append(names, cpp.CapitalStrings(data)...)
		}
	}
	return binaryIndex, names, nil
}

// namesInText lists the words of a text by which it could ask for a variable.
func namesInText(path string, text []byte) []string {
	names := cpp.Words(text)
	isPerlModule := strings.HasSuffix(path, ".pm") // hipcc loads dozens
	if bytes.HasPrefix(text, []byte("#!")) && bytes.Contains(text, []byte("~/")) {
		names = append(names, "$HOME")
	} else if isPerlModule { // There, a $ starts a variable of Perl's own.
		names = slices.DeleteFunc(names, func(name string) bool { return name[0] == '$' })
	}
	// A single letter stands in most texts by chance, as in "Copyright (C)" or the extension ".C".
	code := withoutProse(text, isPerlModule || lang.IsSource(path))
	return slices.DeleteFunc(names, func(name string) bool {
		return len(name) == 1 && !cpp.HasWord(bytes.ReplaceAll(code, []byte("."+name), []byte(".")), name)
	})
}

// withoutProse leaves out a script's # comments, and all of a library, such as a header. It keeps
// whatever has a sign of reading the environment, since a # may also stand in a string.
func withoutProse(text []byte, isLibrary bool) (code []byte) {
	for line := range bytes.Lines(text) {
		before, comment, _ := bytes.Cut(line, []byte("# "))
		lower := bytes.ToLower(line)
		readsEnv := bytes.Count(lower, []byte("env")) > bytes.Count(lower, []byte(" environment ")) // Only prose has the whole word.
		switch {
		case readsEnv: // Without its dots, process.env.N names N.
			code = append(code, bytes.ReplaceAll(line, []byte("."), []byte(" "))...)
		case isLibrary:
		case bytes.Contains(comment, []byte("$")):
			code = append(code, line...)
		default:
			code = append(append(code, before...), '\n')
		}
	}
	return code
}
