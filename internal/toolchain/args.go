package toolchain

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SearchVariables lists the variables that add to the search path of GCC and Clang.
func SearchVariables() []string { return []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} }

// NewJob starts a job, and finds its compiler.
func NewJob(family Family, cmd Command) *Job {
	job := &Job{Family: family, Command: cmd}
	job.Program = cmd.Programs.Find(cmd, cmd.Args[0])
	return job
}

// Getenv returns a variable, and adds it to those that key the job.
func (j *Job) Getenv(name string) string {
	j.KeyOn(name)
	return j.Command.Getenv(name)
}

// KeyOn adds variables to those that key the job.
func (j *Job) KeyOn(names ...string) {
	j.Variables = append(j.Variables, names...)
	for _, name := range names {
		if value := j.Command.Getenv(name); value != "" {
			j.Env = append(j.Env, name+"="+value)
		}
	}
	slices.Sort(j.Env)
	j.Env = slices.Compact(j.Env)
}

// MaxOptionDepth stops option files that include each other.
const MaxOptionDepth = 16

// ReadOptions reads an option file, and notes it as an input of the job.
func (j *Job) ReadOptions(name string, depth int) ([]string, error) {
	if depth >= MaxOptionDepth {
		return nil, fmt.Errorf("%s: option files nest more than %d deep; does one name itself?", name, MaxOptionDepth)
	}
	path := j.Command.Abs(name)
	j.OptionFiles = append(j.OptionFiles, path)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read an option file: %w", err)
	}
	return SplitOptions(string(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))), nil
}

// SplitOptions splits text as GCC splits a response file, which is also how compilers print
// their plans: at white space, with quotes and backslashes but no expansion.
func SplitOptions(text string) []string {
	var words []string
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r'):
			if started {
				words, word, started = append(words, string(word)), word[:0], false
			}
		default:
			word, started = append(word, c), true
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words
}

// SearchBuilder collects search flags in any order and yields them in the preprocessor's order.
type SearchBuilder struct {
	Command                    Command
	quote, user, system, after []Folder
	forced, defines            []string
}

// Add notes one of -I, -iquote, -isystem, -idirafter, -include, -imacros, -D and -U.
func (b *SearchBuilder) Add(flag, value string) {
	folder := Folder{Path: b.Command.Abs(value), Flag: flag + " " + value}
	switch flag {
	case "-I":
		folder.Flag = flag + value
		b.user = append(b.user, folder)
	case "-iquote":
		b.quote = append(b.quote, folder)
	case "-isystem":
		b.system = append(b.system, folder)
	case "-idirafter":
		b.after = append(b.after, folder)
	case "-include", "-imacros":
		b.forced = append(b.forced, value)
	case "-D":
		b.defines = append(b.defines, value)
	case "-U":
		b.defines = slices.DeleteFunc(b.defines, func(d string) bool {
			return d == value || strings.HasPrefix(d, value+"=") || strings.HasPrefix(d, value+"(")
		})
	}
}

// AddAll notes the search flags among GCC-style arguments.
func (b *SearchBuilder) AddAll(args []string) {
	for i := 0; i < len(args); i++ {
		if rest, ok := strings.CutPrefix(args[i], "-Wp,"); ok {
			b.AddAll(strings.Split(rest, ","))
		}
		if args[i] == "-include-pch" {
			continue
		}
		for _, flag := range []string{"-I", "-D", "-U", "-iquote", "-isystem", "-idirafter", "-include", "-imacros"} {
			if value, ok := strings.CutPrefix(args[i], flag); ok {
				if value == "" && i+1 < len(args) {
					i++
					value = args[i]
				}
				b.Add(flag, value)
				break
			}
		}
	}
}

// Search is the finished search path.
func (b *SearchBuilder) Search() Search {
	fromEnv := func(name string) (folders []Folder) {
		for _, dir := range filepath.SplitList(b.Command.Getenv(name)) {
			folders = append(folders, Folder{Path: b.Command.Abs(dir), Flag: name})
		}
		return folders
	}
	system := slices.Concat(b.system, fromEnv("CPLUS_INCLUDE_PATH"), b.after)
	// A folder given both ways keeps its place among the system folders.
	user := slices.DeleteFunc(slices.Concat(b.user, fromEnv("CPATH")), func(f Folder) bool {
		return slices.ContainsFunc(system, func(s Folder) bool { return s.Path == f.Path })
	})
	return Search{Quote: b.quote, Angle: append(user, system...), Forced: b.forced, Defines: b.defines}
}

// HasPrefix reports whether arg starts with one of the prefixes.
func HasPrefix(arg string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(arg, p) })
}

// AsksForReport reports whether a GCC or Clang option makes the driver itself print or keep more than the
// output, or makes the compiler time itself. Replaying the steps, or a stored log, would not give that.
func AsksForReport(arg string) bool {
	return arg == "-v" || arg == "-H" || HasPrefix(arg, "-save-temps", "--save-temps", "-ftime-report", "-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report")
}

// HidesIncludes reports whether a GCC or Clang option keeps -E from showing which headers it uses, and how it found them.
func HidesIncludes(arg string) bool {
	return arg == "-I-" || arg == "-P" || HasPrefix(arg, "-include-pch", "-fmodules", "-fmodule-", "-fprebuilt-module",
		"-ivfsoverlay", "-fpch-preprocess", "-traditional", "-fpreprocessed", "-fdirectives-only", "-remap", "-fms-compatibility")
}
