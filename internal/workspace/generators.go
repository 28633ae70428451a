package workspace

import "github.com/kdev-tools/kdev/internal/generate"

// Generators returns the project's [[generate]] entries.
func (w *Workspace) Generators() *generate.Set {
	return &generate.Set{
		Root: w.Root, Config: w.Config, Env: w.Env, Store: w.Store, StateDir: w.StateDir,
		Skip: w.Project.SkipFolder, Quote: Quote,
	}
}
