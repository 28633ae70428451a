package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// Server is how other commands reach a project's running server.
type Server struct {
	PID   int      `json:"pid"`
	URL   string   `json:"url"` // without the token
	Token string   `json:"token"`
	Arch  []string `json:"arch"` // from its flag or environment
	Env   []string `json:"env"`  // see record.HashVariables
}

func serverFile(store *cache.Store, root string) statefile.File[Server] {
	return statefile.File[Server]{Path: filepath.Join(StateDir(store, root), "server.json"), Format: 1, Durable: true}
}

// FindServer returns a project's server, and whether it runs. A dead one still tells its port and token.
func FindServer(store *cache.Store, root string) (server Server, running bool) {
	file := serverFile(store, root)
	if server, _ = file.Load(); server.URL == "" { // One that cannot be read cannot be reached either.
		return Server{}, false
	}
	lock := flock.New(file.Path + ".lock")
	free, err := lock.TryRLock()
	_ = lock.Close()
	return server, err == nil && !free
}

// lookTime is far longer than FindServer holds the lock, which it does whenever a command or an editor looks for a server.
const lookTime = 500 * time.Millisecond

// Announce makes a server known until release is called, or its process ends.
func Announce(store *cache.Store, root string, server Server) (release func(), err error) {
	file := serverFile(store, root)
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(file.Path + ".lock")
	ctx, cancel := context.WithTimeout(context.Background(), lookTime)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, lookTime/50); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another kdev serves %s", root)
	} else if err != nil {
		return nil, err
	}
	if _, err := file.Load(); statefile.IsNewer(err) {
		_ = os.Remove(file.Path) // The lock shows that its server is dead.
	}
	server.PID = os.Getpid()
	return func() { _ = lock.Close() }, file.Save(server)
}
