package record

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Level is how far the disk has moved from a record.
type Level uint8

// The levels, from nearest to farthest.
const (
	Same      Level = iota
	Restamped       // the same content, with a stamp worth storing
	Cosmetic        // only comments differ
	Changed
)

// Verb says what happened to a path.
type Verb string

// The verbs.
const (
	Edited     Verb = "changed"
	Commented  Verb = "changed only in comments"
	Appeared   Verb = "appeared"
	Vanished   Verb = "is gone"
	Retargeted Verb = "leads somewhere else"
	Replaced   Verb = "was replaced"
	Relisted   Verb = "matches other files"
	Moved      Verb = "is found elsewhere on PATH"
	Reset      Verb = "has another value"
	Unpaired   Verb = "changed its likeness to an identical #pragma once header"
)

// Change is a fact that no longer holds.
type Change struct {
	Path string `json:"path"`
	Verb Verb   `json:"verb"`
}

// Difference is the result of checking facts.
type Difference struct {
	Level   Level
	Changes []Change
	// Now holds the facts as they are today. It means nothing when Level is Changed.
	Now      []Fact
	identity func() digest.Sum // of Now
}

// Compare checks facts against the disk. cmd supplies the environment.
func (s *StatCache) Compare(facts []Fact, cmd toolchain.Command) Difference {
	d := Difference{Now: facts}
	s.prefetch(facts)
	shared := true
	for i := range facts {
		now := facts[i]
		level, change := s.check(&now, cmd)
		d.Level = max(d.Level, level)
		if level >= Cosmetic {
			d.Changes = append(d.Changes, change)
		}
		if level == Restamped || level == Cosmetic {
			if shared {
				d.Now, shared = slices.Clone(facts), false
			}
			d.Now[i] = now
		}
	}
	for i := 0; i < len(facts) && d.Level < Changed; i++ {
		if facts[i].Kind != Variables {
			continue
		}
		if changes := s.checkVariables(facts[i:], cmd.Env); len(changes) > 0 {
			d.Level, d.Changes = Changed, append(d.Changes, changes...)
		}
	}
	now := d.Now
	d.identity = sync.OnceValue(func() digest.Sum { return identify(now, digest.Sum{}) })
	return d
}

// check tests one fact. For one about a file, it brings the hash and the stamp up to date.
func (s *StatCache) check(f *Fact, cmd toolchain.Command) (Level, Change) {
	holds, verb := false, Edited
	switch f.Kind {
	case Source, Data, Tool:
		return s.checkFile(f)
	case Absent:
		return s.checkAbsent(f)
	case Type:
		now := s.stat(f.Path).fileType
		holds, verb = string(now) == f.Value, Appeared
		if now == none {
			verb = Vanished
		}
	case Link:
		holds, verb = s.real(f.Path) == f.Value, Retargeted
	case Listing:
		holds, verb = listingSum(f.Path) == f.Sum, Relisted
	case Program:
		search := cmd.Getenv("PATH")
		found := once(s, s.programs, programSearch{f.Path, cmd.Dir, search}, func() string {
			found, _ := proc.LookPath(f.Path, cmd.Dir, search)
			return found
		})
		holds, verb = found == f.Value, Moved
	case Variables:
		holds = true // Compare checks it once its files are known to be the same.
	case OnceDuplicate:
		holds, verb = s.likeness(f.Path, f.Value) == f.Sum, Unpaired
	}
	if holds {
		return Same, Change{}
	}
	return Changed, Change{f.Path, verb}
}

func (s *StatCache) checkFile(f *Fact) (Level, Change) {
	st := s.stat(f.Path)
	if st.fileType == file && st.Stamp == f.Stamp && !f.recent {
		return Same, Change{}
	}
	c, err := s.read(f.Path, need{})
	if err == nil && c.sum != f.Sum && !f.Tokens.IsZero() {
		c, err = s.read(f.Path, need{tokens: true})
	}
	before := f.Sum
	f.Sum, f.Stamp, f.recent = c.sum, c.stamp, c.recent
	switch {
	case err != nil:
		return Changed, Change{f.Path, Vanished}
	case f.Kind == Source && s.target(f.Path) != f.Value:
		return Changed, Change{f.Path, Retargeted}
	case c.sum == before && c.recent:
		return Same, Change{}
	case c.sum == before:
		return Restamped, Change{}
	case !f.Tokens.IsZero() && c.tokens == f.Tokens:
		return Cosmetic, Change{f.Path, Commented}
	case f.Kind == Tool:
		return Changed, Change{f.Path, Replaced}
	}
	return Changed, Change{f.Path, Edited}
}

