package depgraph

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// project is a tree on disk and its graph. Its methods take and give paths relative to its root.
type project struct {
	testing.TB
	*Graph
	root  string
	units map[string]Unit
}

// newProject makes files from pairs of a path and a text. A text of "-> target" makes a link.
func newProject(t testing.TB, files ...string) *project {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{TB: t, Graph: New(), root: root, units: map[string]Unit{}}
	for pair := range slices.Chunk(files, 2) {
		p.write(pair[0], pair[1])
	}
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) abs(path string) string { return p.root + "/" + path }

func (p *project) all(paths ...string) (absolute []string) {
	for _, path := range paths {
		absolute = append(absolute, p.abs(path))
	}
	return absolute
}

func (p *project) write(path, text string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.abs(path)), 0o755))
	p.must(os.RemoveAll(p.abs(path)))
	if target, ok := strings.CutPrefix(text, "-> "); ok {
		p.must(os.Symlink(target, p.abs(path)))
	} else {
		p.must(os.WriteFile(p.abs(path), []byte(text), 0o644))
	}
}

// unit understands -I, -iquote, -include and -D, each joined to its value.
func (p *project) unit(source string, flags ...string) Unit {
	u := Unit{Source: p.abs(source), Dir: p.root}
	for _, flag := range flags {
		if value, ok := strings.CutPrefix(flag, "-I"); ok {
			u.Search.Angle = append(u.Search.Angle, toolchain.Folder{Path: p.abs(value)})
		} else if value, ok := strings.CutPrefix(flag, "-iquote"); ok {
			u.Search.Quote = append(u.Search.Quote, toolchain.Folder{Path: p.abs(value)})
		} else if value, ok := strings.CutPrefix(flag, "-include"); ok {
			u.Search.Forced = append(u.Search.Forced, value)
		} else {
			u.Search.Defines = append(u.Search.Defines, strings.TrimPrefix(flag, "-D"))
		}
	}
	return u
}

// kernel adds a kernel named after its source, and scans it.
func (p *project) kernel(source string, flags ...string) {
	p.units[source] = p.unit(source, flags...)
	p.Set(p.units)
	p.Folders()
}

// expect compares the printed form of got, without the root.
func (p *project) expect(got, want string) {
	p.Helper()
	if got = strings.ReplaceAll(strings.ReplaceAll(got, p.root+"/", ""), p.root, "."); got != want {
		p.Errorf("\n got %s\nwant %s", got, want)
	}
}

func (p *project) reads(name, want string) {
	p.Helper()
	read, _ := p.Files(name)
	p.expect(strings.Join(read, " "), want)
}

// save writes a file, and checks which kernels that affects.
func (p *project) save(path, text, want string) {
	p.Helper()
	p.write(path, text)
	p.changed(path, want)
}

func (p *project) changed(path, want string) {
	p.Helper()
	var names []string
	for name, causes := range p.Update(p.all(path)) {
		p.expect(strings.Join(causes, " "), path)
		names = append(names, name)
	}
	slices.Sort(names)
	p.expect(strings.Join(names, " "), want)
}
