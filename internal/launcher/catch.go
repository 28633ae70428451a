package launcher

import (
	"bytes"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// catchSource is a library that sends a compiler to the launcher, by whatever path or wrapper it was started.
//
//go:embed c/catch.c
var catchSource string

const (
	catchLibrary    = "libkdev-catch.so"
	catchVariable   = "KDEV_CATCH" // the kdev that the library runs
	preloadVariable = "LD_PRELOAD"
)

// buildCatcher returns the library, which it compiles below home the first time.
func buildCatcher(home, path string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("that needs Linux")
	}
	list := func(names []string) string { return `"` + strings.Join(names, `","`) + `"` }
	// With initfirst, it runs before the compiler's own libraries start up.
	args := []string{"-std=gnu11", "-Os", "-fPIC", "-shared", "-nostdlib", "-ffreestanding", "-fno-stack-protector", "-Wl,-z,initfirst",
		"-DPATTERNS=" + list(families.ProgramPatterns()), "-DCACHES=" + list(otherCaches)}
	library := filepath.Join(home, digest.OfFields(append(args, catchSource, runtime.GOARCH)...).String()[:16], catchLibrary)
	if filesys.IsFile(library) {
		return library, nil
	}
	// A relative folder would lead to a program of the checkout.
	path = joinList(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) || isShimFolder(dir) }))
	compiler := ""
	for _, name := range []string{"cc", "gcc", "clang"} {
		if compiler == "" {
			compiler, _ = proc.LookPath(name, "/", path)
		}
	}
	if compiler == "" {
		return "", errors.New("there is no C compiler on PATH")
	}
	if err := os.MkdirAll(filepath.Dir(library), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(filepath.Dir(library), "build")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	compile := exec.Command(compiler, append(args, "-x", "c", "-", "-o", catchLibrary)...)
	compile.Env, compile.Stdin = []string{"PATH=" + path}, strings.NewReader(catchSource)
	// The loader would complain in every process about a library that it cannot map, as from a noexec mount.
	trial := exec.Command("/bin/sh", "-c", ":")
	trial.Env = []string{preloadVariable + "=./" + catchLibrary}
	for _, cmd := range []*exec.Cmd{compile, trial} {
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil || cmd == trial && len(out) > 0 {
			line, _, _ := bytes.Cut(bytes.TrimSpace(out), []byte("\n"))
			return "", fmt.Errorf("%s cannot make a library that loads here: %s", compiler, line)
		}
	}
	return library, os.Rename(filepath.Join(dir, catchLibrary), library)
}

// catchCompilers preloads the library, which it keeps below home. scratch is a folder to remove after the run, or "".
func (r *router) catchCompilers(home string) (scratch string, err error) {
	getenv := toolchain.Command{Env: WithoutCatcher(r.Env)}.Getenv
	library, err := buildCatcher(home, getenv("PATH"))
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(library, " :") { // The loader splits its list at these.
		if scratch, err = os.MkdirTemp("/tmp", "kdev-catch-"); err != nil {
			return "", err
		}
		if err := os.Symlink(library, filepath.Join(scratch, catchLibrary)); err != nil {
			return scratch, err
		}
		library = filepath.Join(scratch, catchLibrary)
	}
	r.set(catchVariable, r.kdev)
	r.set(preloadVariable, strings.TrimPrefix(getenv(preloadVariable)+":"+library, ":"))
	return scratch, nil
}

// isCatchable reports whether glibc's loader starts a program, without which the library does nothing.
// A script is taken to run as the shell does.
func isCatchable(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		if file, err = elf.Open("/bin/sh"); err != nil {
			return false
		}
	}
	defer func() { _ = file.Close() }()
	return slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool {
		if segment.Type != elf.PT_INTERP {
			return false
		}
		loader, _ := io.ReadAll(segment.Open()) // What cannot be read is not glibc's.
		return bytes.Contains(loader, []byte("ld-linux"))
	})
}

// WithoutCatcher returns an environment in which a compiler runs as it would outside `kdev run`.
func WithoutCatcher(env []string) []string {
	preloaded := toolchain.Command{Env: env}.Getenv(preloadVariable)
	if !strings.Contains(preloaded, catchLibrary) {
		return env
	}
	libraries := slices.DeleteFunc(strings.FieldsFunc(preloaded, func(c rune) bool { return c == ' ' || c == ':' }), func(path string) bool {
		return filepath.Base(path) == catchLibrary
	})
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return toolchain.HasPrefix(entry, preloadVariable+"=", catchVariable+"=") })
	if len(libraries) > 0 {
		env = append(env, preloadVariable+"="+joinList(libraries))
	}
	return env
}