// checkAbsent needs one call for all the names while the folder's stamp is the same.
func (s *StatCache) checkAbsent(f *Fact) (Level, Change) {
	if st := s.stat(f.Path); st.fileType == folder && st.Stamp == f.Stamp && !f.recent {
		return Same, Change{}
	}
	for path := range f.absentPaths() {
		if s.stat(path).fileType != none {
			return Changed, Change{path, Appeared}
		}
	}
	return Same, Change{}
}

// real is filepath.EvalSymlinks, or "" where that fails. It resolves each folder once for all the paths below it.
func (s *StatCache) real(path string) string {
	return once(s, s.reals, path, func() string {
		if cut := strings.LastIndexByte(path, '/'); cut > 0 && !strings.HasSuffix(path, ".") && cut < len(path)-1 {
			dir := s.real(path[:cut])
			path = filepath.Join(dir, path[cut:])
			if dir == "" {
				return ""
			}
			if found := stat(path, false).fileType; found == file || found == folder {
				return path
			}
		}
		real, _ := filepath.EvalSymlinks(path)
		return real
	})
}

// target is where path leads if it is itself a link. A compiler may look beside that for the file's includes.
func (s *StatCache) target(path string) string {
	if stat(path, false).fileType != symlink {
		return ""
	}
	return s.real(path)
}

// likeness covers how compilers decide that two #pragma once files are one: Clang by inode,
// GCC by content and the second of modification.
func (s *StatCache) likeness(a, b string) digest.Sum {
	stA, stB := s.stat(a), s.stat(b)
	sumA, _ := s.Sum(a)
	sumB, _ := s.Sum(b)
	return digest.OfFields(strconv.FormatBool(stA.Inode == stB.Inode && stA.device == stB.device),
		strconv.FormatBool(sumA == sumB && stA.Modified/1e9 == stB.Modified/1e9))
}

// ListingGlobs returns the globs that the path of a Listing stands for. It is a glob of the user's, or a folder that a
// program listed, followed by "/*". That folder's own name may look like a glob, so both readings count.
func ListingGlobs(path string) []string {
	if dir, whole := strings.CutSuffix(path, "/*"); whole && filesys.IsGlob(dir) {
		return []string{path, filesys.QuoteGlob(dir) + "/*"}
	}
	return []string{path}
}

func listingSum(path string) digest.Sum {
	return digest.OfFields(slices.Concat(lists.Map(ListingGlobs(path), matches)...)...)
}

// matches lists what an absolute glob matches, relative to its fixed start.
func matches(glob string) []string {
	base, pattern := doublestar.SplitPattern(glob)
	names, _ := doublestar.Glob(os.DirFS(base), pattern) // A bad pattern is refused with the configuration.
	slices.Sort(names)
	return names
}

// Expand lists the files that an absolute glob matches.
func Expand(glob string) []string {
	base, _ := doublestar.SplitPattern(glob)
	var files []string
	for _, name := range matches(glob) {
		if path := filepath.Join(base, name); stat(path, true).fileType == file {
			files = append(files, path)
		}
	}
	return files
}

// Explain words changes for people, such as "inc/c.h and 2 more changed".
func Explain(root string, changes []Change) string {
	if len(changes) == 0 {
		return ""
	}
	// The comment that changed beside a real edit is not the reason.
	if i := slices.IndexFunc(changes, func(c Change) bool { return c.Verb != Commented }); i >= 0 {
		changes = lists.Without(changes, func(c Change) bool { return c.Verb == Commented })
	}
	first := Show(root, changes[0].Path)
	others := map[string]bool{}
	for _, c := range changes[1:] {
		if shown := Show(root, c.Path); shown != first {
			others[shown] = true
		}
	}
	text := first + " " + string(changes[0].Verb)
	if len(others) > 0 {
		text += " (and " + strconv.Itoa(len(others)) + " more)"
	}
	return text
}
