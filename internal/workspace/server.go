package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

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
