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
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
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
		time:      c.Time, text: []byte(c.Source), headers: map[string][]byte{}, instances: lists.Without(c.Instances, func(s string) bool { return s == "" }),
	}
	for i, name := range lists.First(c.HeaderNames, len(c.Headers)) {
		p.headers[name] = []byte(c.Headers[i])
	}
	return p
}

// record makes a recorded kernel of a compile that has the project's code in it, and reports whether it had.
func (j *Judge) record(p inProcess) (bool, error) {
	if len(bytes.TrimSpace(p.text)) == 0 {
		return false, nil
	}
	then := j.index.Then(source.On(p.time.Time()))
	pieces := source.Split(p.text, then)
	name, own := j.nameOf(p, pieces, then)
	if !own {
		return false, nil
	}
	c := recorded.Command{Dir: p.Dir, Source: pieces[0].File}
	if len(pieces) > 1 || c.Source == "" || len(p.instances)+len(p.headers) > 0 {
		include := includeOf
		if j.isFoundFromRoot(p, pieces) {
			include = func(path string) []byte { return includeFromRoot(j.ws.Show(path)) }
			p.Options = append(slices.Clip(p.Options), "-I"+j.ws.Root)
		}
		files := map[string][]byte{name: p.wrapper(pieces, include)}
		for header, text := range p.headers {
			files[header] = source.Join(source.Split(text, then), includeOf)
		}
		folder, err := keep(j.ws.StateDir, files)
		if err != nil {
			return false, err
		}
		c.Source, c.Name = filepath.Join(folder, name), filepath.Join("jit", filepath.Base(folder)[:8], name)
		if len(p.headers) > 0 {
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

func includeFromRoot(name string) []byte { return fmt.Appendf(nil, "#include <%s>", name) }

// isFoundFromRoot reports whether a wrapper can name its files from the project's root, where `why` can
// put other texts in their place. A folder of the program's own search path may have such a name too.
func (j *Judge) isFoundFromRoot(p inProcess, pieces []source.Piece) bool {
	job, err := families.Parse(p.Command(j.ws.Env, "program"+p.Language.Traits().Extension, "out"))
	if err != nil || len(p.headers) > 0 || strings.ContainsAny(j.ws.Root, " \t\"'\\") {
		return false
	}
	files := lists.Without(pieces, func(piece source.Piece) bool { return piece.File == "" })
	return len(files) > 0 && !slices.ContainsFunc(files, func(piece source.Piece) bool {
		return slices.ContainsFunc(job.Search.Angle, func(folder toolchain.Folder) bool {
			rival := filepath.Join(folder.Path, j.ws.Show(piece.File))
			return filesys.IsFile(rival) && filesys.Real(rival) != filesys.Real(piece.File)
		})
	})
}

// wrapper is the program's text with each file of the project included, so that edits of those reach it.
func (p inProcess) wrapper(pieces []source.Piece, include func(path string) []byte) []byte {
	text := source.Join(pieces, include)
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

// IsKernel reports whether a name that a process or a capture gives stands for a kernel. For OpenCL that
// is a file, which the kernel includes where the program puts text of its own around it.
func IsKernel(ws *workspace.Workspace, k *project.Kernel, name string) bool {
	if name == k.Name || name == k.Source {
		return true
	}
	if recorded.KeptFolder(ws.StateDir, k.Job.Source) == "" {
		return false
	}
	wrapper, _ := readNow(k.Job.Source)
	return bytes.Contains(wrapper, includeOf(ws.Abs(name))) || bytes.Contains(wrapper, includeFromRoot(name))
}
