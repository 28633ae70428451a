package statefile

import (
	"os"
	"path/filepath"
	"testing"
)

type note struct {
	Text string `json:"text,omitempty"`
}

func TestWhatEachFileHolds(t *testing.T) {
	for _, c := range []struct {
		stored, want string
		newer        bool
	}{
		{stored: `{"format": 1, "text": "a"}`, want: "a"},
		{stored: `{"version": 1, "text": "a"}`, want: "a"},
		{stored: `{"format": 2, "text": "a"}`, newer: true},
		{stored: `{"format": 2, "text": []}`, newer: true},
		{stored: `{"format": 1, "text": "a", "text": 5}`},
		{stored: `{"format": 1, "text": "a`},
		{stored: `{"text": "a"}`},
	} {
		f := File[note]{Path: filepath.Join(t.TempDir(), "note.json"), Format: 1}
		if err := os.WriteFile(f.Path, []byte(c.stored), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := f.Load(); got.Text != c.want || IsNewer(err) != c.newer || (err != nil) != c.newer {
			t.Errorf("%s: got %q, %v", c.stored, got.Text, err)
		}
		err := f.Save(note{"b"})
		if now, _ := os.ReadFile(f.Path); IsNewer(err) != c.newer || (string(now) == c.stored) != c.newer {
			t.Errorf("over %s, a write gives %s, %v", c.stored, now, err)
		}
	}
}

func TestAValueComesBack(t *testing.T) {
	for _, durable := range []bool{false, true} {
		f := File[note]{Path: filepath.Join(t.TempDir(), "new", "note.json"), Format: 3, Durable: durable}
		if got, err := f.Load(); got != (note{}) || err != nil {
			t.Errorf("a missing file gives %v, %v", got, err)
		}
		for _, want := range []note{{"a"}, {}} {
			if err := f.Save(want); err != nil {
				t.Fatal(err)
			}
			if got, err := f.Load(); got != want || err != nil {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
		}
	}
}

func TestAFileThatCannotBeReadIsNotAMissingOne(t *testing.T) {
	if _, err := (File[note]{Path: t.TempDir(), Format: 1}).Load(); err == nil {
		t.Error("a folder was read")
	}
}
