package sandbox

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// tree is a second view of the file system, in which files can be replaced without a write in
// the user's tree. base+path stands for path. The folders on the way to a file of interest are
// real, and all else is a link to the original, so every relative path leads where it did.
type tree struct {
	base   string
	opened map[string]bool
	// moved are the folders whose paths a command must spell inside the mirror.
	moved []string
}

func newTree(base string) (*tree, error) {
	if err := os.RemoveAll(base); err != nil { // A killed kdev may have left one.
		return nil, err
	}
	if err := os.MkdirAll(base, 0o700); err != nil {
		return nil, err
	}
	return &tree{base: filesys.Real(base), opened: map[string]bool{}}, nil
}

func (t *tree) remove() { _ = os.RemoveAll(t.base) } // The next one clears what is left.

// open makes a real folder in the mirror for a real folder outside, whose parent is open.
func (t *tree) open(dir string) error {
	if t.opened[dir] {
		return nil
	}
	if dir != "/" {
		_ = os.Remove(t.base + dir) // Mkdir reports a link that stayed.
		if err := os.Mkdir(t.base+dir, 0o700); err != nil {
			return err
		}
	}
	t.opened[dir] = true
	entries, _ := os.ReadDir(dir) // One that cannot be listed can still be passed through.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target := path
		if entry.Type() == fs.ModeSymlink {
			if target, _ = os.Readlink(path); filepath.IsAbs(target) || target == "" {
				target = t.base + target
			}
		}
		if err := os.Symlink(target, t.base+path); err != nil {
			return err
		}
	}
	return nil
}

// maxLinks is where Linux gives up on a path.
const maxLinks = 40

// reach opens every folder on the way to a path, through links too, and returns its real path.
func (t *tree) reach(path string) (string, error) {
	real, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		if err := t.open(real); err != nil {
			return "", err
		}
		next := filepath.Join(real, rest[0])
		target, err := os.Readlink(next)
		rest = rest[1:]
		if err != nil {
			real = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "follow", Path: path, Err: errors.New("too many links")}
		}
		rest = append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, nil
}

// put replaces a file in the mirror; nil content removes it.
func (t *tree) put(path string, content []byte) error {
	real, err := t.reach(path)
	if err != nil {
		return err
	}
	if err := os.Remove(t.base + real); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if content == nil {
		return nil
	}
	for _, dir := range t.moved {
		for _, opener := range []string{`include "`, `include <`} {
			content = bytes.ReplaceAll(content, []byte(opener+dir+"/"), []byte(opener+t.base+dir+"/"))
		}
	}
	// O_EXCL follows no link, so this can never write to the original.
	file, err := os.OpenFile(t.base+real, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	// GCC takes identical #pragma once files for one if their times match.
	if info, err := os.Stat(real); err == nil {
		return os.Chtimes(t.base+real, info.ModTime(), info.ModTime())
	}
	return nil
}

// into respells the paths in an argument for the mirror.
func (t *tree) into(text string) string {
	for _, dir := range t.moved {
		text = record.PathMap{Root: t.base + dir}.Expand(record.PathMap{Root: dir}.Normalize(text))
	}
	return text
}

// outOf undoes into.
func (t *tree) outOf(text string) string { return strings.ReplaceAll(text, t.base+"/", "/") }

// prepare prepares the mirror for a job. The root moves, and any other folder through which the job can find a file in it, or one of outside.
func (t *tree) prepare(job *toolchain.Job, root string, outside []string) error {
	t.moved = []string{root}
	folders := []string{job.Command.Dir, filepath.Dir(job.Source)}
	for _, path := range outside {
		folders = append(folders, filepath.Dir(path))
	}
	for _, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
		folders = append(folders, folder.Path)
	}
	for i, dir := range folders {
		real := filesys.Real(dir)
		leads := filesys.Within(real, root) || slices.ContainsFunc(outside, func(path string) bool { return filesys.Within(path, real) })
		if _, err := os.Stat(dir); err != nil || i > 0 && !leads {
			continue
		}
		if _, err := t.reach(dir + "/."); err != nil {
			return err
		}
		if !filesys.Within(dir, root) {
			t.move(dir)
		}
	}
	for _, path := range job.OptionFiles {
		options, err := os.ReadFile(path)
		if err == nil {
			err = t.put(path, []byte(t.into(string(options))))
		}
		if err != nil {
			return err
		}
		t.move(path)
	}
	return nil
}

// command is a job's command in the mirror, with more flags.
func (t *tree) command(job *toolchain.Job, flags []string) toolchain.Command {
	cmd := toolchain.Command{Dir: filepath.Clean(t.base + job.Command.Dir), Args: slices.Concat(job.Command.Args, flags), Env: slices.Clone(job.Command.Env)}
	for i := 1; i < len(cmd.Args); i++ {
		cmd.Args[i] = t.into(cmd.Args[i])
	}
	for i, variable := range cmd.Env {
		if slices.Contains(job.Env, variable) {
			cmd.Env[i] = t.into(variable)
		}
	}
	return cmd
}

// job is the same job in the mirror, with more flags.
func (t *tree) job(job *toolchain.Job, flags []string) (*toolchain.Job, error) {
	cmd := t.command(job, flags)
	moved, err := job.Family.Parse(cmd)
	if errors.Is(err, toolchain.ErrNotKernel) { // Only the configuration understands it.
		given := *job
		given.Command, given.Args, given.OutputArg = cmd, cmd.Args[1:], t.into(job.OutputArg)
		given.Source, given.Output = t.into(job.Source), t.into(job.Output)
		return &given, nil
	}
	if err == nil {
		moved.Program = job.Program
	}
	return moved, err
}

func (t *tree) move(path string) {
	if !slices.Contains(t.moved, path) {
		t.moved = append(t.moved, path)
	}
}
