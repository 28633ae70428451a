package launcher

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// A shim is a script, named as a compiler, that hands its arguments to the launcher. It serves only where
// no preloaded library can. A folder of shims has a path that never changes, so that a build which has noted
// a shim's path sees the same command from run to run:
//
//	kdev-shims/HASH/bin/nvcc   the shim
//	kdev-shims/HASH/real       a link to the folder of compilers
//	kdev-shims/HASH/include    and the like: links into the toolkit, which scripts look for beside bin
const shimsName = "kdev-shims"

func isShimFolder(dir string) bool {
	return filepath.Base(filepath.Dir(filepath.Dir(dir))) == shimsName
}

// unshim returns the compiler that a shim stands for, and any other program as it is.
func unshim(program string) string {
	if dir := filepath.Dir(program); isShimFolder(dir) {
		if target, err := os.Readlink(filepath.Join(filepath.Dir(dir), "real")); err == nil {
			return filepath.Join(target, filepath.Base(program))
		}
	}
	return program
}

// shims makes shims.
type shims struct {
	home string // ends in shimsName
	kdev string
}

// folder returns the folder of shims for the compilers in dir, which names lists.
func (s shims) folder(dir string, names []string) (string, error) {
	if strings.Contains(s.home, ":") {
		return "", fmt.Errorf("PATH cannot name %s, which has a colon; set KDEV_CACHE_DIR to another folder", s.home)
	}
	dir = filepath.Clean(dir)
	prefix := filepath.Join(s.home, digest.OfFields(dir).String()[:16])
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return "", err
	}
	errs := []error{link(dir, filepath.Join(prefix, "real"))}
	siblings, _ := os.ReadDir(filepath.Dir(dir)) // Without them, only a script that looks there fails.
	for _, sibling := range siblings {
		if name := sibling.Name(); name != "bin" && name != "real" {
			errs = append(errs, link(filepath.Join(filepath.Dir(dir), name), filepath.Join(prefix, name)))
		}
	}
	for _, name := range compilersIn(bin) {
		if !slices.Contains(names, name) {
			errs = append(errs, os.Remove(filepath.Join(bin, name)))
		}
	}
	for _, name := range names {
		errs = append(errs, s.write(filepath.Join(bin, name), filepath.Join(dir, name)))
	}
	return bin, errors.Join(errs...)
}

// write leaves a shim that is right alone, as builds go by their compiler's time stamp.
func (s shims) write(path, compiler string) error {
	script := fmt.Sprintf("#!/bin/sh\n[ -x %[1]s ] || exec %[2]s \"$@\"\nexec %[1]s cc %[2]s \"$@\"\n", shellWord(s.kdev), shellWord(compiler))
	if old, _ := os.ReadFile(path); string(old) == script {
		return nil
	}
	return filesys.Replace(path, strings.NewReader(script), 0o700)
}

func compilersIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // PATH may name folders that are not there.
	for _, entry := range entries {
		if IsCompiler(entry.Name()) && isRealCompiler(filepath.Join(dir, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isRealCompiler(path string) bool {
	program, _ := proc.LookPath(path, "", "")
	return filepath.IsAbs(program) && IsCompiler(program) && !isKdev(program)
}

func link(target, path string) error {
	if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// shellWord quotes a path for any POSIX shell, where it needs that.
func shellWord(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
