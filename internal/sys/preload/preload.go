// Package preload builds the small C libraries that kdev preloads into other programs, with the host's C compiler.
package preload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// Variable lists the libraries that the loader preloads. It is split at blanks and colons.
const Variable = "LD_PRELOAD"

// ErrUnsupported means that this system has no such libraries.
var ErrUnsupported = errors.New("that needs Linux")

// Library is the recipe of one.
type Library struct {
	Name    string
	Sources fs.FS // in a folder "c"
	Flags   []string
}

// Build returns the library's file, which it compiles below home the first time. path is the user's PATH.
func (l Library) Build(ctx context.Context, home, path string) (string, error) {
	library := filepath.Join(home, l.identity(), l.Name)
	if runtime.GOOS != "linux" {
		return "", ErrUnsupported
	} else if filesys.IsFile(library) {
		return library, nil
	}
	if err := os.MkdirAll(filepath.Dir(library), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(library + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if filesys.IsFile(library) {
		return library, nil
	}
	// A relative folder would lead to a program of the checkout.
	path = strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
	for _, name := range []string{"cc", "gcc", "clang"} {
		if compiler, _ := proc.LookPath(name, "/", path); compiler != "" {
			return library, l.compile(ctx, compiler, library, path)
		}
	}
	return "", errors.New("there is no C compiler on PATH; install one, such as gcc")
}

// identity changes with the sources, and with the C library that a build would depend on.
func (l Library) identity() string {
	fields := append([]string{runtime.GOARCH}, l.Flags...)
	names, _ := fs.Glob(l.Sources, "c/*") // They are embedded.
	for _, name := range names {
		text, _ := fs.ReadFile(l.Sources, name)
		fields = append(fields, string(text))
	}
	system, _ := os.ReadFile("/etc/os-release") // Hosts that share a cache may run different systems.
	return digest.OfFields(append(fields, string(system))...).String()[:16]
}

// Unpack writes the sources into dir, and returns the files to compile.
func (l Library) Unpack(dir string) ([]string, error) {
	if err := os.CopyFS(dir, l.Sources); err != nil {
		return nil, err
	}
	names, err := fs.Glob(l.Sources, "c/*.c")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names, err
}

func (l Library) compile(ctx context.Context, compiler, library, path string) error {
	dir, err := os.MkdirTemp(filepath.Dir(library), "build")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files, err := l.Unpack(dir)
	if err != nil {
		return err
	}
	built := filepath.Join(dir, l.Name)
	cmd := exec.CommandContext(ctx, compiler, slices.Concat(files, l.Flags, []string{"-o", built})...)
	cmd.Env = []string{"PATH=" + path, "TMPDIR=" + dir}
	if out, err := cmd.CombinedOutput(); err != nil {
		line, _, _ := bytes.Cut(bytes.TrimSpace(out), []byte("\n"))
		return fmt.Errorf("the C compiler %s cannot build %s (%w): %s", compiler, l.Name, err, line)
	}
	// The loader complains in every process about a library that it cannot map, as from a noexec mount.
	trial := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	trial.Dir, trial.Env = dir, []string{Variable + "=./" + l.Name}
	if out, err := trial.CombinedOutput(); err != nil || len(out) > 0 {
		return fmt.Errorf("%s does not load from %s (%s); set KDEV_CACHE_DIR to another folder", l.Name, filepath.Dir(library), bytes.TrimSpace(out))
	}
	if err := os.Chmod(built, 0o700); err != nil {
		return err
	}
	return os.Rename(built, library)
}
