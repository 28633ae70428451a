package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// longShader has equal lines on both sides of its one number, for a diff to fold.
func longShader(value string) string {
	return shader(strings.Repeat("x = x * x;\n", 8) + "x += " + value + ";\n" + strings.Repeat("x = sqrt(x);\n", 8))
}

func TestComparingBuilds(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"a.comp": longShader("11.0"), "b.comp": shader("")})
	b := s.open(t, "/")
	b.see("#overall", "2 fresh")
	for i, value := range []string{"22.0", "33.0"} {
		s.write("a.comp", longShader(value))
		b.see("#last-save", fmt.Sprint("Save ", i+1), "1 function changed")
	}
	b.visit("/timeline?save=1")
	b.follow("#changes a")
	b.see("#functions header", "build 1 → 2")
	b.see("#assembly", "build 1 → 2", "11", "22")
	rows := b.eval(`$$("#assembly tr").length`)
	b.click("#assembly .skipped a")
	b.await(`$$("#assembly tr").length > ` + rows)

	b.choose("#choose-to", "3")
	b.see("#assembly", "build 1 → 3", "11", "33")
	b.click(`#builds li:last-child button`)
	b.see("#builds li:last-child .tag", "baseline")
	b.visit("/kernel?kernel=a.comp")
	b.see("#functions header", "build 1 → 3")
	b.audit()
	b.click(`#builds [title="Clear the baseline"]`)
	b.see("#functions header", "build 2 → 3")

	b.follow("#functions a.link")
	b.click("#listing-side [data-links][title='a.comp:12']")
	b.see("#source-side .lit", "33.0")
	b.follow("#title h1 a")

	s.write("a.comp", longShader("oops"))
	b.see("#title", "failed")
	b.see("#functions", "the last good build", "main")
	b.visit("/kernel?kernel=a.comp&to=9")
	b.see("#functions", "no build 9")
}

func TestAPausedServerCompilesNothingForAPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"a.comp": shader("x = 101.0;")})
	s.sync(true)
	s.write("a.comp", shader("x = 102.0;"))
	s.sync(true)
	s.must(s.loop.Pause(true))
	s.stop()
	s.write("a.comp", shader("x = 103.0;"))
	s.start()
	b := s.open(t, "/cache")
	b.see("#overall", "paused")
	b.see("#stale .entry", "a.comp", "queued")
	b.visit("/kernel?kernel=a.comp")
	b.see("#assembly", "build 1 → 2", "102")
	b.visit("/code?kernel=a.comp")
	b.see("#source-side", "102.0")
	if builds := s.workspace().History.Kernel("a.comp").Builds; len(builds) != 2 {
		t.Errorf("there are %d builds", len(builds))
	}
	b.visit("/timeline")
	b.click("#pause")
	b.see("#save", "a.comp changed since the last run", "1 function changed")
	b.see("#diff .added", "103.0")
	b.see("#saves li", "a.comp", "code changed")
}

func TestCleaningTheCache(t *testing.T) {
	t.Parallel()
	s := newLoneSite(t, files{"a.comp": shader("x = 0.0;")})
	for _, value := range []string{"1.0", "2.0", "3.0"} {
		s.write("a.comp", shader("x = "+value+";"))
		s.sync(true)
	}
	b := s.open(t, "/cache")
	b.eval("window.confirm = () => true")
	b.click("#shrink")
	b.await(`$$(".tile").some((tile) => tile.textContent.startsWith("Results2"))`)
	b.see("#overall", "1 fresh")
	s.must(s.loop.Pause(true))
	b.click("#clear")
	b.see("#stale .entry", "a.comp")
	s.must(s.loop.Pause(false))
	b.see("#overall", "1 fresh")

	// Another process clears it.
	before, _ := s.loop.Snapshot()
	s.must(s.store.Clear())
	s.await(func(now *model.Snapshot) bool {
		return now.LastSave().Number > before.LastSave().Number && filesys.IsFile(now.Kernels[0].Artifact)
	})
}

