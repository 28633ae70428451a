// Package observer holds the C library that `kdev run` preloads into a program, and builds it with
// the host's C compiler. c/observer.h says what it promises, and package journal what it writes.
package observer

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

//go:embed c
var sources embed.FS

const (
	libraryName     = "libkdev-observer.so"
	preloadVariable = "LD_PRELOAD"
	runVariable     = "KDEV_OBSERVE"
	liveVariable    = "KDEV_OBSERVE_LIVE"
	captureVariable = "KDEV_OBSERVE_CAPTURE"

	// AddressSanitizer refuses to start behind a preloaded library, although this one replaces nothing of its own.
	sanitizerVariable, sanitizerOption = "ASAN_OPTIONS", "verify_asan_link_order=0"
)

// Flags build the library from the files of Unpack. With -Bsymbolic, a hook's address is the hook's own.
var Flags = []string{"-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-pthread", "-ldl"}

// Unpack writes the sources into dir, and returns the files to compile.
func Unpack(dir string) ([]string, error) {
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, err
	}
	names, err := fs.Glob(sources, "c/*.c")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names, err
}

// identity changes with the sources, and with the C library that a build would depend on.
func identity() string {
	fields := append([]string{runtime.GOARCH}, Flags...)
	entries, _ := sources.ReadDir("c") // They are embedded.
	for _, entry := range entries {
		text, _ := sources.ReadFile("c/" + entry.Name())
		fields = append(fields, string(text))
	}
	system, _ := os.ReadFile("/etc/os-release") // Hosts that share a cache may run different systems.
	return digest.OfFields(append(fields, string(system))...).String()[:16]
}

// ErrUnsupported means that there is no observer for this system.
var ErrUnsupported = errors.New("observing needs Linux")

// Build returns the library, which it compiles below home the first time. path is the user's PATH.
func Build(ctx context.Context, home, path string) (string, error) {
	library := filepath.Join(home, identity(), libraryName)
	switch {
	case runtime.GOOS != "linux":
		return "", ErrUnsupported
	case strings.ContainsAny(library, ": "):
		return "", fmt.Errorf("%s cannot name a file in %s, which has a blank or a colon; set KDEV_CACHE_DIR to another folder", preloadVariable, home)
	case filesys.IsFile(library):
		return library, nil
	}
	compiler := findCompiler(path)
	if compiler == "" {
		return "", errors.New("there is no C compiler on PATH; install one, such as gcc")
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
	return library, compile(ctx, compiler, library, path)
}

func findCompiler(path string) string {
	// A relative folder would lead to a program of the checkout.
	path = strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
	for _, name := range []string{"cc", "gcc", "clang"} {
		if program, _ := proc.LookPath(name, "/", path); program != "" {
			return program
		}
	}
	return ""
}

func compile(ctx context.Context, compiler, library, path string) error {
	dir, err := os.MkdirTemp(filepath.Dir(library), "build")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files, err := Unpack(dir)
	if err != nil {
		return err
	}
	built := filepath.Join(dir, libraryName)
	cmd := exec.CommandContext(ctx, compiler, slices.Concat(files, Flags, []string{"-o", built})...)
	cmd.Env = []string{"PATH=" + path, "TMPDIR=" + dir}
	if out, err := cmd.CombinedOutput(); err != nil {
		line, _, _ := bytes.Cut(bytes.TrimSpace(out), []byte("\n"))
		return fmt.Errorf("the C compiler %s cannot build the observer (%w): %s", compiler, err, line)
	}
	// The loader complains in every process about a library that it cannot map, as from a noexec mount.
	trial := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	trial.Env = []string{preloadVariable + "=" + built}
	if out, err := trial.CombinedOutput(); err != nil || len(out) > 0 {
		return fmt.Errorf("the observer does not load from %s (%s); set KDEV_CACHE_DIR to another folder", filepath.Dir(library), bytes.TrimSpace(out))
	}
	if err := os.Chmod(built, 0o700); err != nil {
		return err
	}
	return os.Rename(built, library)
}

// Settings say what the observer does.
type Settings struct {
	Run          string // the folder of a journal.Run
	Live         bool
	CaptureLimit int64 // the bytes that one capture may hold; 0 for no captures
}

// Environ returns env with the observer in it.
func Environ(env []string, library string, s Settings) []string {
	env = Without(env)
	env = setList(env, preloadVariable, append(list(env, preloadVariable), library))
	env = setList(env, sanitizerVariable, append([]string{sanitizerOption}, list(env, sanitizerVariable)...))
	env = append(env, runVariable+"="+s.Run)
	if s.Live {
		env = append(env, liveVariable+"=1")
	}
	if s.CaptureLimit > 0 {
		env = append(env, captureVariable+"="+strconv.FormatInt(s.CaptureLimit, 10))
	}
	return env
}

// Without undoes Environ, so that compilers see the environment that they would without the observer.
func Without(env []string) []string {
	if list(env, runVariable) == nil {
		return slices.Clone(env)
	}
	env = setList(env, preloadVariable, slices.DeleteFunc(list(env, preloadVariable), func(path string) bool { return filepath.Base(path) == libraryName }))
	env = setList(env, sanitizerVariable, slices.DeleteFunc(list(env, sanitizerVariable), func(option string) bool { return option == sanitizerOption }))
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, runVariable) })
}

// Leave takes the observer out of this process's environment.
func Leave() {
	if os.Getenv(runVariable) == "" {
		return
	}
	env := Without(os.Environ())
	os.Clearenv()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // It came from the environment.
	}
}

func list(env []string, name string) []string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found && value != "" {
			return strings.Split(value, ":")
		}
	}
	return nil
}

func setList(env []string, name string, items []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	if len(items) == 0 {
		return env
	}
	return append(env, name+"="+strings.Join(items, ":"))
}
