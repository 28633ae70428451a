package audit

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// ninjaBuild is what a JIT's build folder knows of the project's files, by real path.
type ninjaBuild struct {
	sources map[string]bool
	inputs  map[string]bool // the sources, and the headers that compiles reported
}

// readNinja reads ninja's files itself, since even `ninja -n` may rewrite them.
func readNinja(dir, root string) *ninjaBuild {
	manifest, _ := os.ReadFile(filepath.Join(dir, "build.ninja"))
	log, err := os.ReadFile(filepath.Join(dir, ".ninja_deps"))
	if err != nil { // FlashInfer may run ninja from the folder above.
		log, _ = os.ReadFile(filepath.Join(dir, "../.ninja_deps"))
	}
	realFolders := map[string]string{}
	inProject := func(paths []string) map[string]bool {
		found := map[string]bool{}
		for _, path := range paths {
			folder, name := filepath.Split(toolchain.Command{Dir: dir}.Abs(path))
			if realFolders[folder] == "" {
				realFolders[folder] = filesys.Real(folder)
			}
			if path := filepath.Join(realFolders[folder], name); filesys.Within(path, root) {
				found[filesys.Real(path)] = true
			}
		}
		return found
	}
	sources := builtFrom(string(manifest))
	return &ninjaBuild{sources: inProject(sources), inputs: inProject(append(loggedPaths(log), sources...))}
}

// builtFrom lists the inputs of a manifest's build statements.
func builtFrom(manifest string) (paths []string) {
	hide := strings.NewReplacer("$$", "$", "$\n", "", "$ ", "\x00", "$:", "\x01")
	restore := strings.NewReplacer("\x00", " ", "\x01", ":")
	for line := range strings.Lines(hide.Replace(manifest)) {
		_, inputs, _ := strings.Cut(line, ":")
		if words := strings.Fields(inputs); strings.HasPrefix(line, "build ") && len(words) > 0 {
			for _, word := range words[1:] { // The first is the rule.
				paths = append(paths, restore.Replace(word))
			}
		}
	}
	return paths
}

// loggedPaths lists the paths in a .ninja_deps. After the header, each record is a size, whose top
// bit marks a list of dependencies, or else a path, padded with zeros, and a checksum.
func loggedPaths(log []byte) (paths []string) {
	const word, dependencies = 4, 1 << 31
	log, ok := bytes.CutPrefix(log, []byte("# ninjadeps\n"))
	if !ok || len(log) < word {
		return nil
	}
	for log = log[word:]; len(log) >= word; {
		header := binary.NativeEndian.Uint32(log)
		size := int(header &^ dependencies)
		if log = log[word:]; size < word || size > len(log) {
			break
		}
		if header&dependencies == 0 {
			paths = append(paths, string(bytes.TrimRight(log[:size-word], "\x00")))
		}
		log = log[size:]
	}
	return paths
}
