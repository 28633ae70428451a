package workspace

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Stored is what a server keeps for the next one: its pins and its session.
type Stored struct{ dir string }

// The files, and the version of each one's format.
const (
	pinsFile, pinsFormat       = "pins.json", 1
	sessionFile, sessionFormat = "session.json", 1
)

type pins struct {
	Format  int      `json:"format"`
	Kernels []string `json:"kernels"`
}

// Session is what a server leaves to the next.
type Session struct {
	Format  int                 `json:"format"`
	Paused  bool                `json:"paused,omitempty"`
	Saves   []*model.Save       `json:"saves"` // oldest first
	Kernels map[string]Standing `json:"kernels"`
}

// Pins returns the names of the kernels that are rebuilt whatever the cap.
func (st Stored) Pins() []string {
	var p pins
	data, _ := os.ReadFile(filepath.Join(st.dir, pinsFile))
	_ = json.Unmarshal(data, &p) // None were stored.
	return p.Kernels
}

// SetPins stores the pins.
func (st Stored) SetPins(names []string) error {
	return replaceUnlessNewer(filepath.Join(st.dir, pinsFile), pinsFormat, pins{pinsFormat, names})
}

// Session returns an empty one if none is stored, or if that is damaged or newer than this kdev.
func (st Stored) Session() Session {
	var s Session
	data, err := os.ReadFile(filepath.Join(st.dir, sessionFile))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil || s.Format != sessionFormat || slices.Contains(s.Saves, nil) {
		slog.Debug("no earlier session", "format", s.Format, "error", err)
		return Session{}
	}
	return s
}

// SetSession stores a session.
func (st Stored) SetSession(s Session) error {
	s.Format = sessionFormat
	return replaceUnlessNewer(filepath.Join(st.dir, sessionFile), sessionFormat, s)
}

// replaceUnlessNewer leaves a file of a newer format alone, with a *cache.NewerFormatError.
func replaceUnlessNewer[T pins | Session](path string, format int, value T) error {
	var stored struct {
		Format int `json:"format"`
	}
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &stored) == nil && stored.Format > format {
		return &cache.NewerFormatError{Path: path, Found: stored.Format, Supported: format}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return filesys.ReplacePrivate(path, data)
}
