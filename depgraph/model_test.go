package depgraph

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Int("seeds", 12, "how many random trees the model test plays")

// model edits a small tree at random. Names are few, so that they shadow each other.
type model struct {
	*project
	random      *rand.Rand
	flags       map[string][]string
	corrections map[string][]string
	doubted     map[string]bool
	guards      int
	compiled    *int
}

func (m *model) pick(words string) string {
	list := strings.Fields(words)
	return list[m.random.IntN(len(list))]
}

const (
	modelFolders = "a b c a/s b/s"
	modelHeaders = "x.h y.h z.inc w.cpp"
)

func (m *model) text() string {
	m.guards++
	text := fmt.Sprintf("#ifndef G%d\n#define G%d\n", m.guards, m.guards)
	for range m.random.IntN(4) {
		name := strings.TrimPrefix(m.pick("./ ./ ./ ./ ./ s/ ../a/ ../l/ ../m/../"), "./") + m.pick(modelHeaders)
		line := fmt.Sprintf(m.pick(`#include"%s" #include"%s" #include<%s> #include_next<%s>`), name)
		switch m.random.IntN(8) {
		case 0:
			line = "#include STR(" + name + ")"
		case 1:
			line = "#undef PICK\n#define PICK <" + name + ">"
		case 2:
			line = "#ifdef PICK\n#include PICK\n#endif"
		case 3:
			line = "#if " + m.pick("0 1 FLAG !FLAG") + "\n" + line + "\n#else\n#include <x.h>\n#endif"
		}
		text += line + "\n"
	}
	return text + "#endif\n"
}

// edit changes the tree and returns the real paths that a watcher would report.
func (m *model) edit() []string {
	folder := m.pick(modelFolders)
	if _, err := os.Stat(m.abs(folder)); err != nil {
		m.must(os.MkdirAll(m.abs(folder), 0o755))
		m.write(folder+"/x.h", m.text())
		return m.all(folder, strings.TrimSuffix(folder, "/s"))
	}
	path := folder + "/" + m.pick(modelHeaders)
	switch m.random.IntN(10) {
	case 0:
		m.must(os.RemoveAll(m.abs(path)))
	case 1:
		m.write(path, "-> "+m.abs(m.pick(modelFolders+" l m")+"/"+m.pick(modelHeaders)))
	case 2:
		path = m.pick("l m")
		m.write(path, "-> "+m.pick(modelFolders+" l m l/s gone"))
	case 3:
		if to := m.pick(modelFolders); os.Rename(m.abs(folder), m.abs(to)) == nil {
			return m.all(folder, to)
		}
		m.must(os.RemoveAll(m.abs(folder)))
		path = folder
	case 4:
		path = m.pick("k/0.cu k/1.cu k/2.cu")
		m.write(path, m.text())
	default:
		m.write(path, m.text())
	}
	return m.all(path)
}

// gcc returns what the compiler reads for a kernel, as it spells it; nil if it fails.
func (m *model) gcc(name string) (read []string) {
	cmd := exec.Command("gcc", append([]string{"-x", "c", "-nostdinc", "-M", name}, m.flags[name]...)...)
	cmd.Dir = m.root
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		m.Fatal(err)
	} else if err != nil {
		return nil
	}
	*m.compiled++
	for _, word := range strings.Fields(string(out))[1:] {
		if word != `\` {
			read = append(read, m.abs(word))
		}
	}
	return read
}

func (m *model) fromScratch(corrected bool) *Graph {
	g := New()
	g.Set(m.units)
	for name, read := range m.corrections {
		if corrected {
			g.Correct(name, read, nil)
		}
		if m.doubted[name] {
			g.MarkStale(name)
		}
	}
	return g
}

func describe(g *Graph, name string) string {
	read, absent := g.Files(name)
	return fmt.Sprintln(read, absent, g.Edges(name), g.Unresolved(name))
}

// contents is all that could change a kernel's result.
func contents(g *Graph, name string) string {
	read, _ := g.Files(name)
	all := ""
	for _, path := range read {
		text, _ := os.ReadFile(path)
		all += path + string(text)
	}
	return all
}

// noticed reports whether one of paths is in a watched folder, or is or holds such a folder.
func noticed(paths, watched []string) bool {
	for _, path := range paths {
		for _, folder := range watched {
			if filepath.Dir(path) == folder || strings.HasPrefix(folder+"/", path+"/") {
				return true
			}
		}
	}
	return false
}

func (m *model) step() {
	before := map[string]string{}
	for name := range m.units {
		before[name] = contents(m.Graph, name)
	}
	watched := m.Folders()
	var paths []string
	for range 1 + m.random.IntN(2) {
		paths = append(paths, m.edit()...)
	}
	affected := m.Update(paths)
	fresh := m.fromScratch(true)
	for _, folder := range fresh.Folders() {
		if !slices.Contains(m.Folders(), folder) {
			m.Fatalf("after %v, %s is not watched", paths, folder)
		}
	}
	for name := range m.units {
		if (affected[name] == nil || !noticed(paths, watched)) && contents(fresh, name) != before[name] {
			m.Fatalf("%v changed %s unnoticed", paths, name)
		}
		if got, want := describe(m.Graph, name), describe(fresh, name); got != want {
			m.Fatalf("after %v, %s has\n%sand from scratch\n%s", paths, name, got, want)
		}
	}
	m.compile(m.pick("k/0.cu k/1.cu k/2.cu"))
}

func (m *model) compile(name string) {
	read, scan := m.gcc(name), m.fromScratch(false)
	for _, path := range read {
		if !slices.Contains(scan.Affected(path), name) {
			m.Fatalf("gcc %v reads %s for %s, but the scan has\n%s", m.flags[name], path, name, describe(scan, name))
		}
	}
	if m.doubted[name] = read == nil || m.random.IntN(2) == 0; m.doubted[name] {
		m.MarkStale(name)
	} else {
		m.corrections[name] = read
		m.Correct(name, read, nil)
	}
}

func TestRandomEditsAgainstGCCAndAFreshGraph(t *testing.T) {
	const steps = 30
	compiled := 0
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := model{
				project: newProject(t, "l", "-> b", "m", "-> a/s"), random: rand.New(rand.NewPCG(seed, 0)), compiled: &compiled,
				flags: map[string][]string{}, corrections: map[string][]string{}, doubted: map[string]bool{},
			}
			// The last folder is never edited, so that most names resolve.
			for header := range strings.FieldsSeq(modelHeaders) {
				m.write("last/"+header, "")
				m.write("last/s/"+header, "")
				for folder := range strings.FieldsSeq(modelFolders) {
					if m.random.IntN(4) > 0 {
						m.write(folder+"/"+header, m.text())
					}
				}
			}
			for _, name := range []string{"k/0.cu", "k/1.cu", "k/2.cu"} {
				m.write(name, "#include <y.h>\n"+m.text())
				m.flags[name] = []string{m.pick("-iquotea -iquotel -Ic"), m.pick("-Ia -Ib -Il"), m.pick("-Ia -Im -Ib/s"), "-Ilast", "-DSTR(x)=#x", m.pick("-DFLAG -DOTHER -includez.inc")}
				m.kernel(name, m.flags[name]...)
			}
			for range steps {
				m.step()
			}
		})
	}
	t.Logf("gcc compiled %d of %d steps", compiled, *seeds*steps)
	if compiled < *seeds*steps/4 {
		t.Error("too few trees compile for the comparison to mean much")
	}
}
