package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/environ"
)

// Command is a program to run, exactly as a build would run it.
type Command struct {
	Dir      string   // absolute
	Args     []string // Args[0] is the compiler
	Env      []string // complete, as from os.Environ
	Programs Programs
}

// Getenv returns the value of a variable in the command's environment.
func (c Command) Getenv(name string) string { return environ.Get(c.Env, name) }

// Abs resolves path as the command would. It keeps "..", which may lead out of a linked folder.
func (c Command) Abs(path string) string {
	if filepath.IsAbs(path) {
		return Tidy(path)
	}
	return Tidy(c.Dir + "/" + path)
}

// Tidy is filepath.Clean for an absolute path, except that it keeps "..".
func Tidy(path string) string {
	if !strings.Contains(path, "/..") {
		return filepath.Clean(path)
	}
	parts := slices.DeleteFunc(strings.Split(path, "/"), func(p string) bool { return p == "" || p == "." })
	return "/" + strings.Join(parts, "/")
}

// Find returns the absolute path of the program that the command would run by a name, or "".
func (c Command) Find(name string) string { return c.Programs.Find(c, name) }

// Installed returns how a default command should spell a program: its name if that is on PATH, or else its path in the bin
// folder of the first of homes that has it. It is "" if there is none. A home that is not absolute is passed over.
func (c Command) Installed(name string, homes ...string) string {
	if c.Find(name) != "" {
		return name
	}
	for _, home := range homes {
		if path := filepath.Join(home, "bin", name); filepath.IsAbs(path) && c.Find(path) != "" {
			return path
		}
	}
	return ""
}

// Toolkit returns the folder that really holds bin/NAME for a program on PATH, or "".
func (c Command) Toolkit(name string) string {
	real, err := filepath.EvalSymlinks(c.Find(name))
	if err != nil || !filepath.IsAbs(real) {
		return ""
	}
	return filepath.Dir(filepath.Dir(real))
}

// CUDAHomes lists where to look for a CUDA toolkit that is not on PATH, in order. Some may be "".
func (c Command) CUDAHomes() []string {
	return []string{c.Getenv("CUDA_HOME"), c.Getenv("CUDA_PATH"), "/usr/local/cuda"}
}
