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

func (st Stored) pinsFile() string { return filepath.Join(st.dir, "pins.json") }

func (st Stored) readPins() (p pins) {
	data, _ := os.ReadFile(st.pinsFile())
	_ = json.Unmarshal(data, &p) // None were stored.
	return p
}

// Pins returns the names of the kernels that are rebuilt whatever the cap.
func (st Stored) Pins() []string { return st.readPins().Kernels }

// SetPins stores the pins.
func (st Stored) SetPins(names []string) error {
	if found := st.readPins().Format; found > pinsFormat {
		return &cache.NewerFormatError{Path: st.pinsFile(), Found: found, Supported: pinsFormat}
	}
	data, _ := json.Marshal(pins{pinsFormat, names}) // Plain data cannot fail.
	return renameio.WriteFile(st.pinsFile(), data, 0o600)
}
