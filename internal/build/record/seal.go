package record

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Seal is the first rung for a whole project at once: it is unbroken for as long as every file has
// the status that it had, and every other fact holds. It reads no file, so any doubt breaks it.
type Seal struct {
	Paths  []string
	Stamps []Stamp // zero where nothing is there
	Facts  []byte  // those that are not about a file's content
}

// Sealer gathers what a Seal is to cover. It is safe for concurrent use.
type Sealer struct {
	mu sync.Mutex
	// stamps holds the status at which a record was found to hold, and nil for any other path.
	stamps   map[string]*Stamp
	facts    map[Fact]bool
	sections map[*Fact]bool // by their first fact, since kernels share them
	spoilt   bool
}

// NewSealer returns a Sealer that covers nothing yet.
func NewSealer() *Sealer {
	return &Sealer{stamps: map[string]*Stamp{}, facts: map[Fact]bool{}, sections: map[*Fact]bool{}}
}

// AddPaths covers files, the names in folders, and paths that lead nowhere.
func (s *Sealer) AddPaths(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addPaths(paths)
}

func (s *Sealer) addPaths(paths []string) {
	for _, path := range paths {
		if _, known := s.stamps[path]; !known {
			s.stamps[path] = nil
		}
	}
}

// AddRecord covers a record that was just found to hold for cmd.
func (s *Sealer) AddRecord(r *Record, cmd toolchain.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, section := range [][]Fact{r.Inside, r.Outside} {
		if len(section) == 0 || s.sections[&section[0]] {
			continue
		}
		if outside := i == 1; outside {
			s.sections[&section[0]] = true
		}
		for _, f := range section {
			s.add(f, cmd)
		}
	}
}

func (s *Sealer) add(f Fact, cmd toolchain.Command) {
	switch {
	case f.IsFile():
		known := s.stamps[f.Path]
		s.spoilt, s.stamps[f.Path] = s.spoilt || f.recent || known != nil && *known != f.Stamp, &f.Stamp
	case f.Kind == Variables: // Whoever uses the seal compares the whole environment.
	case f.Kind == Program:
		found, absent := proc.LookPath(f.Path, cmd.Dir, cmd.Getenv("PATH"))
		s.spoilt = s.spoilt || found != f.Value
		s.addPaths(append(absent, found))
	default:
		s.facts[f] = true
	}
}

// Seal fails unless all that was gathered had settled by the time that the gathering began.
func (s *Sealer) Seal(began time.Time) (seal Seal, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, verified := range s.stamps {
		now := stat(path, true).Stamp
		if s.spoilt || now.Changed > began.Add(-settleTime).UnixNano() || verified != nil && *verified != now {
			return Seal{}, false
		}
		seal.Paths, seal.Stamps = append(seal.Paths, path), append(seal.Stamps, now)
	}
	var facts []Fact
	for f := range s.facts {
		facts = append(facts, f)
	}
	seal.Facts = Encode(facts, PathMap{})
	return seal, true
}

// Unbroken checks a seal against the disk.
func (s *StatCache) Unbroken(seal Seal) bool {
	if len(seal.Paths) != len(seal.Stamps) {
		return false
	}
	var broken atomic.Bool
	var workers sync.WaitGroup
	share := len(seal.Paths)/runtime.GOMAXPROCS(0) + 1
	for from := 0; from < len(seal.Paths); from += share {
		workers.Go(func() {
			for i := from; i < min(from+share, len(seal.Paths)) && !broken.Load(); i++ {
				if stat(seal.Paths[i], true).Stamp != seal.Stamps[i] {
					broken.Store(true)
				}
			}
		})
	}
	workers.Wait()
	facts, err := Decode(seal.Facts, PathMap{})
	return err == nil && !broken.Load() && !slices.ContainsFunc(facts, func(f Fact) bool {
		level, _ := s.check(&f, toolchain.Command{})
		return level > Restamped
	})
}
