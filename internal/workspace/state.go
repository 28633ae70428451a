package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// OpenStore opens the cache that an environment names.
func OpenStore(env []string) (*cache.Store, error) {
	dir, err := cache.DefaultDir(toolchain.Command{Env: env}.Getenv)
	if err != nil {
		return nil, err
	}
	return cache.Open(dir)
}

// StateDir holds what lasts of a project: its history, pins and recorded commands.
func StateDir(store *cache.Store, root string) string {
	return filepath.Join(store.StateDir("projects"), digest.OfFields(root).String()[:32])
}

// FindRoot returns the root of the project that dir is in.
func FindRoot(store *cache.Store, dir string) string {
	return project.FindRoot(dir, func(dir string) bool {
		_, serving := FindServer(store, dir)
		return serving
	})
}

// Server is how other commands reach a project's running server.
type Server struct {
	Format int      `json:"format"`
	PID    int      `json:"pid"`
	URL    string   `json:"url"` // without the token
	Token  string   `json:"token"`
	Arch   []string `json:"arch"` // from its flag or environment
	Env    []string `json:"env"`  // see record.HashVariables
}

const serverFormat = 1

func serverFile(store *cache.Store, root string) string {
	return filepath.Join(StateDir(store, root), "server.json")
}

// FindServer returns a project's server, and whether it runs. A dead one still tells its port and token.
func FindServer(store *cache.Store, root string) (server Server, running bool) {
	path := serverFile(store, root)
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &server) != nil || server.Format != serverFormat {
		return Server{}, false
	}
	lock := flock.New(path + ".lock")
	free, err := lock.TryRLock()
	_ = lock.Close()
	return server, err == nil && !free
}

// Announce makes a server known until release is called, or its process ends.
func Announce(store *cache.Store, root string, server Server) (release func(), err error) {
	path := serverFile(store, root)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, fmt.Errorf("another kdev serves %s", root)
	}
	server.Format, server.PID = serverFormat, os.Getpid()
	data, _ := json.Marshal(server) // Plain data cannot fail.
	return func() { _ = lock.Close() }, renameio.WriteFile(path, data, 0o600)
}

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
