package clang

import (
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// noteTools lists what the plan and its steps depend on.
func (s *session) noteTools(p *plan) {
	job, depends := s.job, &p.depends
	depends.Options = job.OptionFiles
	depends.Tools = append(depends.Tools, job.Program)
	if s.wrapped {
		noteHIPCC(depends, job)
		for _, folder := range clangFolders(job.Command) {
			for _, name := range []string{"clang", "clang++", "clang-" + p.version, "clang++-" + p.version} {
				depends.Tools = append(depends.Tools, folder+"/"+name)
			}
		}
	}
	for _, st := range p.steps {
		noteStep(depends, job, s.ws.Scratch, st)
		if st.readsSource(job) {
			noteChoices(depends, job, st)
		} else if name := filepath.Base(st[0]); lookPath(job.Command, name) == st[0] {
			// The plan holds the path that the driver found on PATH, where another may come first.
			depends.Programs = append(depends.Programs, toolchain.Program{Name: name, Path: st[0]})
		}
	}
}

// noteStep adds a step's program and the files that its arguments name.
func noteStep(into *toolchain.Footprint, job *toolchain.Job, scratch string, st step) {
	bin := filepath.Dir(steps.NoteProgram(into, job.Command, "", st[0]))
	steps.NoteFiles(into, job, scratch, st[1:])
	if len(st) < 2 || st[1] != "-cc1" {
		return
	}
	// Most of a distribution's Clang is in shared libraries.
	for _, pattern := range []string{"libLLVM-*.so", "libclang-cpp.so.*"} {
		libraries, _ := filepath.Glob(filepath.Join(bin, "..", "lib", pattern))
		into.Tools = append(into.Tools, libraries...)
	}
	into.Tools = append(into.Tools, filepath.Join(bin, "clang.cfg"), filepath.Join(bin, "clang++.cfg"))
}

// noteChoices adds what the driver looked at to choose a pass's arguments.
func noteChoices(into *toolchain.Footprint, job *toolchain.Job, st step) {
	for i := 1; i < len(st); i++ {
		word := st[i]
		// It takes its C++ headers from the newest GCC that it finds.
		if before, after, found := strings.Cut(word, "/lib/gcc/"); found {
			triple, _, _ := strings.Cut(after, "/")
			into.Listings = append(into.Listings, job.Command.Abs(before+"/lib/gcc/"+triple))
		}
		// It reads the CUDA version from the toolkit that holds libdevice.
		if toolkit, _, found := strings.Cut(word, "/nvvm/libdevice/"); found {
			into.Tools = append(into.Tools, job.Command.Abs(toolkit+"/include/cuda.h"))
			into.Programs = append(into.Programs, toolchain.Program{Name: "ptxas", Path: lookPath(job.Command, "ptxas")})
		}
		// It swaps a forced include for a precompiled header beside it.
		if st[i-1] == "-include" {
			into.Probed = append(into.Probed, job.Command.Abs(word+".pch"), job.Command.Abs(word+".gch"))
		}
	}
}
