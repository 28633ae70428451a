package record

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// tick is how far a file's time stamp can lag the clock: one kernel tick at 100 Hz, and a margin.
const tick = 12 * time.Millisecond

// WaitForClockTick waits until every change that the StatCache saw lies clearly in the past, so that it
// cannot be taken for one made during the compile that follows.
func (s *StatCache) WaitForClockTick() {
	s.mu.Lock()
	wait := time.Until(time.Unix(0, s.newest).Add(tick))
	s.mu.Unlock()
	time.Sleep(min(wait, tick))
}

// Modification is the activity among a record's paths since some moment. The zero Modification means none.
// Clocks can be wrong, so a Modification that is the same before and after a run also means none.
type Modification struct {
	Sum  digest.Sum
	Path string // one of the paths
}

// modificationFinder collects a Modification.
type modificationFinder struct {
	since int64
	// strict holds the folders in which any new name may have replaced a folder. Those above a project are too busy.
	strict PathMap
	hash   digest.Stream
	first  string
	walked map[string]bool
}

func (m *modificationFinder) after(stamp int64) bool {
	if stamp%1e9 == 0 { // The file system counts whole seconds.
		stamp += int64(stampTrustAge)
	}
	return stamp >= m.since
}

func (m *modificationFinder) note(path string, stamp Stamp) {
	m.hash.Text(fmt.Sprint(path, stamp))
	if m.first == "" {
		m.first = path
	}
}

// walk notices links that were retargeted and folders that were renamed on the way to path.
func (m *modificationFinder) walk(path string) {
	for ; path != "" && !m.walked[path]; path = parentOf(path) {
		m.walked[path] = true
		st := stat(path, false)
		// Adding a file to a folder sets both of its times; renaming it sets one.
		if m.after(st.Changed) && (st.fileType == symlink || st.fileType == folder && st.Changed != st.Modified) {
			m.note(path, st.Stamp)
		} else if st.fileType == folder && m.after(st.Changed) && m.strict.Contains(filepath.Dir(path)) && m.after(stat(path+"/..", true).Changed) {
			m.note(path, Stamp{}) // It may have been renamed, and then added to.
		}
		if st.fileType != symlink {
			continue
		}
		const maxLinks = 4096 // ends a loop of links that spell ever longer paths
		if target, err := os.Readlink(path); err == nil && len(path) < maxLinks {
			dir, _ := filepath.Split(path)
			m.walk(toolchain.Command{Dir: dir}.Abs(target))
		}
	}
}

// Scope says which facts a Modification covers.
type Scope uint8

// The scopes.
const (
	// Everything is for the time in which a preprocessor runs.
	Everything Scope = iota
	// OwnProbes leaves out folders in which only the system's headers tested for a name, in vain.
	OwnProbes
	// Reread leaves out all folders in which __has_include found nothing, as builds write into those.
	Reread
)

// ModifiedSince looks for paths that were touched since a moment, even if they were put back.
// earlier is a StatCache from before that moment: comparing with it needs no clock.
func (d *Description) ModifiedSince(since time.Time, earlier *StatCache, scope Scope) Modification {
	s := modificationFinder{since: since.Add(-tick).UnixNano(), walked: map[string]bool{}}
	if scope == Everything {
		s.strict = d.roots
	}
	for f := range d.Facts() {
		if !f.IsFile() && f.Kind != Link && f.Kind != Type {
			continue
		}
		s.walk(f.Path)
		if now := stat(f.Path, true); f.IsFile() && (s.after(now.Changed) || now.Stamp != f.Stamp || earlier.sawOther(f.Path, now)) ||
			f.Kind == Type && now.fileType == file && s.after(now.Changed) {
			s.note(f.Path, now.Stamp)
		} else if scope == Everything && now.fileType == folder && f.Kind == Type && s.after(now.Changed) {
			s.note(f.Path, Stamp{}) // The preprocessor may have found no such folder.
		}
	}
	if d.vanished != "" {
		s.note(d.vanished, Stamp{})
	}
	now := earlier.disk.NewStatCache()
	for _, path := range map[Scope][]string{Everything: d.probed, OwnProbes: d.ownProbes}[scope] {
		if dir, name := now.firstMissing(path); name != "" && s.after(now.stat(dir).Changed) {
			s.note(dir, Stamp{})
		}
	}
	if s.first == "" {
		return Modification{}
	}
	return Modification{Sum: s.hash.Sum(), Path: s.first}
}

// sawOther reports whether the StatCache has seen a path with another status.
func (s *StatCache) sawOther(path string, now status) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, seen := s.statuses[path]
	return seen && *before != now
}
