package families

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvrtc"
)

// InProcess is a compile that a program makes through a library.
type InProcess struct {
	Language lang.Language
	Dir      string
	Options  []string // for OpenCL, one string
	Library  string   // the compiler's file, if it is known
}

// Command returns the command that compiles source as the program does.
func (p InProcess) Command(env []string, source, output string) toolchain.Command {
	if p.Language == lang.OpenCL {
		flags := slices.DeleteFunc(toolchain.SplitOptions(strings.Join(p.Options, " ")), func(flag string) bool {
			// The other options are one driver's own.
			return strings.HasPrefix(flag, "-") && !toolchain.HasPrefix(flag, "-D", "-U", "-I", "-cl-") ||
				toolchain.HasPrefix(flag, "-cl-nv-", "-cl-intel-", "-cl-amd-", "-cl-arm-")
		})
		// Drivers search the current folder.
		return openCL().Default(p.Dir, env, toolchain.Spec{Source: source, Output: output, Flags: append(flags, "-I.")})
	}
	// A precompiled header changes no code, and would hide what is read.
	flags := lists.Without(p.Options, func(flag string) bool { return toolchain.HasPrefix(flag, "-pch", "--pch") })
	return toolchain.Command{
		Dir: p.Dir, Args: slices.Concat([]string{nvrtc.Family{}.Info().Name}, flags, []string{source, "-o", output}),
		Env: environ.With(env, "LD_LIBRARY_PATH="+filepath.Dir(p.Library)),
	}
}
