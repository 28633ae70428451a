package generate

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/digest"
)

// install puts a run's outputs in the tree, but for those that are there. All are written beside
// their places before the first is renamed, so a full disk leaves the old ones together.
func (s *Set) install(m *memory, a *attempt) (saved []Copy, err error) {
	var changed []string
	pending := map[string]*renameio.PendingFile{}
	for _, name := range a.Outputs.names() {
		path := followed(abs(s.Root, name))
		if digestOf(path) == a.Outputs[name] {
			continue
		}
		changed = append(changed, name)
		if p, made := a.products[name]; made {
			file, err := p.stage(path)
			if err != nil {
				return nil, fmt.Errorf("%s cannot be written: %w", name, err)
			}
			defer func() { _ = file.Cleanup() }()
			pending[name] = file
		}
	}
	for _, name := range changed {
		aside, err := s.putAside(m, name)
		if saved = append(saved, aside...); err != nil {
			return saved, fmt.Errorf("%s was left alone, as no copy of it could be saved: %w", name, err)
		}
		if file := pending[name]; file != nil {
			err = file.CloseAtomicallyReplace()
		} else {
			err = os.Remove(abs(s.Root, name))
		}
		if m.Saved = saved; err != nil {
			return saved, fmt.Errorf("%s cannot be replaced: %w", name, err)
		}
	}
	return saved, nil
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

// putAside saves an output, unless the generator is known to have made it as it is.
func (s *Set) putAside(m *memory, name string) ([]Copy, error) {
	text, err := os.ReadFile(abs(s.Root, name))
	if os.IsNotExist(err) || err == nil && m.made(name, digest.Of(text)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	path := filepath.Join(s.StateDir, "overwritten", digest.Of(text).Short(), filepath.Base(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := renameio.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	return []Copy{{File: name, Path: path, Edited: len(m.Runs) > 0}}, nil
}

// String tells the user where the file went.
func (c Copy) String() string {
	return fmt.Sprintf("%s was regenerated; what it held before is saved as %s", c.File, c.Path)
}
