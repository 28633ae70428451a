// Package clang drives Clang and hipcc, which is a wrapper around it. It runs the steps that
// -### lists, and learns what each pass reads by running that pass with -E first.
//
// Unlike nvcc's, a pass then compiles the source itself and not the preprocessed text, so that its messages quote the user's
// lines. It does so with a precompiled header where that is known to change nothing: see precompile.go.
package clang

import (
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Family is Clang itself.
type Family struct{}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	var programs []string
	for _, name := range []string{"clang", "clang++", "amdclang", "amdclang++", "*-clang", "*-clang++"} {
		programs = append(programs, name, name+"-#", name+"#")
	}
	return toolchain.Info{
		Name:      "clang",
		Programs:  programs,
		Languages: []lang.Language{lang.HIP, lang.CUDA, lang.OpenCL},
		Install:   "install Clang and put it on PATH",
	}
}

// Extension implements toolchain.Family.
func (Family) Extension(language lang.Language) string {
	switch language {
	case lang.CUDA:
		return ".cubin"
	case lang.OpenCL:
		return ".bc"
	default:
		return ".hsaco"
	}
}

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs}
	given := scan(cmd, spec.Flags)
	if spec.Language == lang.OpenCL {
		cmd.Args = []string{installed(cmd, "clang"), "-x", "cl", "-c"}
		if given.triple == "" {
			cmd.Args = append(cmd.Args, "--target="+portableTriple, "-emit-llvm")
		}
		cmd.Args = append(cmd.Args, spec.Standard("-cl-std", "", "CL2.0")...)
	} else {
		language := cmp.Or(spec.Language, lang.HIP)
		cmd.Args = []string{installed(cmd, "clang++"), "-x", string(language), "--cuda-device-only", "-c", "-O3"}
		if len(given.job.Targets) == 0 && spec.Arch != "" {
			cmd.Args = append(cmd.Args, "--offload-arch="+spec.Target())
		}
		cmd.Args = append(cmd.Args, spec.Standard("-std", "", "c++20")...)
		if language == lang.CUDA && !spec.HasFlag("--cuda-path") {
			cmd.Args = append(cmd.Args, toolkitFlags(cmd)...)
		}
	}
	cmd.Args = append(cmd.Args, spec.LastArgs()...)
	return cmd
}

// portableTriple is the target of OpenCL C that is meant for no device in particular.
const portableTriple = "spir64"

// The versions that installed looks for. Clang 13 was the first to declare OpenCL's functions by itself.
const newestVersion, oldestVersion = 30, 13

// installed returns name if that is on PATH, or else the newest of name-19 and the like.
func installed(cmd toolchain.Command, name string) string {
	if cmd.Find(name) != "" {
		return name
	}
	for version := newestVersion; version >= oldestVersion; version-- {
		if versioned := name + "-" + strconv.Itoa(version); cmd.Find(versioned) != "" {
			return versioned
		}
	}
	return name
}

// toolkitFlags points Clang at a CUDA toolkit that it would not find: the one that the
// environment names, or one of conda's, which keeps its headers under targets.
func toolkitFlags(cmd toolchain.Command) []string {
	home := cmp.Or(cmd.Getenv("CUDA_HOME"), cmd.Getenv("CUDA_PATH"), cmd.Toolkit("nvcc"))
	if home == "" {
		return nil
	}
	targets, _ := filepath.Glob(filepath.Join(home, "targets", "*"))
	for _, folder := range append([]string{home}, targets...) {
		if filesys.Exists(filepath.Join(folder, "include", "cuda.h")) && filesys.Exists(filepath.Join(folder, "nvvm")) {
			return []string{"--cuda-path=" + folder}
		}
	}
	return nil
}

// Parse implements toolchain.Family.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) { return parse(f, cmd, false) }

// Open implements toolchain.Family.
func (Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, build: build}
}
