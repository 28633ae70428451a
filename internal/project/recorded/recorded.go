// Package recorded stores the commands that the launcher has seen, one file for each, and keeps
// copies of the sources that they found in temporary folders.
package recorded

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

const (
	version = 1
	ending  = ".cmd"
)

// Command is one compile as the launcher saw it.
type Command struct {
	Dir    string   // absolute
	Args   []string // Args[0] is the compiler
	Env    []string // only what the compiler obeys, and PATH
	Source string   // absolute
	Output string   // absolute
	Name   string   // optional: what to call a temporary source that was kept
	// Recipe is all that decides the result. Commands with one recipe are one command, whatever names
	// a JIT or a script makes up for their outputs. Without it, the arguments count.
	Recipe []string
	// Seen is when a build last ran it. Only List sets it.
	Seen time.Time
}

// Folder is where the commands of stateDir are stored.
func Folder(stateDir string) string { return filepath.Join(stateDir, "commands") }

// IsCommand tells a finished file in Folder from one that is being written.
func IsCommand(path string) bool { return strings.HasSuffix(path, ending) }

// Path is the file in which the command is stored.
func (c Command) Path(stateDir string) string {
	identity := c.Recipe
	if identity == nil {
		identity = append([]string{c.Dir, c.Source, c.Output}, c.Args...)
	}
	return filepath.Join(Folder(stateDir), digest.Name(identity...)+ending)
}

// outputLink leads to the command that last made c's output from c's source.
func (c Command) outputLink(stateDir string) string {
	return filepath.Join(linksFolder(stateDir), digest.Name(c.Dir, c.Source, c.Output))
}

func linksFolder(stateDir string) string { return filepath.Join(stateDir, "outputs") }

// Save stores c, in place of any command with the same recipe, or the same folder, source and output.
func Save(stateDir string, c Command) error {
	return store(stateDir, c, func(old []byte) bool { return bytes.Equal(old, encode(c)) })
}

// Renew is Save, except that a stored command with the same recipe stays as it is.
// So a build that only hits gives a server nothing to reload.
func Renew(stateDir string, c Command) error {
	return store(stateDir, c, func(old []byte) bool {
		_, err := decode(old)
		return err == nil
	})
}

func store(stateDir string, c Command, serves func(old []byte) bool) error {
	path, link := c.Path(stateDir), c.outputLink(stateDir)
	old, _, _ := filesys.Read(path) // A file that cannot be read serves nothing.
	if outdated := linked(link); outdated != "" && outdated != path {
		defer remove(outdated, link, path)
	}
	if serves(old) {
		return unix.Utimes(path, nil) // by the file system's clock, which also dates a compile database
	}
	if _, err := decode(old); errors.Is(err, errNewer) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := filesys.ReplacePrivate(path, encode(c)); err != nil {
		return err
	}
	if replaced, err := decode(old); err == nil && replaced.outputLink(stateDir) != link {
		_ = os.Remove(replaced.outputLink(stateDir)) // Or made-up outputs would leave one each.
	}
	if err := os.MkdirAll(linksFolder(stateDir), 0o700); err != nil {
		return err
	}
	_ = os.Symlink(linkTarget(path), link) // One that is there is right, or remove mends it.
	return nil
}

func linkTarget(path string) string {
	return filepath.Join("..", filepath.Base(filepath.Dir(path)), filepath.Base(path))
}

// linked returns the path of the command that a link leads to, or "".
func linked(link string) string {
	target, err := os.Readlink(link)
	if err != nil {
		return ""
	}
	return filepath.Join(filepath.Dir(link), target)
}

// remove drops a command that successor has replaced. If that fails, it ages out.
func remove(outdated, link, successor string) {
	_ = os.Remove(outdated)
	_ = os.Remove(link)
	_ = os.Symlink(linkTarget(successor), link)
}

// Previous returns the stored command that last made c's output from c's source.
func Previous(stateDir string, c Command) (Command, bool) {
	data, _, _ := filesys.Read(c.outputLink(stateDir))
	previous, err := decode(data)
	return previous, err == nil
}
