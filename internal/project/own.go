package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/toolchain/ordinary"
)

// userPrograms knows the programs on the user's PATH. Running one needs no consent, as the checkout did not bring it.
// It is for one goroutine.
type userPrograms struct {
	root    string
	folders []string // the absolute ones of PATH. A relative one leads into the checkout
	real    realFolders
	known   map[string]bool // the answers so far, by path
}

func newUserPrograms(root string, env []string) *userPrograms {
	folders := lists.Keep(filepath.SplitList(toolchain.Command{Env: env}.Getenv("PATH")), filepath.IsAbs)
	return &userPrograms{root: root, folders: folders, real: realFolders{}, known: map[string]bool{}}
}

// same reports whether path is the user's own file or folder. A link in the tree is not, wherever it leads today.
func (u *userPrograms) same(path, own string) bool {
	if path == filepath.Clean(own) {
		return true
	}
	return !filesys.Within(path, u.root) && !strings.Contains(path, "/../") && !strings.HasPrefix(path, "/proc/") &&
		(u.real.file(path) == u.real.file(own) || u.real.file(path) == filesys.Real(own))
}

// has reports whether an absolute path is a program in a folder of the user's PATH.
func (u *userPrograms) has(path string) bool {
	own, known := u.known[path]
	if !known {
		own = slices.ContainsFunc(u.folders, func(dir string) bool {
			return filesys.IsFile(filepath.Join(dir, filepath.Base(path))) && u.same(path, filepath.Join(dir, filepath.Base(path)))
		})
		u.known[path] = own
	}
	return own
}

// hasToolkit reports whether a value names a host compiler on the user's PATH, a folder of that PATH, or the one above it.
func (u *userPrograms) hasToolkit(cmd toolchain.Command, value string) bool {
	path := cmd.Abs(value)
	if ordinary.IsHostCompiler(filepath.Base(value)) && !filesys.IsFolder(path) {
		return ordinary.IsPlainValue(cmd, value) || u.has(path)
	}
	return filepath.IsAbs(value) && slices.ContainsFunc(u.folders, func(dir string) bool {
		return u.same(path, dir) || u.same(filepath.Join(path, "bin"), dir)
	})
}

// unusualVariables returns what a command adds to the user's environment, if it could lead to a program.
func (l *loader) unusualVariables(cmd toolchain.Command) []string {
	return lists.Without(cmd.Env[min(len(l.Env), len(cmd.Env)):], func(setting string) bool {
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
			if isProgram(filepath.Join(folder, name)) && (isCompiler || ordinary.IsHostCompiler(name) || slices.ContainsFunc(l.user.folders, shadows)) {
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
