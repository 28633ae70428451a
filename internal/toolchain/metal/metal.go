// Package metal drives Apple's Metal compiler, as its documentation describes it. It has never run
// on a Mac. The compiler reads its standard library from a cache of modules that no output names,
// so no result is reused.
package metal

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Family is the metal tool, run through xcrun or directly.
type Family struct{}

// Info implements toolchain.Family.
func (Family) Info() toolchain.Info {
	return toolchain.Info{
		Name:      "metal",
		Programs:  []string{"xcrun", "metal"},
		Unrouted:  true,
		Languages: []lang.Language{lang.Metal},
		Install:   "Metal compiles only on macOS: install Xcode, then run xcodebuild -downloadComponent MetalToolchain",
	}
}

// Extension implements toolchain.Family.
func (Family) Extension(lang.Language) string { return ".metallib" }

// Default implements toolchain.Family.
func (Family) Default(dir string, env []string, spec toolchain.Spec) toolchain.Command {
	args := []string{"xcrun", "-sdk", "macosx", "metal"}
	if filepath.Ext(spec.Source) != ".metal" {
		args = append(args, "-x", "metal")
	}
	return toolchain.Command{Dir: dir, Env: env, Programs: spec.Programs, Args: append(args, spec.LastArgs()...)}
}

// toolAt returns the index of the argument that names the tool: 0, unless xcrun finds it.
func toolAt(args []string) int {
	if filepath.Base(args[0]) != "xcrun" {
		return 0
	}
	for i := 1; i < len(args); i++ {
		switch strings.TrimLeft(args[i], "-") {
		case "sdk", "toolchain":
			i++
		case "r", "run", "n", "no-cache", "l", "log", "v", "verbose":
		default:
			return i
		}
	}
	return 0
}

// Parse implements toolchain.Family. Job.Args starts with xcrun's own arguments.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	tool := toolAt(cmd.Args)
	if filepath.Base(cmd.Args[tool]) != "metal" {
		return nil, toolchain.ErrNotKernel
	}
	job := toolchain.NewJob(f, cmd)
	job.Language, job.Args = lang.Metal, slices.Clone(cmd.Args[1:tool+1])
	job.Uncacheable = "kdev cannot see all that the Metal compiler reads"
	job.Bypass = job.Uncacheable
	if !readArgs(job, cmd.Args[tool+1:]) || job.Source == "" {
		return nil, toolchain.ErrNotKernel
	}
	if job.OutputArg == "" && slices.Contains(job.Args, "-c") {
		job.OutputArg = filesys.Stem(job.Source) + ".air"
	}
	job.SetOutput(cmp.Or(job.OutputArg, "default.metallib"))
	job.Search = toolchain.SearchOf(cmd, job.Args)
	return job, nil
}

// readArgs fills in the job's source, output and Args, and reports whether the command compiles.
func readArgs(job *toolchain.Job, args []string) bool {
	forced := false
	for len(args) > 0 {
		arg, words := args[0], args[:1]
		if len(args) > 1 && takesValue(arg) {
			words = args[:2]
		}
		args = args[len(words):]
		isSource := !strings.HasPrefix(arg, "-") && (forced || filepath.Ext(arg) == ".metal")
		switch {
		case arg == "-E" || arg == "-M" || arg == "-MM" || arg == "-fsyntax-only" || arg == "-###":
			return false
		case arg == "-o":
			job.OutputArg = words[len(words)-1]
		case toolchain.HasPrefix(arg, "-M", "-serialize-diagnostics", "-index-store-path") || toolchain.AsksForReport(arg):
			// kdev's own compile must not write into the user's build.
		case isSource && job.Source != "":
			job.Others = append(job.Others, arg)
		default:
			if isSource {
				job.Source = job.Command.Abs(arg)
			}
			forced = forced || arg == "-x" && words[len(words)-1] == "metal"
			job.Args = append(job.Args, words...)
		}
	}
	return true
}

func takesValue(arg string) bool {
	return slices.Contains([]string{"-o", "-x", "-I", "-D", "-U", "-F", "-L", "-l", "-include", "-isystem", "-iquote", "-isysroot", "-target",
		"-MF", "-MT", "-MQ", "-MJ", "-Xclang", "-install_name", "-serialize-diagnostics", "-index-store-path"}, arg)
}
