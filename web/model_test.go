package web

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// walker does what a user might, in an order that a seed decides.
type walker struct {
	*site
	random *rand.Rand
	done   []string
}

const walkerConfig = "max_background = 2\n[[kernel]]\nsrc = '*.comp'\nflags = ['-DF=%d']\n"

func (w *walker) writeKernel(comment string) {
	body := fmt.Sprintf("x = %s; // %s", []string{"V", "V + F", "2.0", "oops"}[w.random.IntN(4)], comment)
	w.write(fmt.Sprintf("k%d.comp", w.random.IntN(4)), strings.Replace(shader(body), "\n", "\n#include \"v.h\"\n", 1))
}

func (w *walker) writeHeader() { w.write("v.h", fmt.Sprintf("#define V %d.0\n", w.random.IntN(3))) }

func (w *walker) writeConfig() { w.write("kdev.toml", fmt.Sprintf(walkerConfig, w.random.IntN(2))) }

func (w *walker) step() {
	steps := []struct {
		name string
		do   func()
	}{
		{"header", w.writeHeader},
		{"header", w.writeHeader},
		{"kernel", func() { w.writeKernel("") }},
		{"kernel with a comment", func() { w.writeKernel("new") }},
		{"flags and header", func() { w.writeConfig(); w.writeHeader() }},
		{"delete", func() { _ = os.Remove(filepath.Join(w.root, fmt.Sprintf("k%d.comp", 1+w.random.IntN(3)))) }},
		{"cancel", func() { w.must(w.loop.Cancel(nil)) }},
		{"build", func() { w.must(w.loop.Rebuild(nil, w.random.IntN(2) == 0)) }},
		{"pause", func() { w.must(w.loop.Pause(true)) }},
		{"resume", func() { w.must(w.loop.Pause(false)) }},
		{"restart", func() { w.stop(); w.start() }},
		{"edit while down", func() { w.stop(); w.writeHeader(); w.start() }},
		{"query", func() { w.sync(false) }},
		{"wait", func() { w.sync(true) }},
	}
	next := steps[w.random.IntN(len(steps))]
	w.done = append(w.done, next.name)
	next.do()
}

func (s *site) sync(build bool) {
	_, err := s.loop.Sync(s.Context(), rebuild.Query{Build: build})
	s.must(err)
}

// atRest returns a snapshot with no work under way, the page that shows it, and what `kdev status` then says with no server.
func (w *walker) atRest() (*model.Snapshot, string, *model.Status) {
	for {
		w.sync(false)
		var snapshot *model.Snapshot
		w.await(func(s *model.Snapshot) bool {
			counts := model.Count(s.Kernels)
			snapshot = s
			return counts[model.Compiling] == 0 && (s.Paused || counts[model.Queued] == 0 && !slices.ContainsFunc(s.Saves, func(save *model.Save) bool { return save.Pending > 0 }))
		})
		_, page := w.get("/")
		alone, err := sources.Start(w.workspace(), sources.Options{})
		w.must(err)
		status, err := alone.Sync(w.Context(), rebuild.Query{})
		alone.Close()
		w.must(err)
		// A late event may have come meanwhile.
		w.sync(false)
		if now, _ := w.loop.Snapshot(); now == snapshot {
			return snapshot, html.UnescapeString(page), status
		}
	}
}

func (w *walker) check() {
	snapshot, page, status := w.atRest()
	fail := func(format string, args ...any) {
		w.Helper()
		w.Fatalf("after %q: %s", w.done, fmt.Sprintf(format, args...))
	}
	if len(status.Kernels) != len(snapshot.Kernels) {
		fail("the page has %d kernels, and status %d", len(snapshot.Kernels), len(status.Kernels))
	}
	for _, k := range status.Kernels {
		row := func(state model.State) bool {
			return strings.Contains(page, fmt.Sprintf("data-key=%q data-state=%q", k.Name, state))
		}
		if !row(k.State) && (!snapshot.Paused || !row(model.Queued)) || k.State == model.Fresh && !row(model.Queued) && snapshot.Kernel(k.Name).Artifact != k.Artifact {
			fail("status has %+v, and the page %+v", k, snapshot.Kernel(k.Name))
		}
	}
	if green := strings.Contains(page, `data-mark="fresh"`); green != (status.Good(false) && !snapshot.Paused) {
		fail("that the header is green is %t", green)
	}
	if !strings.Contains(page, "<h1>"+snapshot.LastSave().Verdict+"</h1>") {
		fail("the headline is not %q", snapshot.LastSave().Verdict)
	}

	// The saves tell each kernel's builds without a gap, and the last that reached it has its state.
	ws, latest, build := w.workspace(), map[string]model.Reached{}, map[string]int{}
	for _, save := range snapshot.Saves {
		changed := 0
		for _, r := range save.Kernels {
			if r.From != build[r.Name] && build[r.Name] > 0 && !sameCode(ws, r.Name, r.From, build[r.Name]) {
				fail("save %d begins at build %d of %s, and the one before it ended at %d", save.Number, r.From, r.Name, build[r.Name])
			}
			latest[r.Name], build[r.Name], changed = r, cmp.Or(r.To, r.From), changed+len(r.Changes)
			if r.Effect == model.Deleted {
				delete(build, r.Name)
			}
			if r.From > 0 && r.To > 0 && ws.Kernel(r.Name) != nil && sameCode(ws, r.Name, r.From, r.To) != (len(r.Changes) == 0) {
				fail("save %d says %+v, and a diff of those builds disagrees", save.Number, r)
			}
		}
		if said := strings.Contains(save.Verdict, "function"); save.Pending == 0 && said != (changed > 0) {
			fail("save %d has %d changes, and says %q", save.Number, changed, save.Verdict)
		}
	}
	for _, k := range snapshot.Kernels {
		r := latest[k.Name]
		if r.State != k.State && r.State != model.Fresh { // A forced rebuild that was cancelled is no part of a save.
			fail("%s is %s, and its last save says %+v", k.Name, k.State, r)
		}
		if k.State != model.Fresh {
			continue
		}
		diff, err := why.Diff(w.Context(), ws, k.Name, why.DiffOptions{From: r.To})
		if w.must(err); len(diff.Functions) > 0 {
			fail("%s has other code than build %d, at which its last save ends", k.Name, r.To)
		}
	}
}

func sameCode(ws *workspace.Workspace, kernel string, a, b int) bool {
	builds := ws.History.Kernel(kernel).Builds
	from, errFrom := baseline.Numbered(builds, a)
	to, errTo := baseline.Numbered(builds, b)
	if errFrom != nil || errTo != nil {
		return false
	}
	diff, err := why.DiffStored(context.Background(), ws, ws.Kernel(kernel), from, to)
	return err == nil && len(diff.Functions) == 0
}

// KDEV_TEST_SEEDS sets how many seeds are tried.
func TestThePageAgreesWithStatusAndDiff(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("KDEV_TEST_SEEDS"))
	for seed := range uint64(cmp.Or(seeds, 3)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &walker{site: newStoppedSite(t, files{}), random: rand.New(rand.NewPCG(seed, 0))}
			w.writeConfig()
			w.writeHeader()
			for i := range 4 {
				w.write(fmt.Sprintf("k%d.comp", i), strings.Replace(shader("x = V;"), "\n", "\n#include \"v.h\"\n", 1))
			}
			w.start()
			for range 10 {
				for range 1 + w.random.IntN(4) {
					w.step()
				}
				w.check()
			}
		})
	}
}
