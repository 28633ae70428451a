// Package triton compiles @triton.jit functions, in workers of the user's own interpreter.
//
// Two invariants hold it up:
//
//   - Each request runs in a new fork of a worker that has imported only Triton, so no module of the user's is ever old.
//   - A result is keyed by what Triton's front end made of the sources, and never by Triton's own key, which misses
//     module attributes, dtypes and defaults.
//
// A command of this family runs the user's Python, so no table of compilers lists it: only a recorded run or a
// trusted entry of kdev.toml makes one.
package triton

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// DefaultPython is the interpreter of a kernel whose entry names none.
const DefaultPython = "python3"

const pythonPackage = "kdev_triton"

// Family is Triton, run as `python -m kdev_triton`.
type Family struct{}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{
		Name: "triton", Languages: []lang.Language{lang.Triton},
		Install: "install Triton 3.6 with pip or conda, and name its interpreter with python under [[kernel]] in kdev.toml",
	}
}

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".bin" }

// Default implements toolchain.Family. The flags name the function and its arguments.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	args := slices.Concat([]string{DefaultPython, "-m", pythonPackage, spec.Source, "--arch=" + spec.Arch}, spec.Flags, []string{"-o", spec.Output})
	return toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs, Args: args}
}

// Specialisation is one function with one set of arguments, for one target.
type Specialisation struct {
	Source   string   `json:"source"`
	Function string   `json:"function"`
	Arch     string   `json:"arch"`
	Args     []string `json:"args"` // NAME=VALUE: a type, a constexpr or an option
	// Module and Paths are the module's name and the search path in a program. Without them, the source's folders decide.
	Module string   `json:"module"`
	Paths  []string `json:"paths"`
}

// Job returns the job that compiles s with an interpreter. cmd gives the rest of the command.
func (s Specialisation) Job(python string, cmd toolchain.Command) (*toolchain.Job, error) {
	flags := append([]string{"--function=" + s.Function}, s.Args...)
	if s.Module != "" {
		flags = append(flags, "--module="+s.Module)
	}
	for _, path := range s.Paths {
		flags = append(flags, "--path="+path)
	}
	output := filepath.Join(os.TempDir(), filesys.Stem(s.Source)+Family{}.Extension(lang.Triton))
	cmd = Family{}.Default(cmd.Dir, cmd.Env, toolchain.Spec{Source: s.Source, Arch: s.Arch, Flags: flags, Output: output, Programs: cmd.Programs})
	cmd.Args[0] = python
	return Family{}.Parse(cmd)
}

// Of returns what a job of this family compiles.
func Of(job *toolchain.Job) Specialisation {
	s := Specialisation{Source: job.Source, Args: []string{}, Paths: []string{}}
	for _, arg := range job.Args[1:] {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "--function":
			s.Function = value
		case "--arch":
			s.Arch = value
		case "--module":
			s.Module = value
		case "--path":
			s.Paths = append(s.Paths, job.Command.Abs(value))
		default:
			s.Args = append(s.Args, arg)
		}
	}
	return s
}

// Parse implements toolchain.Family, for the commands that Default writes.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	args := cmd.Args
	if len(args) < 6 || args[2] != pythonPackage || args[len(args)-2] != "-o" {
		return nil, toolchain.ErrNotKernel
	}
	job := toolchain.NewJob(f, cmd)
	job.Language, job.Args, job.OutputArg = lang.Triton, args[3:len(args)-2], args[len(args)-1]
	job.Source, job.Output = cmd.Abs(args[3]), cmd.Abs(job.OutputArg)
	s := Of(job)
	if s.Function == "" || slices.ContainsFunc(s.Args, func(arg string) bool { return !strings.Contains(arg, "=") }) {
		return nil, errors.New("it needs a function, and arguments of the form NAME=VALUE")
	}
	if s.Arch != "" {
		job.Targets = []string{s.Arch}
	}
	if s.Module == "" {
		s.Paths = []string{filepath.Clean(strings.TrimSuffix(job.Source, ModulePath(job.Source))), cmd.Dir}
		for _, path := range filepath.SplitList(cmd.Getenv("PYTHONPATH")) {
			s.Paths = append(s.Paths, cmd.Abs(path))
		}
	}
	for _, path := range slices.Compact(s.Paths) {
		job.Search.Angle = append(job.Search.Angle, toolchain.Folder{Path: path, Flag: "sys.path"})
	}
	job.KeyOn("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")
	for _, entry := range cmd.Env {
		name, _, _ := strings.Cut(entry, "=")
		if toolchain.HasPrefix(name, "TRITON_", "MLIR_", "LLVM_", "NVPTX_", "AMDGCN_", "PTXAS_", "DISABLE_") && !slices.Contains(ignored, name) {
			job.KeyOn(name)
		}
	}
	return job, nil
}

// ignored are the variables that a worker does not get: they lead to Triton's cache or to kdev's recorder, or stand in for the compiler.
var ignored = []string{"TRITON_CACHE_DIR", "TRITON_HOME", "TRITON_KERNEL_OVERRIDE", "TRITON_OVERRIDE_DIR", "TRITON_INTERPRET", runsVariable}
