package live

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// instancesMark opens what kdev appends to a kept source.
const instancesMark = "\n// The instances that the program asked for.\n"

// spelledPart returns the text of a kept source as the program gave it.
func spelledPart(kept []byte) []byte {
	text, _, _ := bytes.Cut(kept, []byte(instancesMark))
	return text
}

// inProcess is a compile that a process made through a library.
type inProcess struct {
	families.InProcess
	time      journal.Nanos
	text      []byte
	headers   map[string][]byte
	instances []string
}

func fromNVRTC(c journal.Compile) inProcess {
	p := inProcess{
		InProcess: families.InProcess{Language: lang.CUDA, Dir: c.Dir, Options: c.Options, Library: c.Library},
		time:      c.Time, text: []byte(c.Source), headers: map[string][]byte{}, instances: slices.DeleteFunc(slices.Clone(c.Instances), func(s string) bool { return s == "" }),
	}
	for i, name := range c.HeaderNames[:min(len(c.HeaderNames), len(c.Headers))] {
		p.headers[name] = []byte(c.Headers[i])
	}
	return p
}

// record makes a recorded kernel of a compile that has the project's code in it, and reports whether it had.
func (j *Judge) record(p inProcess) (bool, error) {
	if len(bytes.TrimSpace(p.text)) == 0 {
		return false, nil
	}
	then := j.index.Then(p.time.Time())
	pieces := source.Split(p.text, then)
	name, own := j.nameOf(p, pieces, then)
	if !own {
		return false, nil
	}
	c := recorded.Command{Dir: p.Dir, Source: pieces[0].File}
	if len(pieces) > 1 || c.Source == "" || len(p.instances)+len(p.headers) > 0 {
		files := map[string][]byte{name: p.wrapper(pieces)}
		for header, text := range p.headers {
			files[header] = source.Join(source.Split(text, then), includeOf)
		}
		folder, err := keep(j.ws.StateDir, files)
		if err != nil {
			return false, err
		}
		if c.Source, c.Name = filepath.Join(folder, name), filepath.Join("jit", filepath.Base(folder)[:8], name); len(p.headers) > 0 {
			p.Options = append([]string{"-I" + folder}, p.Options...)
		}
	}
	// No file is written there: a command is known by its output.
	c.Output = filepath.Join(j.ws.StateDir, "jit", digest.OfFields(append([]string{c.Source, p.Dir}, p.Options...)...).Short())
	cmd := p.Command([]string{"PATH=" + toolchain.Command{Env: j.ws.Env}.Getenv("PATH")}, c.Source, c.Output)
	c.Args, c.Env = cmd.Args, cmd.Env
	return true, recorded.Save(j.ws.StateDir, c)
}

func includeOf(path string) []byte { return fmt.Appendf(nil, "#include \"%s\"", path) }

// wrapper is the program's text with each file of the project included, so that edits of those reach it.
func (p inProcess) wrapper(pieces []source.Piece) []byte {
	text := source.Join(pieces, includeOf)
	if len(p.instances) > 0 {
		text = append(text, instancesMark+"__device__ void kdev_instances() {\n"...)
		for _, instance := range p.instances {
			text = fmt.Appendf(text, "  (void)(%s);\n", instance)
		}
		text = append(text, "}\n"...)
	}
	return text
}

// nameOf names a compile's source, and reports whether any of it is the project's.
func (j *Judge) nameOf(p inProcess, pieces []source.Piece, then source.Tree) (name string, own bool) {
	extension := p.Language.Traits().Extension
	for _, piece := range pieces {
		if piece.File != "" {
			return strings.TrimSuffix(filepath.Base(piece.File), filepath.Ext(piece.File)) + extension, true
		}
	}
	name = "program" + extension
	if entries := source.Entries(p.text); len(entries) > 0 {
		name = entries[0] + extension
		own = slices.ContainsFunc(j.index.Mentioning(entries[0]), func(path string) bool { return bytes.Contains(then[path], bytes.TrimSpace(p.text)) })
	}
	if job, err := families.Parse(p.Command(j.ws.Env, name, "out")); err == nil && !own {
		f := source.Flattener{Search: job.Search, Inlines: j.isOwn, Read: func(string) ([]byte, bool) { return nil, true }}
		f.Flatten(p.text, "", "")
		own = len(f.Files) > 0
	}
	return name, own
}
