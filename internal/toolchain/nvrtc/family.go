// Package nvrtc compiles CUDA with NVIDIA's run-time compiler. The library is loaded without cgo,
// in a worker process, so a crash in it costs one compile.
//
// NVRTC documents no way to list what it read. Its front end writes a raw listing when asked with
// -Xcudafe, and where that gives nothing, no result is reused.
package nvrtc

import (
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Family is NVRTC. Its commands are written "nvrtc OPTIONS SOURCE -o OUTPUT", though no such program exists.
type Family struct {
	pool *Pool // if set, it keeps workers with precompiled headers between compiles
}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "nvrtc",
		Programs:  []string{"nvrtc"},
		Unrouted:  true,
		Languages: []lang.Language{lang.CUDA},
		Install:   "install the CUDA toolkit (or conda-forge's cuda-nvrtc), and put nvcc on PATH or libnvrtc.so on LD_LIBRARY_PATH",
	}
}

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".cubin" }

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs, Args: []string{"nvrtc"}}
	if spec.Arch != "" && !spec.HasFlag("-arch", "--gpu-architecture") {
		cmd.Args = append(cmd.Args, "-arch="+spec.Arch)
	}
	cmd.Args = slices.Concat(cmd.Args, spec.Flags, toolkitFolders(findLibrary(cmd)), []string{spec.Source, "-o", spec.Output})
	return cmd
}

// Parse implements toolchain.Family.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	job := toolchain.NewJob(f, cmd)
	job.Program, job.Language = findLibrary(cmd), lang.CUDA
	search := toolchain.SearchBuilder{Command: toolchain.Command{Dir: cmd.Dir}} // NVRTC ignores CPATH.
	source := ""
	for name, value := range options(cmd.Args[1:]) {
		switch {
		case name == "-o":
			job.SetOutput(value)
		case name == "" && source != "":
			return nil, errors.New("NVRTC compiles one source, but the command names " + source + " and " + value + "; write an option's value as -option=value")
		case name == "":
			source = value
		default:
			job.Args = append(job.Args, join(name, value))
			note(job, &search, name, value)
		}
	}
	for name, value := range options(strings.Fields(job.Getenv("NVRTC_APPEND_FLAGS"))) {
		note(job, &search, name, value)
	}
	if source == "" || job.Output == "" {
		return nil, toolchain.ErrNotKernel
	}
	job.Source, job.Args, job.Search = cmd.Abs(source), append(job.Args, source), search.Search()
	return job, nil
}

// Open implements toolchain.Family.
func (f Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{unit: unitOf(job), build: build, pool: f.pool}
}

// options yields each option's name and value, and "" and the word for what is no option.
func options(args []string) iter.Seq2[string, string] {
	takesValue := []string{
		"-o", "-I", "-D", "-U", "--include-path", "--define-macro", "--undefine-macro", "-include", "--pre-include", "-arch",
		"--gpu-architecture", "-std", "--std", "-Xptxas", "--ptxas-options", "-maxrregcount", "--maxrregcount", "-dopt", "--dopt",
	}
	return func(yield func(name, value string) bool) {
		for i := 0; i < len(args); i++ {
			name, value, _ := strings.Cut(args[i], "=")
			switch arg := args[i]; {
			case !strings.HasPrefix(arg, "-"):
				name, value = "", arg
			case slices.Contains(takesValue, arg) && i+1 < len(args):
				i++
				value = args[i]
			case toolchain.HasPrefix(arg, "-I", "-D", "-U"):
				name, value = arg[:2], strings.TrimLeft(arg[2:], "= ")
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

func join(name, value string) string {
	if value == "" || name == "-I" || name == "-D" || name == "-U" {
		return name + value
	}
	return name + "=" + value
}

func note(job *toolchain.Job, search *toolchain.SearchBuilder, name, value string) {
	switch strings.TrimLeft(name, "-") {
	case "I", "include-path":
		search.Add("-I", value)
	case "D", "define-macro":
		search.Add("-D", value)
	case "U", "undefine-macro":
		search.Add("-U", value)
	case "include", "pre-include", "preinclude":
		search.Add("-include", value)
	case "arch", "gpu-architecture":
		job.Targets = []string{value}
	case "dc", "device-c", "ewp", "extensible-whole-program":
		job.Relocatable = true
	case "rdc", "relocatable-device-code":
		job.Relocatable = value != "false"
	case "pch", "use-pch", "create-pch", "no-source-include", "Xcudafe":
		job.Uncacheable = "kdev cannot see what NVRTC reads with " + name
	}
}

// toolkitFolders names the headers that come with a library, since NVRTC itself searches no folder.
func toolkitFolders(library string) (flags []string) {
	if library == "" {
		return nil
	}
	real, _ := filepath.EvalSymlinks(library)
	include := filepath.Join(filepath.Dir(filepath.Dir(real)), "include")
	for _, folder := range []string{include, filepath.Join(include, "cccl")} {
		if filesys.Exists(folder) {
			flags = append(flags, "-I"+folder)
		}
	}
	return flags
}
