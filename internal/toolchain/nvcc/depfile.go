package nvcc

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// depfile writes what nvcc's built-in "Filter Dependencies" step would, byte for byte.
func depfile(job *toolchain.Job, first step, entered []trace.Entered) []byte {
	source := first.words[slices.Index(first.words, "-o")-1]
	names, seen := []string{source}, map[string]bool{source: true}
	for _, file := range entered {
		if !seen[file.Name] && (!file.System || !slices.Contains(job.DepArgs, "-MMD")) {
			seen[file.Name], names = true, append(names, file.Name)
		}
	}
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, " ", `\ `)
	}
	text := job.DepTarget() + " : " + strings.Join(names, " \\\n    ") + "\n"
	if slices.Contains(job.DepArgs, "-MP") && len(names) > 1 {
		text += "\n" + strings.Join(names[1:], ":\n\n") + ":\n"
	}
	return []byte(text)
}
