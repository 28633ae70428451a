// Package glsl drives glslc and glslangValidator, which compile GLSL and HLSL to SPIR-V.
//
// It reads the sources itself: -E costs as much as a compile, since both first build the table of
// built-in functions, and glslangValidator's -E lacks the macros of the target. The reader skips
// only the branches that it knows to be inactive, so it errs toward too many inputs, and each
// compile's own depfile checks it.
package glsl

import (
	"cmp"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// guessedTarget allows subgroups, mesh shaders and ray tracing, which the compilers' default refuses.
// From HLSL's buffers they make code that Vulkan 1.2 no longer allows.
func guessedTarget(language lang.Language) string {
	if language == lang.HLSL {
		return "vulkan1.1"
	}
	return "vulkan1.2"
}

func info(name, install string, programs ...string) toolchain.Info {
	return toolchain.Info{
		Name:      name,
		Programs:  programs,
		Languages: []lang.Language{lang.GLSL, lang.HLSL},
		Install:   "install the Vulkan SDK (on Debian: " + install + ") and put it on PATH",
	}
}

// Installed returns glslc, unless only glslangValidator is there.
func Installed(env []string) toolchain.Family {
	if cmd := (toolchain.Command{Env: env}); find(cmd, "glslc") == "" && find(cmd, "glslangValidator", "glslang") != "" {
		return Glslang{}
	}
	return GLSLC{}
}

// find returns the first of names that is on PATH or in the Vulkan SDK, as a command would spell it.
func find(cmd toolchain.Command, names ...string) string {
	sdk := cmd.Getenv("VULKAN_SDK")
	if sdk != "" {
		sdk = cmd.Abs(sdk)
	}
	for _, name := range names {
		if found := cmd.Installed(name, sdk); found != "" {
			return found
		}
	}
	return ""
}

// GLSLC is shaderc's glslc.
type GLSLC struct{}

// Info implements toolchain.Family.
func (GLSLC) Info() toolchain.Info { return info("glslc", "glslc", "glslc") }

// Extension implements toolchain.Family.
func (GLSLC) Extension(lang.Language) string { return ".spv" }

// Default implements toolchain.Family.
func (GLSLC) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs}
	cmd.Args = []string{cmp.Or(find(cmd, "glslc"), "glslc")}
	// glslc does not see the stage in a.comp.glsl.
	if stage := lang.ShaderStage(spec.Source); stage != "" && filepath.Ext(spec.Source) != "."+stage && !spec.HasFlag("-fshader-stage=") {
		cmd.Args = append(cmd.Args, "-fshader-stage="+stage)
	}
	if spec.Guessed {
		cmd.Args = append(cmd.Args, "--target-env="+guessedTarget(spec.Language))
	}
	cmd.Args = append(cmd.Args, spec.LastArgs()...)
	return cmd
}

// Parse implements toolchain.Family.
func (f GLSLC) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	return parseGLSLC(cmd).finish(f)
}

// Open implements toolchain.Family.
func (GLSLC) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, build: build, options: parseGLSLC(job.Command)}
}

// Glslang is Khronos's glslangValidator, which newer releases call glslang.
type Glslang struct{}

// Info implements toolchain.Family.
func (Glslang) Info() toolchain.Info {
	return info("glslang", "glslang-tools", "glslangValidator", "glslang")
}

// Extension implements toolchain.Family.
func (Glslang) Extension(lang.Language) string { return ".spv" }

// Default implements toolchain.Family.
func (Glslang) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	cmd := toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs}
	cmd.Args = []string{cmp.Or(find(cmd, "glslangValidator", "glslang"), "glslangValidator"), "--quiet"}
	switch {
	case spec.Guessed:
		cmd.Args = append(cmd.Args, "--target-env", guessedTarget(spec.Language))
	case !parseGlslang(toolchain.Command{Args: append([]string{""}, spec.Flags...)}).generates:
		cmd.Args = append(cmd.Args, "-V")
	}
	if spec.Language == lang.HLSL {
		cmd.Args = append(cmd.Args, "-D")
		if !spec.HasFlag("-e", "--entry-point") {
			cmd.Args = append(cmd.Args, "-e", "main")
		}
	}
	cmd.Args = append(cmd.Args, spec.LastArgs()...)
	return cmd
}

// Parse implements toolchain.Family.
func (f Glslang) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	return parseGlslang(cmd).finish(f)
}

// Open implements toolchain.Family.
func (Glslang) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, build: build, options: parseGlslang(job.Command)}
}
