package web

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
)

func TestAPatchGivesTheNextFrame(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"<tr>", "<div>", "<li", "</div>", "é", "a", "b", "<"}
	old := &frame{}
	for range 2000 {
		var html strings.Builder
		for range random.IntN(30) {
			html.WriteString(parts[random.IntN(len(parts))])
		}
		next := newFrame(html.String())
		if got := strings.Join(apply(old.pieces, next.patchFrom(old)), ""); got != html.String() {
			t.Fatalf("from %q, got %q, want %q", old.pieces, got, html.String())
		}
		old = next
	}
}

// stall connects a client that never reads.
func (s *site) stall(address string) {
	conn, _ := s.dial(address, s.bearer())
	s.must(conn.NetConn().(*net.TCPConn).SetReadBuffer(1))
}

func TestClientsGetOnlyChangesWhileOneIsStalled(t *testing.T) {
	t.Parallel()
	const address = "/?sort=name&rows=1000"
	s := newSite(t, crowd(600))
	s.await(func(now *model.Snapshot) bool { return now.LastSave().Stage == model.Done })
	s.stall(address)
	r := s.read(address)
	page, err := r.until("one.comp")
	if s.must(err); len(page) < 4*smallBuffer {
		t.Fatalf("a page of %d bytes blocks no writer", len(page))
	}
	for i := range 3 {
		name := fmt.Sprintf("many.comp[N=%04d]", i)
		r.bytes = 0
		s.must(s.loop.Pin([]string{name}, true))
		_, err := r.until("Stop always building: " + name)
		if s.must(err); r.bytes > len(page)/50 {
			t.Errorf("one row took %d bytes, of a page of %d", r.bytes, len(page))
		}
	}
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{})
	paths := []string{"/assets/page.js", "/log", "/ws", "/api/status"}
	for _, path := range query.PagePaths() {
		paths = append(paths, string(path))
	}
	for _, path := range paths {
		if status, _ := s.request(path, http.Header{}); status != http.StatusUnauthorized {
			t.Errorf("%s without the token gives %d", path, status)
		}
	}
	foreign := s.bearer()
	foreign.Set("Origin", "http://localhost:1")
	for want, header := range map[int]http.Header{http.StatusUnauthorized: nil, http.StatusForbidden: foreign, http.StatusSwitchingProtocols: s.bearer()} {
		if _, status := s.dial("/", header); status != want {
			t.Errorf("the websocket with %v gives %d, want %d", header, status, want)
		}
	}
}

func TestThroughATunnel(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go forward(listener, s.host)
	near := *s
	near.host = fmt.Sprint("localhost:", listener.Addr().(*net.TCPAddr).Port)
	b := near.open(t, "/")
	b.click("#pause")
	b.see("#overall", "paused")
}

// forward does what ssh -L does.
func forward(listener net.Listener, to string) {
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		if far, err := net.Dial("tcp", to); err == nil {
			go pump(near, far)
			go pump(far, near)
		}
	}
}

func TestOnlyFilesInTheGraphAreServed(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	s := newSite(t, files{"a.comp": shader("x = 123.0;"), ".env": secret, "unread.h": "// " + secret, "../outside.h": secret})
	s.must(os.Symlink("../outside.h", filepath.Join(s.root, "link.h")))
	if status, page := s.get("/file?file=./a.comp"); status != http.StatusOK {
		t.Errorf("a kernel's source gives %d: %s", status, page)
	}
	for _, file := range []string{".env", "unread.h", "link.h", "../outside.h", filepath.Dir(s.root) + "/outside.h", "a.comp/../.env", ".", ""} {
		if status, page := s.get("/file?file=" + url.QueryEscape(file)); status != http.StatusNotFound || strings.Contains(page, secret) {
			t.Errorf("%q gives %d: %s", file, status, page)
		}
	}
	// Why answers for a file of the project that no kernel reads, but without quoting it.
	_, err := s.read("/why?file=unread.h").until("unreached")
	s.must(err)
	s.write("unread.h", "int "+secret+";")
	s.await(func(now *model.Snapshot) bool { return now.LastSave().Number > 0 })
	for address, end := range map[string]string{"unread.h": "unreached", "unread.h:1": "unreached", ".env:1": `class="summary"`, "link.h": "Pick a file", "../outside.h:1": "Pick a file"} {
		page, err := s.read("/why?file=" + address).until(end)
		if s.must(err); strings.Contains(page, secret) {
			t.Errorf("why quotes %s: %s", address, page)
		}
	}
}
