package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// programOptions name a program that a compiler runs or loads, or a folder or file that tells it of one.
var programOptions = []string{
	"-ccbin", "--compiler-bindir", "-arbin", "--archiver-binary", "-wrapper", "-specs", "--specs",
	"-fplugin", "-fpass-plugin", "-load", "--hipspv-pass-plugin", "--config", "--ptxas-path", "--ld-path", "-fuse-ld",
	"--cuda-path", "--rocm-path", "--hip-path", "--gcc-toolchain", "--gcc-install-dir", "--prefix", "-B",
}

// distrust returns why an imported command must not run unasked, or "". A database can arrive
// with a checkout, and opening a tree must not run the programs in it.
func (l *loader) distrust(job *toolchain.Job) string {
	words := slices.Clone(job.Args)
	for _, path := range job.OptionFiles {
		text, _ := os.ReadFile(path) // Parse has just read it.
		words = append(words, toolchain.SplitOptions(string(text))...)
	}
	added := job.Command.Env[min(len(l.Env), len(job.Command.Env)):] // by an env in front of the compiler
	for _, setting := range added {
		_, value, _ := strings.Cut(setting, "=")
		words = append(words, value) // Some variables hold flags.
	}
	if slices.ContainsFunc(words, runsShell) {
		return "its imported command has a shell command in an argument; to allow that, give it as cmd in kdev.toml, or run the build under kdev run"
	}
	for _, path := range l.programsOf(job, words, added) {
		if path = l.inTree(path); path != "" && !l.Config.Trust.MatchUnder(path) {
			return fmt.Sprintf("its imported command runs %s, which is inside the project; to allow that, add trust = [%q] to kdev.toml", path, path)
		}
	}
	return ""
}

// runsShell knows that nvcc and hipcc hand their arguments to a shell.
func runsShell(arg string) bool { return strings.Contains(arg, "`") || strings.Contains(arg, "$(") }

// inTree returns the path from the root of a program that is in the tree or links into it, else "".
func (l *loader) inTree(path string) string {
	named := l.realFile(path)
	if _, ok := l.realDirs[named]; !ok {
		l.realDirs[named] = realPath(named)
	}
	for _, path := range []string{named, l.realDirs[named]} {
		if within(path, l.Root) {
			return l.relative(path)
		}
	}
	return ""
}

// programsOf leaves out the compiler that the user's own PATH gives, as from an activated environment in the tree.
func (l *loader) programsOf(job *toolchain.Job, words, settings []string) (paths []string) {
	if job.Program != "" && l.inTree(job.Program) != "" {
		if own, _ := proc.LookPath(filepath.Base(job.Program), "/", l.getenv("PATH")); own != job.Program {
			paths = append(paths, job.Program)
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		for _, path := range filepath.SplitList(value) {
			if path = job.Command.Abs(path); value != "" && !strings.HasPrefix(name, "CCACHE_") && exists(path) {
				paths = append(paths, path)
			}
		}
	}
	for _, name := range namedPrograms(words) {
		if path := job.Command.Abs(name); strings.Contains(name, "/") || exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// namedPrograms returns the values of programOptions, also from within -Xcompiler and its like.
func namedPrograms(args []string) (names []string) {
	var words []string
	for _, arg := range args {
		if option, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-X") || option == "--compiler-options" {
			_, arg, _ = strings.Cut(arg, "=")
		}
		// Both whole and split, as a space may be part of a path or may part two options.
		if parts := strings.FieldsFunc(arg, func(c rune) bool { return strings.ContainsRune(`, "'`, c) }); len(parts) > 1 {
			words = append(append(words, arg), parts...)
		} else {
			words = append(words, parts...)
		}
	}
	for i, word := range words {
		option, value, joined := strings.Cut(word, "=")
		switch known := slices.Contains(programOptions, option); {
		case known && joined:
			names = append(names, value)
		case known && i+1 < len(words):
			names = append(names, words[i+1])
		case strings.HasPrefix(word, "-B"):
			names = append(names, word[2:])
		}
	}
	return names
}
