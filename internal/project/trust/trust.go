// Package trust keeps what a user has allowed a project to do. A checkout is not consent, so it is
// stored with the user: not in the tree, and not in the cache, whose content moves between machines.
package trust

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// Variable, set to 1, consents to everything for one command.
const Variable = "KDEV_TRUST"

// decisions is the stored file. It holds hashes, since a setting may hold a secret.
type decisions struct {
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
	if c.Path, c.Err = locate(root, getenv); c.Err == nil {
		c.stored, c.Err = c.file().Load()
	}
	return c
}

func (c Consent) file() statefile.File[decisions] {
	return statefile.File[decisions]{Path: c.Path, Format: 1, Durable: true}
}

// locate returns the path of a project's decisions.
func locate(root string, getenv func(string) string) (string, error) {
	state := getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(getenv("HOME"), ".local", "state")
	}
	folder := filepath.Join(state, "kdev", "trust")
	if !filepath.IsAbs(folder) || inside(folder, root) {
		return "", fmt.Errorf("consent must be stored outside the project; set XDG_STATE_HOME to such a folder, or set %s=1", Variable)
	}
	return filepath.Join(folder, digest.Name(root)+".json"), nil
}

// inside reports whether path, or a folder above it, really lies in root.
func inside(path, root string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil && filesys.Within(target, root) {
			return true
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
	return c.store(decisions{Granted: lists.Map(requests, c.sum)})
}

// Decline notes that the user was asked for these requests and said no. What was granted stays.
func (c Consent) Decline(requests []model.TrustRequest) error {
	return c.store(decisions{Granted: c.stored.Granted, Declined: lists.Map(requests, c.sum)})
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

func (c Consent) store(d decisions) error {
	if c.Err != nil {
		return c.Err
	}
	d.Root = c.root
	return c.file().Save(d)
}
