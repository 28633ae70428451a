package workspace

import (
	"path/filepath"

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
	return filepath.Join(store.StateDir("projects"), digest.Name(root))
}

// FindRoot returns the root of the project that dir is in.
func FindRoot(store *cache.Store, dir string) string {
	root, _ := FindMarkedRoot(store, dir)
	return root
}

// FindMarkedRoot also reports whether a kdev.toml, a server or git marks that root. If none does, it is dir itself.
func FindMarkedRoot(store *cache.Store, dir string) (root string, marked bool) {
	return project.FindRoot(dir, func(dir string) bool {
		_, serving := FindServer(store, dir)
		return serving
	})
}
