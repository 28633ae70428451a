package web

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

var closeBrowser = func() {}

// browser is the Chromium that all tests share.
var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.DisableGPU,
		// Spinners, and the address bar of a window that nobody sees, would take a third of the tests' time.
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	closeBrowser = stop
	return ctx, chromedp.Do(ctx)
})

// tab shows a site in the browser. An exception or a breach of the security policy fails its test.
type tab struct {
	testing.TB
	ctx  context.Context
	host string
}

// open visits the address that kdev prints, and then a view.
func (s *site) open(t testing.TB, address string) *tab {
	t.Helper()
	parent, err := browser()
	if err != nil {
		t.Fatalf("start Chromium (.ci/install test provides it): %v", err)
	}
	ctx, cancel := chromedp.NewContext(parent, chromedp.WithNewWindow(true))
	b := &tab{t, ctx, s.host}
	b.do(chromedp.EmulateViewport(1280, 720))
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy")) {
				t.Errorf("the page says: %s", m.Text)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		listening.Wait()
	})
	if strings.Contains(address, "?") {
		b.visit(address + "&token=" + s.token)
	} else {
		b.visit(address + "?token=" + s.token)
	}
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) visit(address string) {
	b.Helper()
	b.do(chromedp.Navigate("http://" + b.host + address))
	b.await(connected)
}

const connected = `document.documentElement?.dataset.connected === "true"`

// eval returns the value of an expression, as a string.
func (b *tab) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *tab) expect(expression, want string) {
	b.Helper()
	if got := b.eval(expression); got != want {
		b.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// await waits until a change of the page makes a condition true.
func (b *tab) await(condition string) {
	b.Helper()
	met := b.eval(fmt.Sprintf(`new Promise((resolve) => {
		const check = () => (%s) && (observer.disconnect(), resolve(true));
		const observer = new MutationObserver(check);
		observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
		setTimeout(resolve, %d, false);
		check();
	})`, condition, hang.Milliseconds()))
	if met != "true" {
		b.Fatalf("never true: %s\nthe page reads:\n%s", condition, b.eval("document.body.innerText"))
	}
}

// see waits until one element that a selector matches has all the texts.
func (b *tab) see(selector string, texts ...string) {
	b.Helper()
	condition := "true"
	for _, text := range texts {
		condition += fmt.Sprintf(" && e.textContent.includes(%q)", text)
	}
	b.await(fmt.Sprintf("$$(%q).some((e) => %s)", selector, condition))
}

func (b *tab) gone(selector string) {
	b.Helper()
	b.await(fmt.Sprintf("!$(%q)", selector))
}

// click clicks whatever shows in the middle of an element. Aiming and clicking are one step, since the page is live.
func (b *tab) click(selector string) {
	b.Helper()
	b.see(selector)
	b.eval(fmt.Sprintf(`(() => {
		const element = $(%q);
		element.scrollIntoView({ block: "center" });
		const box = element.getBoundingClientRect();
		const hit = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
		if (!element.contains(hit)) throw new Error("it is covered by " + hit?.outerHTML);
		hit.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
	})()`, selector))
}

// leave does something that loads another page, and waits for that. The page may first change only its address.
func (b *tab) leave(act func()) {
	b.Helper()
	mark := b.eval("window.left = String(Math.random())")
	act()
	arrived := chromedp.Evaluate[bool](fmt.Sprintf("window.left !== %q && %s", mark, connected))
	for deadline := time.Now().Add(hang); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if there, _ := chromedp.Run(b.ctx, arrived); there { // It fails between the two pages.
			return
		}
	}
	b.Fatal("no other page was loaded")
}

func (b *tab) follow(link string) {
	b.Helper()
	b.see(link)
	b.leave(func() { b.click(link) })
}

// choose picks an entry of a menu.
func (b *tab) choose(menu, value string) {
	b.Helper()
	b.see(fmt.Sprintf("%s option[value=%q]", menu, value))
	b.eval(fmt.Sprintf(`($(%q).value = %q, $(%[1]q).dispatchEvent(new Event("input", { bubbles: true })))`, menu, value))
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// search presses the slash and types. chromedp.KeyEvent would type the slash even where the page prevents that.
func (b *tab) search(keys string) {
	b.Helper()
	slash := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"}
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, slash); err != nil {
		b.Fatal(err)
	}
	b.press(keys)
}

// audit runs axe-core, in the light on a whole laptop screen and in the dark on half of one.
func (b *tab) audit() {
	b.Helper()
	axe, err := os.ReadFile(os.Getenv("KDEV_TEST_AXE"))
	if err != nil {
		b.Fatalf("KDEV_TEST_AXE must name axe.min.js, as .ci/env sets it: %v", err)
	}
	if b.eval("typeof axe") == "undefined" {
		b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
	}
	for _, screen := range []struct {
		scheme string
		width  int64
	}{{"dark", 640}, {"light", 1280}} {
		b.do(chromedp.EmulateViewport(screen.width, 720))
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.Fatal(err)
		}
		found := b.eval(`axe.run({ resultTypes: ["violations"], preload: false }).then(({ violations }) =>
			violations.map((v) => v.impact + " " + v.id + " at " + v.nodes.slice(0, 3).map((n) => n.target + ": " + n.failureSummary)).join("\n"))`)
		if found != "" {
			b.Errorf("axe-core, in the %s at %s:\n%s", screen.scheme, b.eval("location.pathname"), found)
		}
		b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
	}
}

// row selects a kernel's row of the table.
func row(kernel string) string { return fmt.Sprintf("tr[data-key=%q]", kernel) }
