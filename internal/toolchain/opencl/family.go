// Package opencl compiles OpenCL C with Clang, which gives the functions, and then has the local
// driver build it as a program would at run time, which gives the errors that only linking finds.
package opencl

import (
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Family is Clang followed by the driver. It serves kdev's own commands only: a build's command
// must give what its compiler gives, so that stays with package clang.
type Family struct {
	toolchain.Backend // Clang
}

// Info implements toolchain.Family.
func (f Family) Info() toolchain.Info {
	info := f.Backend.Info()
	info.Name, info.Languages = "opencl", []lang.Language{lang.OpenCL}
	info.Programs = nil
	return info
}

// Extension implements toolchain.Family.
func (f Family) Extension(lang.Language) string { return f.Backend.Extension(lang.OpenCL) }

// Default implements toolchain.Family.
func (f Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	spec.Language = lang.OpenCL
	return f.Backend.Default(dir, env, spec)
}

// Parse implements toolchain.Family. Code for a named target is not the local driver's concern.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	job, err := f.Backend.Parse(cmd)
	if err == nil && job.CheckOnly() {
		job.Family = f
		job.KeyOn("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES")
	}
	return job, err
}

// Open implements toolchain.Family.
func (f Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{clang: f.Backend.Open(job, build), job: job, build: build}
}
