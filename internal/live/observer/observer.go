// Package observer holds the C library that `kdev run` preloads into a program, and builds it with
// the host's C compiler. c/observer.h says what it promises, and package journal what it writes.
package observer

import (
	"context"
	"embed"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/preload"
)

//go:embed c
var sources embed.FS

const (
	libraryName     = "libkdev-observer.so"
	runVariable     = "KDEV_OBSERVE"
	liveVariable    = "KDEV_OBSERVE_LIVE"
	captureVariable = "KDEV_OBSERVE_CAPTURE"

	// AddressSanitizer refuses to start behind a preloaded library, although this one replaces nothing of its own.
	sanitizerVariable, sanitizerOption = "ASAN_OPTIONS", "verify_asan_link_order=0"
)

// Library is the observer. With -Bsymbolic, a hook's address is the hook's own.
var Library = preload.Library{
	Name: libraryName, Sources: sources,
	Flags: []string{"-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-Wl,-Bsymbolic", "-pthread", "-ldl"},
}

// Build returns the library, which it compiles below home the first time. path is the user's PATH.
func Build(ctx context.Context, home, path string) (string, error) {
	return Library.Entry(ctx, home, path)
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
	env = setList(env, preload.Variable, append(list(env, preload.Variable), library))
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
	env = setList(env, preload.Variable, slices.DeleteFunc(list(env, preload.Variable), func(path string) bool { return filepath.Base(path) == libraryName }))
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
	env = lists.Without(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	if len(items) == 0 {
		return env
	}
	return append(env, name+"="+strings.Join(items, ":"))
}
