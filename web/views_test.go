package web

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/kdev-tools/kdev/internal/sources"
)

const innerHeader = `#pragma once
__attribute__((device)) inline float factor(float x) {
#ifdef __HIP__
  return x * 2.0f;
#else
  return x * 3.0f;
#endif
}
`

// TestEditingAHeader is the main job, with real nvcc and hipcc. Each view then shows what it left behind.
func TestEditingAHeader(t *testing.T) {
	t.Parallel()
	s := newStoppedSite(t, files{
		"inc/inner.h": innerHeader,
		"inc/outer.h": "#include \"inner.h\"\n",
		"a.cu":        "#include \"inc/outer.h\"\n__global__ void scale(float* x) { *x = factor(*x); }\n",
		"b.hip":       "#include \"inc/outer.h\"\nextern \"C\" __attribute__((global)) void grow(float* x) { *x = factor(*x); }\n",
		"c.cu":        "__global__ void apart(float* x) { *x = 0; }\n",
		"kdev.toml":   "[[kernel]]\nsrc = ['*.cu', '*.hip']\n",
	})
	s.options.Exec = sources.Exec{Line: "echo timed $((6 * 7))", Dir: s.root}
	s.start()
	b, second := s.open(t, "/"), s.open(t, "/")
	look := func(name, address string, test func(*tab)) {
		t.Run(name, func(t *testing.T) {
			b := &tab{t, second.ctx, second.host}
			b.visit(address)
			test(b)
		})
	}
	b.expect("location.search", "")
	b.see("#overall", "3 fresh")
	b.see("footer", "nvcc", "hipcc", "sm_90", "gfx90a")
	before, _ := s.loop.Snapshot()

	s.write("inc/inner.h", strings.NewReplacer("2.0f", "5.0f", "3.0f", "7.0f").Replace(innerHeader))
	b.see("#last-save", "inner.h reaches 2 kernels: 2 functions changed", "2 compiled", "cannot tell whether your program")
	b.see("#changes tr", "scale", "a.cu", "changed")
	b.see("#changes tr", "grow", "b.hip", "changed")
	b.see(row("a.cu"), "fresh", "inc/inner.h changed", "compiled, new code", "configured")
	b.see(row("b.hip"), "fresh", "inc/inner.h changed", "compiled, new code")
	if after, _ := s.loop.Snapshot(); after.Kernel("c.cu") != before.Kernel("c.cu") {
		t.Errorf("the save touched c.cu: %+v", after.Kernel("c.cu"))
	}
	b.audit()
	look("kernel", "/", testKernelView)
	look("code", "/kernel?kernel=a.cu", testCodeView)
	look("file", "/file?file=inc/inner.h", testFileView)
	look("why", "/why", testWhyView)
	look("graph", "/graph", testGraphView)

	icon := b.eval(`$("link[rel=icon]").href`)
	s.edit("inc/inner.h", "#ifdef", "  int broken = ;\n#ifdef")
	b.see("#problem", "inc/inner.h:3", "expected", "In 2 kernels", "Log")
	b.see("#problem .culprit", "int broken = ;")
	b.see("#overall", "2 failed")
	b.expect(`document.title.startsWith("2 failed")`, "true")
	if link, _ := url.PathUnescape(b.eval(`$("#problem .place a").href`)); !strings.HasPrefix(link, "vscode://file"+s.root+"/inc/inner.h:3:") {
		t.Errorf("the error's position opens %s", link)
	}
	if b.eval(`$("link[rel=icon]").href`) == icon {
		t.Error("the tab's icon does not show the failure")
	}
	b.audit()
	look("cache", "/cache", testCacheView)

	s.edit("inc/inner.h", "  int broken = ;\n", "")
	b.see("#last-save", "no machine code changed; 2 mended", "2 from the cache")
	b.gone("#problem")
	b.expect(`$("link[rel=icon]").href`, icon)
	look("timeline", "/timeline", testTimelineView)
	look("health", "/health", testHealthView)
}

func testKernelView(b *tab) {
	b.follow(row("a.cu") + " a")
	b.see("#about", "inc/inner.h changed", "nvcc -cubin", "a.cu")
	b.see("#functions tr", "scale", "changed", "Registers by build: ")
	b.see("#assembly tr.changed", "FMUL", ", 3", ", 7")
	b.see("#includes", "inc/outer.h", "inc/inner.h")
	b.click(`#functions a[href*="plot=Code"]`)
	b.see("#functions .plot title", "Code by build: ")
	b.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
	b.click("[data-copy]")
	b.see("#toast", "Copied")
	b.expect("copied", b.eval(`$(".command code").textContent`))
	b.audit()
}

