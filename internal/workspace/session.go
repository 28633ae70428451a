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

const sessionFormat = 1

// Session is what a server leaves to the next.
type Session struct {
	Format  int                 `json:"format"`
	Paused  bool                `json:"paused,omitempty"`
	Saves   []*model.Save       `json:"saves"` // oldest first
	Kernels map[string]Standing `json:"kernels"`
}

func sessionFile(stateDir string) string { return filepath.Join(stateDir, "session.json") }

// Session returns an empty one if none is stored, or if that is damaged or newer than this kdev.
func (st Stored) Session() Session {
	var s Session
	data, err := os.ReadFile(sessionFile(st.dir))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil || s.Format != sessionFormat || slices.Contains(s.Saves, nil) {
		slog.Debug("no earlier session", "format", s.Format, "error", err)
		return Session{}
	}
	return s
}

// SetSession stores a session, unless that would replace one of a newer format.
func (st Stored) SetSession(s Session) error {
	path := sessionFile(st.dir)
	var stored struct {
		Format int `json:"format"`
	}
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &stored) == nil && stored.Format > sessionFormat {
		return &cache.NewerFormatError{Path: path, Found: stored.Format, Supported: sessionFormat}
	}
	s.Format = sessionFormat
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return filesys.ReplacePrivate(path, data)
}
