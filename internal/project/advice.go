package project

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// advise says which command gives kdev the build's own flags, if some are guessed.
func (l *loader) advise() {
	guessed := lists.Keep(l.Kernels, func(k *Kernel) bool { return k.GuessedFlags })
	if len(guessed) == 0 {
		return
	}
	l.Advice = "the flags of " + model.Plural(len(guessed), "kernel") + " are guessed; " + l.remedyFor(guessed)
	byLanguage := map[lang.Language][]*Kernel{}
	for _, k := range guessed {
		byLanguage[k.Job.Language] = append(byLanguage[k.Job.Language], k)
	}
	for _, kernels := range byLanguage {
		remedy := l.remedyFor(kernels)
		for _, k := range kernels {
			k.Advice = remedy
		}
	}
}

func (l *loader) remedyFor(guessed []*Kernel) string {
	// CMake lists the commands of the languages that it knows. Shaders are its custom commands.
	listed := slices.ContainsFunc(guessed, func(k *Kernel) bool { return k.Job.Language.Traits().HasHostCode })
	atRunTime := lists.Keep(guessed, func(k *Kernel) bool { return k.Job.CheckOnly() })
	if 2*len(atRunTime) > len(guessed) { // No build compiles these.
		return "put the options that your program compiles them with under `flags` in kdev.toml"
	}
	if command := l.recordingCommand(listed); command != "" {
		return fmt.Sprintf("to use your build's, run `%s`", command)
	}
	return "run your build once as `kdev run -- COMMAND`, or set flags in kdev.toml"
}

// recordingCommand goes by the build files in the root. It is "" if there are none that kdev knows.
func (l *loader) recordingCommand(listed bool) string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return filesys.IsFile(filepath.Join(l.Root, name)) })
	}
	switch {
	case has("setup.py"): // It drives any CMake beside it, with options of its own.
		return "kdev run -- pip install --no-build-isolation -e ."
	case has("CMakeLists.txt") && listed && len(l.Imports) == 0:
		return "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
	case has("CMakeLists.txt") && has("build/CMakeCache.txt"):
		return "kdev run -- cmake --build build --clean-first"
	case has("CMakeLists.txt"):
		return "cmake -B build && kdev run -- cmake --build build"
	case has("meson.build"):
		return "meson setup build && kdev run -- meson compile -C build"
	case has("Makefile", "makefile", "GNUmakefile"):
		return "kdev run -- make -B"
	case has("build.ninja"):
		return "ninja -t compdb > " + compdb.FileName
	case has("pyproject.toml"):
		return "kdev run -- pip install --no-build-isolation -e ."
	case has("Cargo.toml"):
		return "cargo clean && kdev run -- cargo build"
	}
	return ""
}
