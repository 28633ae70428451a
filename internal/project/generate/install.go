package generate

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// installation is what a run did to the tree.
type installation struct {
	written []string
	saved   copies
}

// copies are generated files as they were before kdev overwrote them.
type copies struct {
	Dir   string   `json:"dir"`   // holds each under its name
	Files []string `json:"files"` // from the root
	// Edited is false before the generator's first run, when the files may only have been out of date.
	Edited bool `json:"edited,omitempty"`
}

// install puts a run's outputs in the tree, but for those that are there. All are written beside
// their places before the first is renamed, so a full disk leaves the old ones together.
func (s *Set) install(m *memory, a *attempt) (done installation, err error) {
	var changed []string
	pending := map[string]*renameio.PendingFile{}
	for _, name := range a.Outputs.names() {
		path := filesys.Real(filesys.Abs(s.Root, name))
		if digestOf(path) == a.Outputs[name] {
			continue
		}
		changed = append(changed, name)
		if p, made := a.products[name]; made {
			file, err := p.stage(path)
			if err != nil {
				return done, fmt.Errorf("%s cannot be written: %w", name, err)
			}
			defer func() { _ = file.Cleanup() }()
			pending[name] = file
		}
	}
	if done.saved, err = s.putAside(m, changed); err != nil {
		return installation{}, fmt.Errorf("its outputs were left alone, as no copy of them could be saved: %w", err)
	}
	for _, name := range changed {
		if file := pending[name]; file != nil {
			err = file.CloseAtomicallyReplace()
		} else {
			err = os.Remove(filesys.Abs(s.Root, name))
		}
		if err != nil {
			return done, fmt.Errorf("%s cannot be replaced: %w", name, err)
		}
		done.written, m.Saved = append(done.written, name), done.saved
	}
	return done, nil
}

func (p product) stage(path string) (*renameio.PendingFile, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(p.mode), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(p.text); err != nil {
		_ = file.Cleanup()
		return nil, err
	}
	return file, nil
}

// putAside saves those of some outputs that the generator is not known to have made as they are.
func (s *Set) putAside(m *memory, names []string) (saved copies, err error) {
	for _, name := range names {
		text, err := os.ReadFile(filesys.Abs(s.Root, name))
		if os.IsNotExist(err) || err == nil && m.made(name, digest.Of(text)) {
			continue
		} else if err != nil {
			return saved, err
		}
		if saved.Dir == "" {
			saved = copies{Dir: filepath.Join(s.StateDir, "overwritten", time.Now().Format("20060102-150405.000000")), Edited: len(m.Runs) > 0}
		}
		if err := os.MkdirAll(filepath.Dir(saved.path(name)), 0o700); err != nil {
			return saved, err
		}
		if err := renameio.WriteFile(saved.path(name), text, 0o600); err != nil {
			return saved, err
		}
		saved.Files = append(saved.Files, name)
	}
	return saved, nil
}

// path keeps an output that lies above the root inside Dir.
func (c copies) path(name string) string { return filepath.Join(c.Dir, filepath.Join("/", name)) }

// String tells the user where the files went.
func (c copies) String() string {
	what, where := "the old ", c.path(c.Files[0])
	if c.Edited {
		what = "your edit to "
	}
	if len(c.Files) > 1 {
		where = c.Dir
	}
	return what + model.Some(c.Files, maxNames) + " is saved in " + where
}