func TestNoDeadEnds(t *testing.T) {
	t.Parallel()
	includer := strings.Replace(shader("x = V;"), "\n", "\n#include \"v.h\"\n", 1)
	const config = "[[kernel]]\nsrc = ['a.comp', 'b.comp']\n[[kernel]]\nsrc = 'many.comp'\nflags = ['-DN={N}']\nmatrix = { N = ['1', '2'] }\n"
	s := newSite(t, files{"a.comp": includer, "b.comp": includer, "many.comp": shader(""), "v.h": "#define V 1.0\n", "old.h": "", "kdev.toml": config})
	b := s.open(t, "/")
	b.see("#overall", "4 fresh")
	b.leave(func() { b.search("b.c" + kb.Enter) })
	b.see("h1", "b.comp")

	b.visit("/why")
	b.search("N=2")
	b.see("#choices li", "N=2]", "a kernel")
	b.leave(func() { b.press(kb.Enter) })
	b.see("#answer .summary a", "N=2]")
	b.visit("/why")
	b.search("a.co:5")
	b.see(`#choices a[href$="a.comp%3A5"]`)
	s.must(os.Remove(filepath.Join(s.root, "old.h")))
	b.see("#strip", "old.h")
	b.visit("/why?file=old.h")
	b.see("#answer .note")

	b.visit("/file?file=v.h")
	b.click("#L1 code")
	b.choose("#seen-by", "b.comp")
	b.see("#seen-by [selected]", "b.comp")
	b.eval("history.back()")
	b.see("#seen-by [selected]", "a.comp")
	b.expect(`$("#seen-by").value`, "a.comp")

	b.visit("/")
	b.eval(`(window.posts = 0, window.fetch = async () => (posts++, { ok: true }))`)
	b.eval(`[1, 2].map((detail) => $('[title="Rebuild"]').dispatchEvent(new MouseEvent("click", { bubbles: true, detail })))`)
	b.expect("posts", "1")

	s.write("kdev.toml", config+"[[kernel]]\nsrc = 'typo.comp'\n")
	b.see("#overall", "problem")
	b.follow("#overall a")
	b.see("#notices", "typo.comp")
	s.write("kdev.toml", config+"flags = [\n")
	b.see("#notices", "the last good settings")
	b.expect(`$$("#notices .note").map((note) => note.textContent.split("kdev.toml:").length - 1)`, "1,1")
	b.follow("#notices .aside")
	b.see("#code .culprit")

	for address, want := range map[string]string{"/log?kernel=a.comp": "printed nothing", "/log?kernel=z": "No kernel is called", "/timeline?save=99": "There is no save"} {
		if status, body := s.get(address); !strings.Contains(body, want) || (status == http.StatusOK) != (want == "printed nothing") {
			t.Errorf("%s gives %d: %s", address, status, body)
		}
	}
}

func TestTheOverviewNamesWhatWentWrong(t *testing.T) {
	t.Parallel()
	const kernel = "kernel void k(global int *x) {\n%s\n}\n"
	s := newSite(t, files{
		"k.cl": fmt.Sprintf(kernel, "x[0] = 1;"), "b.comp": shader(""), "notes.txt": "mine\n", "table.txt": "1\n", "table.h": "1\n",
		"kdev.toml": "[[kernel]]\nsrc = ['*.cl', '*.comp']\n",
	})
	b := s.open(t, "/")
	b.see("#overall", "2 fresh")
	s.write("k.cl", fmt.Sprintf(kernel, "x[0] = 1; x[1] == 2;"))
	b.see("#last-save", "1 new warning", "k.cl:2", "unused")
	b.see(row("k.cl"), "1 warning")
	s.must(os.Remove(filepath.Join(s.root, "k.cl")))
	b.see("#last-save h1", "k.cl", "1 kernel removed")

	s.write("kdev.toml", "[[kernel]]\nsrc = 'b.comp'\npublish = 'notes.txt'\n")
	b.see("#problem", "cannot publish notes.txt", "kdev did not write what is there")
	b.see(row("b.comp"), "not published")

	s.write("kdev.toml", "[[kernel]]\nsrc = 'b.comp'\n[[generate]]\ncmd = ['cp', 'table.txt', 'table.h']\ninputs = ['table.txt']\noutputs = ['table.h']\n")
	b.see("#overall", "generator unchecked")
	s.sync(true)
	b.see("#overall", "1 fresh")
	s.write("table.h", "2\n")
	b.see("#overall", "drifted")
	b.see("#notices a.link", "table.h")
}
