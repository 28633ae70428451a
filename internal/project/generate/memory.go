package generate

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// maxRuns covers switching among a few branches without running the generator again.
const maxRuns = 16

// memory is what lasts of one generator. Losing it costs one run.
type memory struct {
	// Baseline is the latest state of its files in which no drift showed.
	Baseline *fileSums `json:"baseline,omitempty"`
	// Regenerated says that the baseline's outputs changed along with its inputs.
	Regenerated bool     `json:"regenerated,omitempty"`
	Runs        []run    `json:"runs,omitempty"` // the latest first
	Failure     *failure `json:"failure,omitempty"`
	// Found are the undeclared files that its runs have read.
	Found []string `json:"found,omitempty"`
	// Saved are the copies that its latest change to the tree made.
	Saved copies `json:"saved,omitzero"`
}

// run is what a generator made of some inputs. A file that it deleted has the zero sum.
type run struct {
	Inputs  sums `json:"inputs"`
	Outputs sums `json:"outputs"`
}

// failure stands for as long as the generator's files stay as they were.
type failure struct {
	fileSums
	Reason string `json:"reason"`
	Log    string `json:"log"`
}

func (m *memory) recall(inputs sums) *run {
	if i := slices.IndexFunc(m.Runs, func(r run) bool { return maps.Equal(r.Inputs, inputs) }); i >= 0 {
		return &m.Runs[i]
	}
	return nil
}

func (m *memory) add(latest run) {
	others := slices.DeleteFunc(m.Runs, func(r run) bool { return maps.Equal(r.Inputs, latest.Inputs) })
	m.Runs, m.Failure = slices.Insert(lists.First(others, maxRuns-1), 0, latest), nil
}

// made reports whether some run gave a file this content.
func (m *memory) made(name string, sum digest.Sum) bool {
	return slices.ContainsFunc(m.Runs, func(r run) bool { return r.Outputs[name] == sum })
}

// key tells generators apart. It leaves out run, which does not change what they make.
func (s *Set) key(g *config.Generator) digest.Sum {
	return digest.OfFields(s.Root, strings.Join(g.Cmd, "\x00"), strings.Join(g.Inputs, "\x00"), strings.Join(g.Outputs, "\x00"))
}

func (s *Set) lock(ctx context.Context, g *config.Generator, purpose string) (*cache.Lock, error) {
	return s.Store.Lock(ctx, cache.Key(digest.OfFields("generator", purpose, s.key(g).String())), nil)
}

// remember lets use read and change a generator's memory, while no other process can.
// A memory that cannot be read or written leaves the generator unknown, which is safe.
func (s *Set) remember(g *config.Generator, use func(*memory)) {
	if lock, err := s.lock(context.Background(), g, "memory"); err == nil {
		defer lock.Unlock()
	}
	file := statefile.File[memory]{Path: filepath.Join(s.StateDir, "generators", s.key(g).String()[:32]+".json"), Format: 1, Durable: true}
	m, err := file.Load()
	use(&m)
	debuglog.Ignore(errors.Join(err, file.Save(m)), "remember a generator")
}
