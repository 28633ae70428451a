package workspace

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

type pins struct {
	Format  int      `json:"format"`
	Kernels []string `json:"kernels"`
}

const pinsFormat = 1

func (w *Workspace) pinsFile() string { return filepath.Join(w.StateDir, "pins.json") }

func (w *Workspace) readPins() (p pins) {
	data, _ := os.ReadFile(w.pinsFile())
	_ = json.Unmarshal(data, &p) // None were stored.
	return p
}

// Pins returns the names of the kernels that are rebuilt whatever the cap.
func (w *Workspace) Pins() []string { return w.readPins().Kernels }

// SetPins stores the pins.
func (w *Workspace) SetPins(names []string) error {
	if found := w.readPins().Format; found > pinsFormat {
		return &cache.NewerFormatError{Path: w.pinsFile(), Found: found, Supported: pinsFormat}
	}
	data, _ := json.Marshal(pins{pinsFormat, names}) // Plain data cannot fail.
	return renameio.WriteFile(w.pinsFile(), data, 0o600)
}
