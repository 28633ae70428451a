package steps

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// NoteProgram adds a step's program to a footprint. first holds the folders that the compiler
// puts in front of the user's PATH.
func NoteProgram(into *toolchain.Footprint, cmd toolchain.Command, first, name string) string {
	if first != "" || strings.Contains(name, "/") {
		found, absent := proc.LookPath(name, cmd.Dir, first)
		into.Absent = append(into.Absent, absent...)
		if found != "" {
			into.Tools = append(into.Tools, found)
			return found
		}
	}
	found, _ := proc.LookPath(name, cmd.Dir, cmd.Getenv("PATH"))
	into.Programs = append(into.Programs, toolchain.Program{Name: name, Path: found})
	if found != "" {
		into.Tools = append(into.Tools, found)
	}
	return found
}

// NoteFiles adds the files that a step's arguments name, such as plugins, device libraries and
// response files. Any word that names a file counts: one too many costs little.
func NoteFiles(into *toolchain.Footprint, job *toolchain.Job, scratch string, args []string) {
	noteFiles(into, job, scratch, args, 0)
}

func noteFiles(into *toolchain.Footprint, job *toolchain.Job, scratch string, args []string, depth int) {
	for i, word := range args {
		if i > 0 && namesNoData(args[i-1]) || toolchain.HasPrefix(word, "-D", "-I", "-include") {
			continue
		}
		name := word[strings.LastIndexAny(word, "=,")+1:]
		name, response := strings.CutPrefix(name, "@")
		response = response || i > 0 && (args[i-1] == "--options-file" || args[i-1] == "-optf")
		path := job.Command.Abs(name)
		if strings.HasPrefix(name, "-") || strings.HasPrefix(path, scratch) || path == job.Source || path == job.Output || path == job.Depfile {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil || !info.Mode().IsRegular():
			if response {
				into.Absent = append(into.Absent, path)
			}
		case filepath.Ext(path) == ".bc" || filepath.Ext(path) == ".so":
			into.Tools = append(into.Tools, path)
		default:
			into.Data = append(into.Data, path)
			if response && depth < toolchain.MaxOptionDepth {
				text, _ := os.ReadFile(path) // The step itself will report an unreadable file.
				noteFiles(into, job, scratch, toolchain.SplitOptions(string(text)), depth+1)
			}
		}
	}
}

func namesNoData(flag string) bool {
	switch flag {
	case "-D", "-U", "-o", "-x", "-MT", "-include", "-imacros", "-main-file-name", "-dependency-file", "-flavor",
		"--orig_src_file_name", "--orig_src_path_name":
		return true
	}
	return false
}

// WithoutSearch drops the flags whose whole effect shows in preprocessed text.
func WithoutSearch(args []string) []string {
	flags := []string{"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"}
	var kept []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(flags, args[i]) {
			i++
		} else if !toolchain.HasPrefix(args[i], "-D", "-U", "-I") {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// Numbered replaces each scratch path in words by its number, since compilers name those at random.
// numbers carries over from step to step.
func Numbered(words []string, scratch string, numbers map[string]int) (renamed []string, used []int) {
	for _, word := range words {
		before, after, found := strings.Cut(word, scratch)
		for found {
			var name string
			name, after, _ = strings.Cut(after, ",")
			if _, known := numbers[name]; !known {
				numbers[name] = len(numbers)
			}
			used = append(used, numbers[name])
			word = before + "#" + strconv.Itoa(numbers[name]) + "," + after
			before, after, found = strings.Cut(word, scratch)
		}
		renamed = append(renamed, word)
	}
	return renamed, used
}
