package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/toolchain/ordinary"
)

// ownFolders returns the absolute folders of the user's PATH. A relative one leads into the checkout.
func (l *loader) ownFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(l.getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// sameOwn reports whether path is the user's own file or folder. A link in the tree is not, wherever it leads today.
func (l *loader) sameOwn(path, own string) bool {
	if path == filepath.Clean(own) {
		return true
	}
	return !filesys.Within(path, l.Root) && !strings.Contains(path, "/../") && !strings.HasPrefix(path, "/proc/") &&
		(l.realFile(path) == l.realFile(own) || l.realFile(path) == filesys.Real(own))
}

// isOwnProgram reports whether an absolute path is a program in a folder of the user's PATH.
func (l *loader) isOwnProgram(path string) bool {
	own, known := l.ownPrograms[path]
	if !known {
		own = slices.ContainsFunc(l.ownFolders(), func(dir string) bool {
			return filesys.IsFile(filepath.Join(dir, filepath.Base(path))) && l.sameOwn(path, filepath.Join(dir, filepath.Base(path)))
		})
		l.ownPrograms[path] = own
	}
	return own
}

// isOwnToolkit reports whether a value names a host compiler on the user's PATH, a folder of that PATH, or the one above it.
func (l *loader) isOwnToolkit(cmd toolchain.Command, value string) bool {
	path := cmd.Abs(value)
	if ordinary.IsHostCompiler(filepath.Base(value)) && !filesys.IsFolder(path) {
		return ordinary.IsPlainValue(cmd, value) || l.isOwnProgram(path)
	}
	return filepath.IsAbs(value) && slices.ContainsFunc(l.ownFolders(), func(dir string) bool {
		return l.sameOwn(path, dir) || l.sameOwn(filepath.Join(path, "bin"), dir)
	})
}

// unusualVariables returns what a command adds to the user's environment, if it could lead to a program.
func (l *loader) unusualVariables(cmd toolchain.Command) []string {
	return slices.DeleteFunc(slices.Clone(cmd.Env[min(len(l.Env), len(cmd.Env)):]), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return value == l.getenv(name) || ordinary.IsVariable(setting)
	})
}

// shadowingPrograms returns the programs that a relative folder of PATH, such as ".", puts within a
// compiler's reach when it runs in dir: compilers, and those with the name of one of the user's own.
func (l *loader) shadowingPrograms(dir string) []string {
	found, known := l.shadows[dir]
	if known {
		return found
	}
	for _, folder := range filepath.SplitList(l.getenv("PATH")) {
		if filepath.IsAbs(folder) {
			continue
		}
		folder = filepath.Join(dir, folder)
		l.watch.folder(folder)
		l.watch.searched[folder] = true
		entries, _ := os.ReadDir(folder) // It need not exist.
		for _, entry := range entries {
			name := entry.Name()
			_, isCompiler := families.Of(name)
			shadows := func(own string) bool { return filesys.IsFile(filepath.Join(own, name)) }
			if isProgram(filepath.Join(folder, name)) && (isCompiler || ordinary.IsHostCompiler(name) || slices.ContainsFunc(l.ownFolders(), shadows)) {
				found = append(found, l.relative(filepath.Join(folder, name)))
			}
		}
	}
	l.shadows[dir] = found
	return found
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
