// Package sources is all that lies outside the loop, and joins it to the loop. Saved files, generators, the binaries
// that programs load, running programs and the shared cache are each a [rebuild.Source]. The compilers, here
// and on a cluster, are its [rebuild.Builder].
package sources

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// Options choose what a loop does by itself. The zero value is for a one-shot command.
type Options struct {
	// Watch makes it a server. The rest is for a server only.
	Watch bool
	// Poll makes it poll even where there are file events.
	Poll bool
	// LoadCheck loads each new binary on a local GPU.
	LoadCheck bool
	// Exec has no Line if there is no command to run.
	Exec Exec
}

// Start begins a loop with the real compilers and all the sources.
func Start(ws *workspace.Workspace, options Options) (*rebuild.Loop, error) {
	b, g := &builder{cluster: &cluster{}}, &generators{}
	g.files = &files{poll: options.Poll, generators: g}
	loop := rebuild.Options{Watch: options.Watch, Builder: b}
	// Generators come before files, so that a query finds the kernels that they write.
	loop.Sources = []rebuild.Source{g, g.files, &runnable{loadCheck: options.LoadCheck}, &loads{}, &artifacts{}, b.cluster, &sharedCache{}, &programs{}, &timings{}}
	if options.Watch {
		b.warm = newWarmth(ws)
	}
	if options.Exec.Line != "" {
		loop.Exec, g.files.hostSources = options.Exec, hostSources{}
	}
	return rebuild.Start(ws, loop)
}

// notices drops those that have no text.
func notices(all ...model.Notice) []model.Notice {
	return slices.DeleteFunc(all, func(n model.Notice) bool { return n.Text == "" })
}

// firstOf words some messages as one notice, and is "" for none.
func firstOf(messages []string) string {
	if len(messages) > 1 {
		return fmt.Sprintf("%s (and %d more)", messages[0], len(messages)-1)
	}
	return strings.Join(messages, "")
}