func testCodeView(b *tab) {
	b.follow("#functions a.link")
	b.see("#listing-side [data-links]", "FMUL", ", 7")
	b.see("#listing-side .keyword", "FMUL")
	b.see("#source-side h3", "inc/inner.h")
	b.click(`#listing-side [title="inc/inner.h:6"]`)
	b.see("#source-side .lit", "x * 7.0f")
	b.audit()
	b.choose("#choose-build", "1")
	b.see("#listing-side div", "FMUL", ", 3")
	b.see("#reading", "earlier build")
}

func testFileView(b *tab) {
	b.see("#L4.inactive", "x * 5.0f")
	b.see("#L6 .count")
	b.see("#L6 .keyword", "return")
	b.see("#reach", "2 kernels", "about ", "b.hip")
	b.click("#L4 code")
	b.see("#answer", "inactive-branch", "__HIP__")
	b.expect("location.search", "?file=inc/inner.h&line=4")
	b.audit()
	b.click("#L4 code")
	b.gone("#answer")
	b.eval(`$("#seen-by").focus()`)
	b.press(kb.ArrowDown)
	b.see("#L6.inactive")
	b.see("#L4.active")
}

func testWhyView(b *tab) {
	b.see("#choices li:first-child", "inc/inner.h", "saved", "2 kernels")
	b.search("oute")
	b.await(`$$("#choices li").length === 1`)
	b.leave(func() { b.press(kb.ArrowDown + kb.Enter) })
	b.see(".steps .died", "saved to disk", "stopped here")
	b.search("inc/inner.h")
	b.leave(func() { b.press(kb.Enter) })
	b.see("#answer .summary", "effective")
	b.see(".steps .passed", "changed the machine code")
	b.see("#regions .added", "7.0f")
	b.see("#verdicts", "a.cu", "b.hip")
	b.audit()
}

func testGraphView(b *tab) {
	const labels = `$$(".box text").map((e) => e.textContent).slice(0, 4)`
	b.follow(`#choices a[href$="inner.h"]`)
	b.see(".box.kernel.tone-fresh", "b.hip")
	b.expect(labels, "inner.h,outer.h,a.cu,b.hip")
	b.audit()
	b.follow(".box.kernel a")
	b.follow(`#title a[href^="/graph"]`)
	b.see(".box.tone-info", "inner.h", "last save")
	b.expect(labels+".slice(0, 3)", "a.cu,outer.h,inner.h")
}

func testCacheView(b *tab) {
	b.see("#failures .entry", "a.cu", "inc/inner.h:3")
	b.see("#causes", "input changed")
	b.see(".tile", "Size", "iB")
	b.see(".tile", "Hit rate", "%")
	b.audit()
}

func testTimelineView(b *tab) {
	b.see("#diff .removed", "int broken")
	b.see("#saves li", "inner.h", "2 failed")
	b.click(`#saves a[href$="save=1"]`)
	b.see("#diff .added", "x * 7.0f")
	b.see("#exec", "passed", "timed 42")
	b.see("#reached li", "b.hip", "compiled, 1 function changed")
	b.audit()
	b.eval("history.back()")
	b.see("#diff .removed", "int broken")
}

func testHealthView(b *tab) {
	b.see("#gpu", "sm_90", "gfx90a")
	b.see("#compilers .note", "nvcc", "2 kernels")
	b.see("#watcher", "File events")
	b.see("#discovery", "configured", "3 kernels")
	b.audit()
}

func TestAnEmptyProjectSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{})
	b := s.open(t, "/")
	b.see("#welcome", "No kernels yet", "kdev init")
	b.audit()
	s.write("first.comp", shader("x = 1.0;"))
	b.see(row("first.comp"), "fresh", "guessed flags")
	b.gone("#welcome")
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>"'&lt;`
	const name = markup + "#%41+.comp"
	s := newSite(t, files{name: shader("x = 1.0;"), "kdev.toml": "editor = 'javascript:alert(1)//{path}'\n[[kernel]]\nsrc = '*.comp'\n"})
	b := s.open(t, "/")
	b.see("#overall", "1 fresh")
	s.edit(name, "x = 1.0;", "#error <img src=y>")
	for _, view := range []struct{ link, selector, text string }{
		{"", "#problem .culprit", "<img src=y>"},
		{"#kernels tbody a", "#lines", markup},
		{`#title a[href^="/file"]`, "#code", "<img src=y>"},
		{`#title a[href^="/graph"]`, ".box title", name},
		{`nav a[href="/why"]`, "#choices", name},
		{"#choices a", "#answer .summary", name},
		{`nav a[href="/timeline"]`, "#diff", "<img src=y>"},
		{`nav a[href="/cache"]`, "#failures", name},
	} {
		if view.link != "" {
			b.follow(view.link)
		}
		b.see(view.selector, view.text)
		b.expect(`$$("img, a[href^=javascript]").length`, "0")
	}
	b.click(`#failures [title="Always build"]`)
	b.see(`#failures [title="Stop always building"]`)
}
