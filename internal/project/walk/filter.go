package walk

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/git"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// gitTimeout lets discovery go on without git when its file system hangs.
const gitTimeout = 10 * time.Second

// Filter decides where discovery looks. It reads each ignore file once, and is safe for concurrent use.
type Filter struct {
	root     string
	exclude  config.Globs
	skip     []string
	top      *folderRules
	outer    []string
	tracked  func() map[string]bool
	byFolder sync.Map // of *folderRules
}

type folderRules struct {
	ignore  *ignoreFile
	ignored bool // by git's rules
	foreign bool // holds tools or their output, never the user's own code
}

// NewFilter returns the filter of a project. skip names further folders to stay out of, such as the cache.
func NewFilter(root string, exclude config.Globs, skip []string) *Filter {
	f := &Filter{root: root, exclude: exclude, skip: lists.Map(skip, filesys.Real), top: &folderRules{}}
	repository, inGit := filesys.Nearest(f.root, func(dir string) bool { return filesys.Exists(filepath.Join(dir, ".git")) })
	f.tracked = func() map[string]bool { return nil }
	if inGit {
		f.tracked = sync.OnceValue(f.trackedSources)
		f.top.ignore = f.outerRules(repository, f.root)
	}
	f.top.ignore = f.top.ignore.extend(f.root, filepath.Join(f.root, IgnoreFileName))
	return f
}

// Root returns the project's root.
func (f *Filter) Root() string { return f.root }

// OuterIgnoreFiles lists the ignore files above the root that apply to it, whether or not they exist.
func (f *Filter) OuterIgnoreFiles() []string { return f.outer }

// outerRules reads the rules that reach dir from above. Rules that ignore dir itself are dropped:
// a project inside an ignored folder is no part of that repository.
func (f *Filter) outerRules(repository, dir string) *ignoreFile {
	var rules *ignoreFile
	from, path := repository, filepath.Join(repository, ".git", "info", "exclude")
	if dir != repository {
		from = filepath.Dir(dir)
		rules, path = f.outerRules(repository, from), filepath.Join(from, IgnoreFileName)
	}
	f.outer = append(f.outer, path)
	rules = rules.extend(from, path)
	if dir != repository && rules.ignores(dir, true) {
		return nil
	}
	return rules
}

// trackedSources returns the sources that git tracks and the folders above them.
func (f *Filter) trackedSources() map[string]bool {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	names, _ := git.Run(ctx, f.root, "", "ls-files", "-z", "--recurse-submodules") // Without git, the ignore files alone decide.
	tracked := map[string]bool{f.root: true}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if IsKernelName(name) {
			for path := filepath.Join(f.root, name); !tracked[path]; path = filepath.Dir(path) {
				tracked[path] = true
			}
		}
	}
	return tracked
}

// rules is for the root and the folders below it.
func (f *Filter) rules(dir string) *folderRules {
	if dir == f.root {
		return f.top
	}
	if known, ok := f.byFolder.Load(dir); ok {
		return known.(*folderRules)
	}
	rules := *f.rules(filepath.Dir(dir))
	rules.foreign = rules.foreign || isForeign(dir) || slices.Contains(f.skip, dir)
	rules.ignored = rules.ignored || rules.ignore.ignores(dir, true)
	if !rules.ignored && !rules.foreign {
		rules.ignore = rules.ignore.extend(dir, filepath.Join(dir, IgnoreFileName))
	}
	f.byFolder.Store(dir, &rules)
	return &rules
}

// isForeign knows hidden folders, package environments, and where CMake keeps its compiler probes.
func isForeign(dir string) bool {
	name := filepath.Base(dir)
	return name[0] == '.' || slices.Contains([]string{"CMakeFiles", "node_modules", "site-packages", "__pycache__"}, name) ||
		filesys.Exists(dir+"/pyvenv.cfg") || filesys.Exists(dir+"/conda-meta")
}

// Foreign reports whether a folder of the project holds tools or their output, so that not even a header or a database is looked for there.
func (f *Filter) Foreign(dir string) bool { return filesys.Within(dir, f.root) && f.rules(dir).foreign }

// SkipFolder reports whether discovery stays out of a folder, given as a clean absolute path.
func (f *Filter) SkipFolder(dir string) bool {
	if dir == f.root || !filesys.Within(dir, f.root) {
		return false
	}
	rules := f.rules(dir)
	return rules.foreign || f.excludesAllOf(dir) || rules.ignored && !f.tracked()[dir]
}

// Excluded reports whether kdev.toml tells kdev to leave a path alone.
func (f *Filter) Excluded(path string) bool {
	return len(f.exclude) > 0 && f.exclude.Match(filesys.Shorten(f.root, path))
}

// excludesAllOf is false for a folder from which a ! pattern may take something back.
func (f *Filter) excludesAllOf(dir string) bool {
	return f.Excluded(dir) && !slices.ContainsFunc(f.exclude, func(glob string) bool {
		glob, negated := strings.CutPrefix(glob, "!")
		base, _ := doublestar.SplitPattern(glob)
		base = filepath.Join(f.root, base)
		return negated && (filesys.Within(base, dir) || filesys.Within(dir, base))
	})
}

// Discovers reports whether a file at path would be found as a source.
func (f *Filter) Discovers(path string) bool { return IsKernelName(path) && f.Reaches(path) }

// Reaches reports whether discovery looks at a file, whatever its kind.
func (f *Filter) Reaches(path string) bool {
	if IsHidden(path) || !filesys.Within(path, f.root) || f.Excluded(path) {
		return false
	}
	rules := f.rules(filepath.Dir(path))
	ignored := rules.ignored || rules.ignore.ignores(path, false)
	return !rules.foreign && (!ignored || f.tracked()[path])
}

// IsKernelName reports whether a file is a kernel by its name.
func IsKernelName(path string) bool {
	_, known := lang.Of(path)
	return known && !IsHidden(path)
}

// IsHidden reports whether a name starts with a dot. That also covers editors' lock files (.#a.cu) and macOS's attribute files (._a.cu).
func IsHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
