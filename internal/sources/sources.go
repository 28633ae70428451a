// Package sources holds what happens outside the loop and has a say in it: saved files, generators, the
// binaries that programs load, the shared cache and the cluster. Each is a [rebuild.Source].
package sources

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// Options are a server's.
type Options struct {
	// Poll makes it poll even where there are file events.
	Poll bool
	// LoadCheck loads each new binary on a local GPU.
	LoadCheck bool
}

// All returns the sources for one loop, whether it is a server or a one-shot command.
func All(options Options) []rebuild.Source {
	g := &generators{}
	g.files = &files{poll: options.Poll, generators: g}
	// Generators come before files, so that a query finds the kernels that they write.
	return []rebuild.Source{g, g.files, &runnable{loadCheck: options.LoadCheck}, &loads{}, &artifacts{}, &cluster{}, &sharedCache{}, &programs{}, &timings{}}
}

// notices drops those that have no text.
func notices(all ...model.Notice) []model.Notice {
	return slices.DeleteFunc(all, func(n model.Notice) bool { return n.Text == "" })
}
