package bundle

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Folders returns those of the parts and helpers. The compiler searches them, so that a part's includes still work.
func (b *Bundle) Folders() []string {
	return lists.AppendNew(nil, lists.Map(b.Files(), filepath.Dir)...)
}

// Wrap turns a job that compiles Path into one that depends on the parts. To the graph, it is
// kdev.toml with each file forced in.
func (b *Bundle) Wrap(inner *toolchain.Job) *toolchain.Job {
	job := *inner
	job.Family, job.Source = family{inner.Family, b, inner}, filepath.Join(b.Root, config.FileName)
	job.Search.Forced = slices.Concat(inner.Search.Forced, b.Files())
	job.Args = b.portable(inner.Args)
	for _, part := range b.Parts {
		for _, helper := range part.Helpers {
			job.Args = append(job.Args, "helper "+strconv.Quote(helper))
		}
		job.Args = append(job.Args, "part "+strconv.Quote(part.Src))
		for _, name := range slices.Sorted(maps.Keys(part.Subst)) {
			job.Args = append(job.Args, "subst "+strconv.Quote(name)+"="+strconv.Quote(part.Subst[name]))
		}
	}
	return &job
}

// portable puts the bundle's name for Path, which differs from one checkout to the next.
func (b *Bundle) portable(words []string) []string {
	return lists.Map(words, func(word string) string { return strings.ReplaceAll(word, b.Path, b.Name) })
}

// family is a language's own family, with the joining put before each compile.
type family struct {
	toolchain.Family
	bundle *Bundle
	inner  *toolchain.Job
}

// Open implements toolchain.Family.
func (f family) Open(_ *toolchain.Job, env toolchain.BuildEnv) toolchain.Session {
	s := &session{Bundle: f.bundle, live: env.Live, roots: env.Roots}
	env.Live = io.Discard // Its positions would be those of the joined source.
	// Path goes with the checkout, and __FILE__ would embed it.
	env.Roots = append(slices.Clip(env.Roots), filepath.Dir(f.bundle.Path))
	s.inner = f.Family.Open(f.inner, env)
	return s
}
