// Package families is the table of the compilers that kdev knows.
package families

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/clang"
	"github.com/kdev-tools/kdev/internal/toolchain/glsl"
	"github.com/kdev-tools/kdev/internal/toolchain/metal"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
	"github.com/kdev-tools/kdev/internal/toolchain/nvrtc"
	"github.com/kdev-tools/kdev/internal/toolchain/opaque"
	"github.com/kdev-tools/kdev/internal/toolchain/opencl"
)

// All lists the families. The first that compiles a language is its default.
func All() []toolchain.Family {
	return []toolchain.Family{
		nvcc.Family{},
		clang.HIPCC{NVCC: nvcc.Family{}},
		openCL(),
		clang.Family{},
		metal.Family{},
		nvrtc.Family{},
		glsl.GLSLC{},
		glsl.Glslang{},
	}
}

func openCL() toolchain.Family { return opencl.Family{Backend: clang.Family{}} }

// ErrUnknownCompiler means that no family recognises a command's program.
var ErrUnknownCompiler = errors.New("kdev does not know this compiler")

// Of returns the family of a program.
func Of(program string) (toolchain.Family, bool) {
	for _, family := range All() {
		if family.Info().Recognises(filepath.Base(program)) {
			return family, true
		}
	}
	return nil, false
}

// Parse understands a command of any known compiler.
func Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	if len(cmd.Args) > 0 {
		if family, ok := Of(cmd.Args[0]); ok {
			return family.Parse(cmd)
		}
	}
	return nil, ErrUnknownCompiler
}

// Opaque describes a configured command of an unknown program.
func Opaque(cmd toolchain.Command, source, output string) *toolchain.Job {
	job := opaque.Job(cmd, source, output)
	job.Language, _ = lang.Of(source)
	return job
}

// Choose returns the family called compiler, or the language's default when compiler is "".
func Choose(language lang.Language, compiler string, env []string) (toolchain.Family, error) {
	if compiler == "" && (language == lang.GLSL || language == lang.HLSL) {
		return glsl.Installed(env), nil
	}
	var able []string
	for _, family := range All() {
		info := family.Info()
		if !slices.Contains(info.Languages, language) {
			continue
		}
		if compiler == "" || compiler == info.Name {
			return family, nil
		}
		able = append(able, info.Name)
	}
	// A .cu file may be HIP, and a .cpp file either: a named compiler knows best.
	if i := slices.IndexFunc(All(), func(f toolchain.Family) bool { return f.Info().Name == compiler }); i >= 0 {
		return All()[i], nil
	}
	if family, ok := Of(compiler); ok {
		return family, nil
	}
	if len(able) == 0 {
		return nil, errors.New("kdev cannot tell this source's language: set compiler or cmd")
	}
	return nil, fmt.Errorf("compiler %q does not compile %s here: use %s", compiler, language, strings.Join(able, " or "))
}

// Unwrap drops the launchers in front of a compiler, and moves their variables into Env.
func Unwrap(cmd toolchain.Command) toolchain.Command {
	for len(cmd.Args) > 1 {
		name, rest := filepath.Base(cmd.Args[0]), cmd.Args[1:]
		switch {
		case strings.Contains(cmd.Args[0], "=") && !strings.ContainsAny(strings.SplitN(cmd.Args[0], "=", 2)[0], "/-"):
			cmd.Env = environ.With(cmd.Env, cmd.Args[0])
		case name == "kdev" && rest[0] == "cc" && len(rest) > 1:
			rest = rest[1:]
		case name == "cmake" && len(rest) > 2 && rest[0] == "-E" && rest[1] == "env":
			rest = rest[2:]
		case cmd.Args[0] == "--":
		case slices.Contains([]string{"ccache", "sccache", "buildcache", "distcc", "icecc", "env"}, name) && rest[0][:min(1, len(rest[0]))] != "-":
		default:
			return cmd
		}
		cmd.Args = rest
	}
	return cmd
}

// VendorOf returns whose GPUs kdev's own commands compile a language for, or "" if its code is for no GPU in particular.
func VendorOf(language lang.Language, env []string) model.Vendor {
	switch platform := environ.Get(env, "HIP_PLATFORM"); {
	case language == lang.CUDA, language == lang.HIP && (platform == "nvidia" || platform == "nvcc"):
		return model.NVIDIA
	case language == lang.HIP:
		return model.AMD
	}
	return ""
}

// ExtensionAskedFor returns the usual ending of the output that a command's options ask for, or "".
func ExtensionAskedFor(args []string, language lang.Language) string {
	for _, arg := range args {
		switch arg {
		case "-ptx", "--ptx", "-fatbin", "--fatbin", "-cubin", "--cubin":
			return "." + strings.TrimLeft(arg, "-")
		case "-c", "-dc", "--compile", "--device-c":
			if language != "" && !strings.HasSuffix(args[0], "sh") {
				return ".o"
			}
		}
	}
	return ""
}

// HasGPUOption reports whether the arguments of an unknown program name a GPU language or target.
func HasGPUOption(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"cu", "cuda", "hip", "-xcu", "-xcuda", "-xhip"}, arg) ||
			toolchain.HasPrefix(strings.TrimLeft(arg, "-"), "arch=sm_", "arch=compute_", "gencode", "generate-code", "gpu-architecture", "offload-arch", "cuda-gpu-arch", "amdgpu-target")
	})
}

// ProgramPatterns lists the toolchain.Info.Programs that `kdev run` sends to the launcher.
func ProgramPatterns() (patterns []string) {
	for _, family := range All() {
		if info := family.Info(); !info.Unrouted {
			patterns = append(patterns, info.Programs...)
		}
	}
	return patterns
}

// MayBeCompiled reports whether a file's name is that of an object or a GPU binary.
func MayBeCompiled(name string) bool {
	return slices.Contains([]string{".o", ".cubin", ".fatbin", ".ptx", ".hsaco", ".co", ".spv"}, filepath.Ext(name))
}

// MayBeProgram reports whether a regular file's name and mode are those of something that a linker or archiver wrote.
func MayBeProgram(entry fs.DirEntry) bool {
	switch extension := filepath.Ext(entry.Name()); {
	case extension == ".so" || extension == ".a" || strings.Contains(entry.Name(), ".so."):
		return true
	case lang.IsSource(entry.Name()) || lang.IsHostSource(entry.Name()) || MayBeCompiled(entry.Name()) || slices.Contains([]string{".py", ".sh", ".md", ".txt", ".json"}, extension):
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Mode()&0o111 != 0
}

// LauncherVariables lists the variables with which CMake puts a launcher in front of a GPU compiler.
func LauncherVariables() []string {
	return []string{"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"}
}

// RunChild does the work of a process that a family starts from kdev's own program, so that a crash in a vendor's
// library ends only that. args are the process's. handled is false for any other command.
func RunChild(args []string) (status int, handled bool) {
	switch {
	case len(args) > 1 && args[1] == nvrtc.WorkerCommand:
		return nvrtc.WorkerMain(args[2:]), true
	case len(args) > 1 && args[1] == opencl.DriverCommand:
		return opencl.DriverMain(args[2:]), true
	}
	return 0, false
}
