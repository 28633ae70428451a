package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// addCommand adds what every job depends on, whatever its family: the program that was named,
// its option files, and the programs behind wrapper scripts.
func addCommand(view *toolchain.View, job *toolchain.Job) {
	view.Options = slices.Concat(view.Options, job.OptionFiles)
	view.Tools = withWrapped(append(slices.Clip(view.Tools), job.Program), job.Command)
}

func withWrapped(tools []string, cmd toolchain.Command) []string {
	tools = slices.Compact(slices.Sorted(slices.Values(tools)))
	for i := 0; i < len(tools); i++ {
		for _, program := range wrapped(tools[i], cmd) {
			if !slices.Contains(tools, program) {
				tools = append(tools, program)
			}
		}
	}
	return tools
}

// hashTools leaves the hashes with the disk's memory. With an empty cache, nvcc's take a tenth of a second.
func (e *Engine) hashTools(paths []string) {
	sight := e.disk.Look()
	for _, path := range paths {
		_, _ = sight.Sum(path) // The record will say what is missing.
	}
}

// maxWrapper is far above any script that only passes its arguments on.
const maxWrapper = 8 << 10

// wrapped lists the programs that a short script names by a path.
func wrapped(script string, cmd toolchain.Command) (programs []string) {
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() || info.Size() > maxWrapper {
		return nil
	}
	text, _ := os.ReadFile(script) // The record will say that it is unreadable.
	if !bytes.HasPrefix(text, []byte("#!")) {
		return nil
	}
	for line := range strings.Lines(string(text)) {
		for _, word := range toolchain.SplitOptions(line) {
			word = word[strings.LastIndexAny(word, "=)}")+1:]
			if strings.HasPrefix(line, "#") || !strings.Contains(word, "/") {
				continue
			}
			// What follows a variable is most often relative to the script, as in $(dirname "$0")/nvcc.real.
			if strings.HasPrefix(word, "$") {
				word = word[strings.IndexByte(word, '/'):]
			}
			for _, path := range []string{word, filepath.Dir(script) + "/" + word} {
				if found, _ := proc.LookPath(path, cmd.Dir, ""); found != "" {
					programs = append(programs, found)
				}
			}
		}
	}
	return programs
}
