package audit

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/history"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// ninjaInputs returns the real paths below root that the ninja build in dir depends on.
// It reads ninja's files itself, since even `ninja -n` may rewrite them.
func ninjaInputs(dir, root string) map[string]bool {
	manifest, _ := os.ReadFile(filepath.Join(dir, "build.ninja"))
	log, err := os.ReadFile(filepath.Join(dir, ".ninja_deps"))
	if err != nil { // FlashInfer has run ninja from the folder above.
		dir = filepath.Dir(dir)
		log, _ = os.ReadFile(filepath.Join(dir, ".ninja_deps"))
	}
	inputs, realDirs := map[string]bool{}, map[string]string{}
	for _, path := range append(builtFrom(string(manifest)), loggedPaths(log)...) {
		folder, name := filepath.Split(toolchain.Command{Dir: dir}.Abs(path))
		if realDirs[folder] == "" {
			realDirs[folder] = history.Real(folder)
		}
		if path := filepath.Join(realDirs[folder], name); within(root, path) {
			inputs[history.Real(path)] = true
		}
	}
	return inputs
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
