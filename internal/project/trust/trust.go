// Package trust keeps what a user has allowed a project to do. A checkout is not consent, so it is
// stored with the user: not in the tree, and not in the cache, whose content moves between machines.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Variable, set to 1, consents to everything for one command.
const Variable = "KDEV_TRUST"

const format = 1

// decisions is the stored file. It holds hashes, since a setting may hold a secret.
type decisions struct {
	Format   int          `json:"format"`
	Root     string       `json:"root"` // only for people
	Granted  []digest.Sum `json:"granted"`
	Declined []digest.Sum `json:"declined,omitempty"`
}

// Consent is what the user had decided for one project when it was loaded. It never changes.
// The zero value allows nothing.
type Consent struct {
	// Path is the file that holds the decisions. It is "" if there is no safe place for one.
	Path string
	// Err says why no decision can be read or stored.
	Err error

	root    string
	blanket bool
	stored  decisions
}

// Blanket reports whether an environment consents to everything.
func Blanket(getenv func(string) string) bool { return getenv(Variable) == "1" }

// Load reads the decisions for a project, whose root is a real path. A damaged file grants nothing.
func Load(root string, getenv func(string) string) Consent {
	c := Consent{root: root, blanket: Blanket(getenv)}
	if c.Path, c.Err = locate(root, getenv); c.Err != nil {
		return c
	}
	data, _ := os.ReadFile(c.Path) // Most projects have none.
	var stored decisions
	switch err := json.Unmarshal(data, &stored); {
	case stored.Format > format:
		c.Err = fmt.Errorf("%s has format %d, and this kdev reads up to %d; upgrade kdev", c.Path, stored.Format, format)
	case err == nil && stored.Format == format:
		c.stored = stored
	}
	return c
}

func locate(root string, getenv func(string) string) (string, error) {
	state := getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(getenv("HOME"), ".local", "state")
	}
	folder := filepath.Join(state, "kdev", "trust")
	if !filepath.IsAbs(folder) || inside(folder, root) {
		return "", fmt.Errorf("consent must be stored outside the project; set XDG_STATE_HOME to such a folder, or set %s=1", Variable)
	}
	return filepath.Join(folder, digest.OfFields(root).String()[:32]+".json"), nil
}

// inside reports whether path, or a folder above it, really lies in root.
func inside(path, root string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if rel, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(rel) {
				return true
			}
		}
	}
	return false
}

func (c Consent) sum(r model.TrustRequest) digest.Sum {
	return digest.OfFields(c.root, string(r.Kind), r.Setting)
}

// Allows reports whether the user has consented to a request.
func (c Consent) Allows(r model.TrustRequest) bool {
	return c.blanket || slices.Contains(c.stored.Granted, c.sum(r))
}

// Undecided reports whether the user has neither allowed nor declined a request.
func (c Consent) Undecided(r model.TrustRequest) bool {
	return !c.Allows(r) && !slices.Contains(c.stored.Declined, c.sum(r))
}

// Grant stores consent to exactly these requests, in place of all earlier decisions.
func (c Consent) Grant(requests []model.TrustRequest) error {
	return c.store(decisions{Granted: c.sums(requests)})
}

// Decline notes that the user was asked for these requests and said no. What was granted stays.
func (c Consent) Decline(requests []model.TrustRequest) error {
	return c.store(decisions{Granted: c.stored.Granted, Declined: c.sums(requests)})
}

// Revoke forgets all decisions.
func (c Consent) Revoke() error {
	if c.Path == "" {
		return nil
	}
	if err := os.Remove(c.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c Consent) sums(requests []model.TrustRequest) (sums []digest.Sum) {
	for _, r := range requests {
		sums = append(sums, c.sum(r))
	}
	return sums
}

func (c Consent) store(d decisions) error {
	if c.Err != nil {
		return c.Err
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o700); err != nil {
		return err
	}
	d.Format, d.Root = format, c.root
	data, _ := json.Marshal(d) // Plain data cannot fail.
	return renameio.WriteFile(c.Path, data, 0o600)
}
