package workspace

import (
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// Stored is what a server keeps for the next one: its pins and its session.
type Stored struct{ dir string }

type pins struct {
	Kernels []string `json:"kernels"`
}

// Session is what a server leaves to the next.
type Session struct {
	Paused  bool                `json:"paused,omitempty"`
	Saves   []*model.Save       `json:"saves"` // oldest first
	Kernels map[string]Standing `json:"kernels"`
}

func (st Stored) pinsFile() statefile.File[pins] {
	return statefile.File[pins]{Path: filepath.Join(st.dir, "pins.json"), Format: 1}
}

func (st Stored) sessionFile() statefile.File[Session] {
	return statefile.File[Session]{Path: filepath.Join(st.dir, "session.json"), Format: 1}
}

// Pins returns the names of the kernels that are rebuilt whatever the cap.
func (st Stored) Pins() []string {
	p, err := st.pinsFile().Load()
	debuglog.Ignore(err, "read the pins")
	return p.Kernels
}

// SetPins stores the pins.
func (st Stored) SetPins(names []string) error { return st.pinsFile().Save(pins{names}) }

// Session returns an empty one if none is stored, or if that is damaged or newer than this kdev.
func (st Stored) Session() Session {
	s, err := st.sessionFile().Load()
	debuglog.Ignore(err, "read the last session")
	if slices.Contains(s.Saves, nil) {
		return Session{}
	}
	return s
}

// SetSession stores a session.
func (st Stored) SetSession(s Session) error { return st.sessionFile().Save(s) }
