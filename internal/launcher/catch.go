package launcher

import (
	"bytes"
	"context"
	"debug/elf"
	"embed"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/preload"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// catchSource is a library that sends a compiler to the launcher, by whatever path or wrapper it was started.
//
//go:embed c/catch.c
var catchSource embed.FS

const (
	catchLibrary  = "libkdev-catch.so"
	catchVariable = "KDEV_CATCH" // the kdev that the library runs
)

// buildCatcher returns the library, which it compiles below home the first time.
func buildCatcher(home, path string) (string, error) {
	list := func(names []string) string { return `"` + strings.Join(names, `","`) + `"` }
	// With initfirst, it runs before the compiler's own libraries start up.
	args := []string{"-std=gnu11", "-Os", "-fPIC", "-shared", "-nostdlib", "-ffreestanding", "-fno-stack-protector", "-Wl,-z,initfirst",
		"-DPATTERNS=" + list(families.ProgramPatterns()), "-DCACHES=" + list(otherCaches)}
	path = joinList(slices.DeleteFunc(filepath.SplitList(path), isShimFolder))
	return preload.Library{Name: catchLibrary, Sources: catchSource, Flags: args}.Entry(context.Background(), home, path)
}

// catchCompilers preloads the library, which it keeps below home.
func (r *router) catchCompilers(home string) error {
	getenv := toolchain.Command{Env: WithoutCatcher(r.Env)}.Getenv
	library, err := buildCatcher(home, getenv("PATH"))
	if err != nil {
		return err
	}
	r.set(catchVariable, r.kdev)
	r.set(preload.Variable, strings.TrimPrefix(getenv(preload.Variable)+":"+library, ":"))
	return nil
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
	preloaded := toolchain.Command{Env: env}.Getenv(preload.Variable)
	if !strings.Contains(preloaded, catchLibrary) {
		return env
	}
	libraries := slices.DeleteFunc(strings.FieldsFunc(preloaded, func(c rune) bool { return c == ' ' || c == ':' }), func(path string) bool {
		return filepath.Base(path) == catchLibrary
	})
	env = lists.Without(env, func(entry string) bool { return toolchain.HasPrefix(entry, preload.Variable+"=", catchVariable+"=") })
	if len(libraries) > 0 {
		env = append(env, preload.Variable+"="+joinList(libraries))
	}
	return env
}
