package workspace

import (
	"os"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

func TestOnlyANewerSessionIsLeftAlone(t *testing.T) {
	for stored, newer := range map[string]bool{
		`{"format": 2, "paused": true, "saves": {}}`:     true,
		`{"format": 1, "paused": true, "saves": [null]}`: false,
		`{"format": 1, "paused": tr`:                     false,
	} {
		w := Stored{t.TempDir()}
		if err := os.WriteFile(w.sessionFile().Path, []byte(stored), 0o600); err != nil {
			t.Fatal(err)
		}
		if w.Session().Paused {
			t.Errorf("%s was believed", stored)
		}
		refused := statefile.IsNewer(w.SetSession(Session{Paused: true}))
		if refused != newer || w.Session().Paused == newer {
			t.Errorf("over %s, that a write is refused is %t", stored, refused)
		}
	}
}
