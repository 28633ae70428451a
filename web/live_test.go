package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestALogStreamsWithoutDisturbingItsReader(t *testing.T) {
	t.Parallel()
	s, pipe := newTalker(t)
	say := func(text string) {
		_, err := pipe.WriteString(text)
		s.must(err)
	}
	b := s.open(t, "/")
	say("\x1b[1mtalk.comp:2:1: warning: first\x1b[0m\n")
	b.see("#streams", "talk.comp:2:1: warning: first")
	b.follow("#streams a")
	b.see("#messages .message", "talk.comp:2", "warning", "first")
	for i := range 100 {
		say(fmt.Sprintln("line", i))
	}
	b.see("#lines div", "line 99")
	const atEnd = `Math.abs($("#lines").scrollHeight - $("#lines").scrollTop - $("#lines").clientHeight) < 2`
	b.expect(atEnd, "true")

	b.eval(`($("#lines").scrollTop = 40, getSelection().selectAllChildren($$("#lines div")[6]))`)
	say("one more\n")
	b.see("#lines div", "one more")
	b.expect(`[$("#lines").scrollTop, getSelection().toString().trim()]`, "40,line 5")

	b.eval(`($("#lines").scrollTop = 1e6, getSelection().empty())`)
	say("the last\n")
	b.see("#lines div", "the last")
	b.expect(atEnd, "true")
	b.audit()

	s.must(pipe.Close())
	b.see("#title", "fresh")
	b.gone("#log .status")
	b.see("#lines div", "the last")
	if _, whole := s.get("/log?kernel=talk.comp"); !strings.Contains(whole, "line 0\n") {
		t.Errorf("the whole log is %q", whole)
	}
}

func TestButtons(t *testing.T) {
	t.Parallel()
	s, _ := newTalker(t)
	b, talk := s.open(t, "/"), row("talk.comp")
	b.see(talk, "compiling")
	b.click("#pause")
	b.see(talk, "queued")
	b.see("#overall", "paused")
	b.click("#pause")
	b.see(talk, "compiling")
	b.click(talk + ` [title="Cancel"]`)
	b.see(talk, "stale", "cancelled")
	b.click("#build-stale")
	b.see(talk, "compiling")
	b.click(talk + ` [title="Always build"]`)
	b.see(talk + ` [title="Stop always building"]`)

	const ground = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(ground)
	b.click("#theme")
	b.visit("/health")
	if b.eval(ground) == light {
		t.Error("the chosen theme did not last")
	}
	b.eval("localStorage.clear()")
}

func TestUpdatesKeepScrollSelectionAndTypedText(t *testing.T) {
	t.Parallel()
	s := newSite(t, crowd(200))
	b := s.open(t, "/")
	const rows = `$$("tr[data-state]").length`
	b.see("#kernels .more", "51 more match")
	b.see("tr.source", "many.comp", "variants")
	b.click("#kernels .more a")
	b.await(rows + " === 201")
	b.see(row("one.comp"), "fresh")

	b.search("cop" + kb.ArrowLeft)
	b.see("#kernels .empty", "No kernel matches")
	b.press("m")
	b.await(rows + " === 201")
	// The save moves one.comp from the bottom of the table to its top, and makes the card above grow.
	b.eval(`(window.seen = $$("tr[data-state]")[100], seen.scrollIntoView(), window.top0 = seen.getBoundingClientRect().top)`)
	s.edit("one.comp", "1.0", "2.0")
	b.see("#last-save", "1 function changed")
	b.expect(`[document.activeElement.id, $("#filter").value, $("#filter").selectionStart]`, "filter,comp,3")
	b.expect("Math.abs(seen.getBoundingClientRect().top - top0) < 2", "true")

	b.eval(`($("#filter").blur(), getSelection().selectAllChildren($("tr[data-key='one.comp'] a")))`)
	s.must(s.loop.Pin([]string{"many.comp[N=0007]"}, true))
	b.see("table.kernels tbody:first-of-type tr:nth-child(2)", "N=0007", "Stop always building")
	s.must(s.loop.Pin([]string{"many.comp[N=0007]"}, false))
	b.see("table.kernels tbody:first-of-type", "one.comp")
	b.expect("getSelection()", "one.comp")

	b.click(`th a[href*="sort=name"]`)
	b.see("table.kernels tbody:first-of-type", "many.comp")
	b.click(`.chips a[href*="state=fresh"]`)
	b.await(rows + " === 1")
	b.visit(b.eval("location.pathname + location.search"))
	b.expect(`[`+rows+`, $("#filter").value, $("[aria-sort]").textContent]`, "1,comp,Kernel")
	b.leave(func() { b.press("j" + kb.Enter) })
	b.see("h1", "one.comp")
	b.leave(func() { b.press("5") })
	b.see("h1", "Cache")
}

func TestThePageRecoversAfterARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"a.comp": shader("x = 1.0;")})
	b := s.open(t, "/")
	b.see("#overall", "1 fresh")
	b.search("comp")
	s.stop()
	b.see("#lost:not([hidden])", "Connection to kdev lost")
	b.expect("document.title", "disconnected · kdev")
	b.expect(`getComputedStyle($("#live")).filter`, "grayscale(1)")

	s.write("b.comp", shader("x = 2.0;"))
	s.start()
	b.see("#overall", "2 fresh")
	b.expect(`[$("#lost").hidden, $("#filter").value, document.title.slice(0, 7)]`, "true,comp,2 fresh")
}

// A tunnel that dies closes nothing.
func TestSilenceCountsAsALostConnection(t *testing.T) {
	t.Parallel()
	b := newSite(t, files{}).open(t, "/")
	b.eval(`(() => {
		const wait = setTimeout;
		window.setTimeout = (action, delay, ...rest) => wait(action, delay === maxSilence ? 0 : delay, ...rest);
	})()`)
	b.see("#lost:not([hidden])")
}
