package toolchain

import (
	"path/filepath"
	"slices"
	"strings"
)

// Search is where a command looks for headers, as far as its arguments and environment tell.
// All folders are absolute and in search order. The compiler's built-in folders are not listed.
type Search struct {
	Quote   []Folder // only for #include "x", after the includer's folder
	Angle   []Folder // for both forms
	Forced  []string // -include and -imacros names, as written
	Defines []string // "NAME", "NAME=VALUE" or "F(x)=VALUE", with those that -U removes left out
}

// Folder is one entry of a search path.
type Folder struct {
	Path string
	Flag string // what put it there, such as "-Iinclude" or "CPATH"
}

// SearchVariables lists the variables that add to the search path of GCC and Clang.
func SearchVariables() []string { return []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} }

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

// SearchOf returns the search path that GCC-style arguments give a command.
func SearchOf(cmd Command, args []string) Search {
	b := SearchBuilder{Command: cmd}
	b.AddAll(args)
	return b.Search()
}
