package generate_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/generate"
	"github.com/kdev-tools/kdev/internal/workspace"
)

type files map[string]string

// tableScript makes one line of the table for each line of api.h that is no comment.
const tableScript = `echo run >> "$OUTSIDE/runs"; grep -v '^//' api.h | sed 's/^/entry /' > gen/table.h`

func entry(script, input, output string, run bool) string {
	text := "[[generate]]\ncmd = ['sh', '" + script + "']\ninputs = ['" + input + "']\noutputs = ['" + output + "']\n"
	if run {
		text += "run = true\n"
	}
	return text
}

// lab is a project, in a folder whose name a shell or a glob would trip over.
type lab struct {
	*testing.T
	root, outside string
}

func newLab(t *testing.T, tree files) *lab {
	t.Helper()
	t.Parallel()
	outside, err := filepath.EvalSymlinks(t.TempDir())
	l := &lab{t, filepath.Join(outside, "my [prøject]"), outside}
	l.must(err)
	for name, text := range tree {
		l.write(name, text)
	}
	return l
}

// tableLab has one generator, whose checked-in output is current.
func tableLab(t *testing.T, run bool) *lab {
	t.Helper()
	return newLab(t, files{"kdev.toml": entry("gen.sh", "api.h", "gen/*.h", run), "gen.sh": tableScript, "api.h": "add\n", "gen/table.h": "entry add\n"})
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.root, name) }

func (l *lab) write(name, text string) {
	l.Helper()
	l.must(os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	l.must(os.WriteFile(l.path(name), []byte(text), 0o600))
}

func (l *lab) holds(name, want string) {
	l.Helper()
	if got, err := os.ReadFile(l.path(name)); string(got) != want {
		l.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (l *lab) env() []string { return append(os.Environ(), "OUTSIDE="+l.outside, "KDEV_TRUST=1") }

// byHand runs a script as its user would.
func (l *lab) byHand(script string) {
	l.Helper()
	cmd := exec.CommandContext(l.Context(), "sh", script)
	cmd.Dir, cmd.Env = l.root, l.env()
	l.must(cmd.Run())
}

// backdate keeps a later write to a file from falling in the same tick of the clock.
func (l *lab) backdate(name string) {
	l.Helper()
	l.must(os.Chtimes(l.path(name), time.Time{}, time.Now().Add(-time.Hour)))
}

func (l *lab) ran(want int) {
	l.Helper()
	log, _ := os.ReadFile(filepath.Join(l.outside, "runs"))
	if got := strings.Count(string(log), "\n"); got != want {
		l.Fatalf("the generator ran %d times, want %d", got, want)
	}
}

// set loads the project afresh, as a new process would.
func (l *lab) set() *generate.Set {
	l.Helper()
	store, err := cache.Open(filepath.Join(l.outside, "cache"))
	l.must(err)
	ws, err := workspace.Open(workspace.Options{Root: l.root, Store: store, Env: l.env()})
	l.must(err)
	return ws.Generators()
}

// expect syncs, and checks the state of the last generator, and some parts of its reason.
func (l *lab) expect(mode generate.Mode, state model.GeneratorState, parts ...string) []*generate.Report {
	l.Helper()
	reports := l.set().Sync(l.Context(), mode)
	last := reports[len(reports)-1]
	if last.State != state {
		l.Fatalf("%s: %s; want %s", last.State, last.Reason, state)
	}
	l.mentions(last.Reason, parts...)
	return reports
}

func (l *lab) mentions(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Fatalf("%q lacks %q", text, part)
		}
	}
}

func (l *lab) why(name string, verdict model.Verdict, parts ...string) {
	l.Helper()
	e := l.set().Explain(l.path(name))
	if e == nil {
		e = &model.Explanation{}
	}
	if e.Verdict != verdict {
		l.Fatalf("why %s: %+v; want %q", name, e, verdict)
	}
	l.mentions(e.Summary+"\n"+fmt.Sprint(e.Evidence)+"\n"+e.Fix, parts...)
}

// stamps tells any write to a file of the tree.
func (l *lab) stamps() string {
	l.Helper()
	var all []string
	l.must(filepath.WalkDir(l.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			all = append(all, fs.FormatFileInfo(info)+info.ModTime().String()+path)
		}
		return err
	}))
	return strings.Join(all, "\n")
}

// untouched checks that a step writes nothing in the tree.
func (l *lab) untouched(step func()) {
	l.Helper()
	before := l.stamps()
	if step(); l.stamps() != before {
		l.Fatalf("the tree was\n%s\nand is\n%s", before, l.stamps())
	}
}
