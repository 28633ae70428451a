// Package sandbox compiles a kernel as it would be if some files held other contents. It never writes in the user's tree.
package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/bundle"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Changes gives files other contents, by real path. A nil content removes the file.
type Changes map[string][]byte

// Sandbox compiles variations of one kernel, one at a time. They all happen at one path, so that
// __FILE__ is the same in each, and the engine finds them again for the next question.
type Sandbox struct {
	// Files holds what the kernel may read of the project, by real path, as it was when the sandbox opened.
	Files map[string][]byte

	w       *workspace.Workspace
	kernel  *project.Kernel
	tree    *tree
	lock    *cache.Lock
	changes Changes // what the tree holds in place of Files
}

// Open waits until no other sandbox has a kernel of this name. files are those that it may read. Of these,
// the ones in the project can be changed, and so can the real paths in also, wherever they are.
func Open(ctx context.Context, w *workspace.Workspace, k *project.Kernel, files []string, also ...string) (*Sandbox, error) {
	if k.Blocked != "" {
		return nil, fmt.Errorf("%s: %s", k.Name, k.Blocked)
	}
	s := &Sandbox{w: w, kernel: w.Current(k), Files: map[string][]byte{}}
	id := digest.OfFields("mirror", w.Root, k.Name)
	var err error
	if s.lock, err = w.Store.Lock(ctx, cache.Key(id), nil); err != nil {
		return nil, err
	}
	if s.tree, err = newTree(filepath.Join(w.StateDir, "mirror", id.Short())); err == nil {
		err = s.fill(files, also)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot mirror the tree in the cache: %w", err)
	}
	return s, nil
}

// fill copies the files, because GCC follows a link to a system header back out of the mirror.
func (s *Sandbox) fill(files, also []string) error {
	job := s.kernel.Job
	outside := lists.Without(also, func(path string) bool { return filesys.Within(path, s.w.Root) })
	if err := s.tree.prepare(job, s.w.Root, outside); err != nil {
		return err
	}
	for _, path := range slices.Concat([]string{job.Source}, also, files) {
		real := filesys.Real(path)
		beside := slices.ContainsFunc(outside, func(other string) bool { return filesys.Within(real, filepath.Dir(other)) })
		if path != job.Source && !filesys.Within(real, s.w.Root) && !beside {
			continue
		}
		if _, err := s.tree.reach(path); err != nil {
			return err
		}
		if _, known := s.Files[real]; known || slices.Contains(job.OptionFiles, path) {
			continue
		}
		if content, err := os.ReadFile(real); err == nil {
			s.Files[real] = content
			if err := s.tree.put(real, content); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sources lists the source files that a compile read, as the compiler spelled them.
func Sources(result *engine.Result) (paths []string) {
	if result.Record != nil {
		for fact := range result.Record.Facts() {
			if fact.Kind == record.Source {
				paths = append(paths, fact.Path)
			}
		}
	}
	return paths
}

// Close removes the mirror.
func (s *Sandbox) Close() {
	if s.tree != nil {
		s.tree.remove()
	}
	s.lock.Unlock()
	// The engine explains its next miss by the record that it used last, which must be the user's.
	s.w.Engine.NewChecker().Check(s.w.Request(s.kernel))
}

// arrange makes the mirror differ from the project in just these ways, and returns the kernel's job there.
// For a bundle, that job compiles the joined source, and still has to be wrapped.
func (s *Sandbox) arrange(c Changes, flags []string) (*toolchain.Job, *bundle.Bundle, error) {
	contents := Changes{}
	for path := range s.changes {
		if contents[path] = s.Files[path]; contents[path] == nil {
			contents[path], _ = os.ReadFile(path)
		}
	}
	maps.Copy(contents, c)
	s.changes = maps.Clone(c)
	for path, content := range contents {
		if content != nil && slices.Contains(s.kernel.Job.OptionFiles, path) {
			content = []byte(s.tree.into(string(content)))
		}
		if err := s.tree.put(path, content); err != nil {
			return nil, nil, err
		}
	}
	if s.kernel.Bundle == nil {
		job, err := s.tree.job(s.kernel.Job, flags)
		if err == nil && slices.ContainsFunc(s.kernel.Job.OptionFiles, func(path string) bool { return c[path] != nil }) {
			err = s.w.Project.CheckOptionFiles(job)
		}
		return job, nil, err
	}
	joined, job := *s.kernel.Bundle, *s.kernel.Job
	joined.Root, joined.Path = s.tree.base+joined.Root, filepath.Join(s.tree.base, ".kdev-bundle", filepath.Base(joined.Path))
	job.Command.Args = slices.Clone(job.Command.Args)
	const placeholder = "\x00" // The joined source may be in the project, whose paths are about to move.
	replace := func(args []string, old, new string) {
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], old, new)
		}
	}
	replace(job.Command.Args, s.kernel.Bundle.Path, placeholder)
	cmd := s.tree.command(&job, flags)
	replace(cmd.Args, placeholder, joined.Path)
	inner, err := job.Family.Parse(cmd)
	return inner, &joined, err
}

// Result is the outcome of compiling a variation.
type Result struct {
	Code     *gpubin.Binary // nil if it did not compile
	Artifact string
	Failure  model.Diagnostic
	// Unobserved says that kdev cannot see which files the compiler read, so it may have read the originals.
	Unobserved bool
}

// Compile builds the kernel with some files changed, and with more flags.
func (s *Sandbox) Compile(ctx context.Context, c Changes, flags ...string) (*Result, error) {
	job, joined, err := s.arrange(c, flags)
	if err != nil {
		return nil, err
	}
	req := s.w.Request(s.kernel)
	req.Job, req.Paths, req.Shared, req.Deps = job, record.PathMap{Root: s.tree.base + s.w.Root}, nil, slices.Clone(req.Deps)
	if joined != nil {
		req.Job = joined.Wrap(job)
	}
	for i, glob := range req.Deps {
		req.Deps[i] = s.tree.into(glob)
	}
	result, err := s.w.Engine.Build(ctx, req)
	if err != nil {
		return nil, err
	}
	r := &Result{Unobserved: result.Record == nil}
	for _, path := range Sources(result) {
		if _, changed := c[filesys.Real(path)]; changed {
			return nil, fmt.Errorf("the command reads %s by a path that kdev cannot redirect", s.w.Show(path))
		}
	}
	if result.Status != engine.Good {
		r.Failure.Message = "the compiler failed"
		if first := model.FirstError(s.w.Results().Diagnostics(s.kernel, []byte(s.tree.outOf(string(result.Log()))))); first != nil {
			r.Failure = *first
		}
		return r, nil
	}
	r.Artifact = s.w.Store.Path(result.Artifact)
	r.Code, err = s.w.History.Code(result.Artifact, r.Artifact, workspace.Producer(s.kernel))
	return r, err
}
