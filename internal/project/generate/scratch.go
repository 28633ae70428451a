package generate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
)

// maxBystander is the size past which an undeclared file is not copied: it is data or a binary.
const maxBystander = 1 << 20

// longAgo dates copies, so that a later time shows a write or a read. Zip archives allow no date before 1980.
func longAgo() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

// scratch is a copy of the project. A file lies at its own absolute path below dir, so ".." leads where it should.
type scratch struct {
	*Set
	entry *config.Generator
	dir   string

	inputs, outputs, bystanders sums            // as they were copied
	opened                      map[string]bool // the names that the tracer saw it read, in the copy or in the project itself
}

func (c *scratch) root() string { return c.dir + c.Root }

// fill copies the generator's files, and the small ones of the rest of the project.
func (c *scratch) fill(ctx context.Context, found []string) error {
	now := c.see(c.entry, found)
	c.inputs, c.outputs, c.bystanders = sums{}, sums{}, sums{}
	for name := range now.Inputs {
		if err := c.copy(name, c.inputs); err != nil {
			return err
		}
	}
	for name := range now.Outputs {
		if err := c.copy(name, c.outputs); err != nil {
			return err
		}
	}
	for _, glob := range c.entry.Outputs.Positive() {
		if err := os.MkdirAll(c.dir+c.base(glob), 0o700); err != nil {
			return err
		}
	}
	return filepath.WalkDir(c.Root, func(path string, entry fs.DirEntry, err error) error {
		name := c.name(path)
		switch {
		case err != nil || ctx.Err() != nil:
			return ctx.Err() // What cannot be read here, the generator could not read either.
		case entry.IsDir() && c.Skip(path):
			return filepath.SkipDir
		case entry.IsDir():
			return os.MkdirAll(c.dir+path, 0o700)
		case c.inputs[name].IsZero() && c.outputs[name].IsZero() && filesys.IsFile(path) && status(path).Size <= maxBystander:
			if err := c.copy(name, c.bystanders); !errors.Is(err, errUnreadable) { // The generator could not read it either.
				return err
			}
		}
		return nil
	})
}

var errUnreadable = errors.New("cannot be read")

// copy follows links, so that no write can lead back into the project.
func (c *scratch) copy(name string, into sums) error {
	from := filesys.Abs(c.Root, name)
	text, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It has just gone.
	} else if err != nil {
		return fmt.Errorf("%s %w (%w); mend it, or take it out at line %d of %s", name, errUnreadable, errors.Unwrap(err), c.entry.Line, config.FileName)
	}
	to := c.dir + from
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(to, text, fs.FileMode(status(from).Mode)&fs.ModePerm|0o600); err != nil {
		return err
	}
	into[name] = digest.Of(text)
	modified := time.Time{} // Left as it is.
	if c.entry.Writes(name) {
		modified = longAgo() // A generator that goes by dates, as make does, must not skip its work.
	}
	return os.Chtimes(to, longAgo(), modified)
}

// command is the generator's, with the project's folder replaced by the copy's.
func (c *scratch) command() []string {
	words, inside := c.words(c.entry), regexp.MustCompile(regexp.QuoteMeta(c.Root)+`($|[/\s"';:])`)
	var args []string
	for _, word := range words {
		args = append(args, inside.ReplaceAllStringFunc(word, func(match string) string { return c.dir + match }))
	}
	// A virtual environment's Python is a link to the system's, and finds its packages by the link's place.
	if program := filesys.Abs(c.Root, words[0]); strings.Contains(args[0], "/") && !filepath.IsLocal(c.name(filesys.Real(program))) {
		args[0] = program
	}
	return args
}

// restore takes the copy's location out of what a generator wrote.
func (c *scratch) restore(text []byte) []byte { return bytes.ReplaceAll(text, []byte(c.dir), nil) }

// noteReads takes in what the tracer saw.
func (c *scratch) noteReads(run ptrace.Report) {
	for path, use := range run.Paths {
		if use&ptrace.Read != 0 {
			dir, base := filepath.Split(path)
			c.opened[c.name(strings.TrimPrefix(filepath.Join(filesys.Real(dir), base), c.dir))] = true
		}
	}
}

// read returns the undeclared files that the generator read and left as they were. Where it could not be traced,
// access times tell, if the file system keeps them.
func (c *scratch) read() sums {
	read := sums{}
	for name, sum := range c.bystanders {
		path := filesys.Abs(c.root(), name)
		if st := status(path); (c.opened[name] || st.Atim.Nano() > longAgo().UnixNano()) && digestOf(path) == sum {
			read[name] = sum
		}
	}
	return read
}

// ignoredOutputs reports whether there were outputs, and the generator neither read nor wrote any.
func (c *scratch) ignoredOutputs() bool {
	for name := range c.outputs {
		if st := status(filesys.Abs(c.root(), name)); st.Atim.Nano() != longAgo().UnixNano() || st.Mtim.Nano() != longAgo().UnixNano() {
			return false
		}
	}
	return len(c.outputs) > 0
}

func (c *scratch) removeOutputs() {
	for name := range c.outputs {
		_ = os.Remove(filesys.Abs(c.root(), name)) // It is kdev's own copy.
	}
	clear(c.outputs)
}

func digestOf(path string) digest.Sum {
	sum, _ := digest.OfFile(path) // Zero for a file that is missing.
	return sum
}

// product is an output as the generator left it.
type product struct {
	text []byte
	mode fs.FileMode
}

// collect reads the outputs. Those that the generator deleted get the zero sum.
func (c *scratch) collect() (map[string]product, sums, error) {
	products, made := map[string]product{}, sums{}
	for name := range c.outputs {
		made[name] = digest.Sum{}
	}
	for _, name := range expand(c.root(), c.entry.Outputs, c.entry.Writes) {
		path := filesys.Abs(c.root(), name)
		st := status(path)
		if st.Mtim.Nano() == longAgo().UnixNano() && c.shared(c.entry, name) {
			delete(made, name) // It is the other generator's.
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		text = c.restore(text)
		if !c.entry.Run {
			text = asCheckedIn(text, filesys.Abs(c.Root, name))
		}
		products[name], made[name] = product{text, fs.FileMode(st.Mode) & fs.ModePerm}, digest.Of(text)
	}
	return products, made, nil
}

// asCheckedIn returns the file at path in place of text, if they differ only as git or an editor makes them.
func asCheckedIn(text []byte, path string) []byte {
	plain := func(b []byte) []byte {
		return bytes.ReplaceAll(bytes.TrimPrefix(b, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	}
	if there, err := os.ReadFile(path); err == nil && !bytes.Contains(text, []byte{0}) && bytes.Equal(plain(text), plain(there)) {
		return there
	}
	return text
}
