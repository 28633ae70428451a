package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// hang is how long a test waits for what must happen.
const hang = 3 * time.Minute

// store is the cache of all tests, so that each compiler is hashed once.
var store *cache.Store

func TestMain(m *testing.M) {
	if status, handled := families.RunChild(os.Args); handled {
		os.Exit(status)
	}
	dir, err := os.MkdirTemp("", "kdev-web")
	if err == nil {
		store, err = cache.Open(dir)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	defer func() { closeBrowser() }()
	m.Run()
}

type files map[string]string

// site is a project with its server.
type site struct {
	testing.TB
	root, host, token string
	options           sources.Options
	store             *cache.Store
	loop              *rebuild.Loop
	stop              func()
}

func newSite(t testing.TB, tree files) *site {
	s := newStoppedSite(t, tree)
	s.start()
	return s
}

func newStoppedSite(t testing.TB, tree files) *site {
	s := &site{TB: t, store: store, root: filepath.Join(filesys.Real(t.TempDir()), "my café"), host: "127.0.0.1:0", options: sources.Options{Watch: true}}
	s.token = url.QueryEscape(filepath.Base(filepath.Dir(filepath.Dir(s.root))))
	s.must(os.Mkdir(s.root, 0o700))
	for name, text := range tree {
		s.write(name, text)
	}
	return s
}

func (s *site) workspace() *workspace.Workspace {
	ws, err := workspace.Open(workspace.Options{Root: s.root, Store: s.store, Env: append(os.Environ(), "KDEV_TRUST=1"), Arch: []string{"sm_90", "gfx90a"}})
	s.must(err)
	return ws
}

// newLoneSite is newSite with a cache of its own, which its test may clear.
func newLoneSite(t testing.TB, tree files) *site {
	s := newStoppedSite(t, tree)
	var err error
	s.store, err = cache.Open(t.TempDir())
	s.must(err)
	s.start()
	return s
}

// start serves on the port that it had before, as kdev does.
func (s *site) start() {
	ws := s.workspace()
	listener, err := new(net.ListenConfig).Listen(s.Context(), "tcp", s.host)
	// A child that another test has just forked holds the old listener until its program starts.
	for giveUp := time.Now().Add(hang); errors.Is(err, syscall.EADDRINUSE) && time.Now().Before(giveUp); {
		time.Sleep(10 * time.Millisecond)
		listener, err = new(net.ListenConfig).Listen(s.Context(), "tcp", s.host)
	}
	s.must(err)
	s.host = listener.Addr().String()
	s.loop, err = sources.Start(ws, s.options)
	s.must(err)
	ctx, cancel := context.WithCancel(s.Context())
	server := &http.Server{
		Handler: Handler(s.loop, s.token), BaseContext: func(net.Listener) context.Context { return ctx },
		// A small buffer lets one page fill it, so that a client which does not read really blocks its writer.
		ConnState: func(c net.Conn, _ http.ConnState) { _ = c.(*net.TCPConn).SetWriteBuffer(smallBuffer) },
	}
	go func() { _ = server.Serve(listener) }()
	loop := s.loop
	s.stop = sync.OnceFunc(func() {
		cancel()
		_ = server.Close()
		_ = listener.Close() // The server does not know it until Serve has begun.
		loop.Close()
	})
	s.Cleanup(s.stop)
}

const smallBuffer = 64 << 10

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.root, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) edit(name, old, replacement string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.root, name))
	if s.must(err); !strings.Contains(string(text), old) {
		s.Fatalf("%s does not contain %q", name, old)
	}
	s.write(name, strings.Replace(string(text), old, replacement, 1))
}

// await waits for a state of the loop.
func (s *site) await(reached func(*model.Snapshot) bool) {
	s.Helper()
	for timeout := time.After(hang); ; {
		snapshot, outdated := s.loop.Snapshot()
		if reached(snapshot) {
			return
		}
		select {
		case <-outdated:
		case <-timeout:
			s.Fatalf("the loop stays at %v", model.Count(snapshot.Kernels))
		}
	}
}

// get asks for a path with the token.
func (s *site) get(path string) (status int, body string) {
	s.Helper()
	return s.request(path, s.bearer())
}

func (s *site) bearer() http.Header { return http.Header{"Authorization": {"Bearer " + s.token}} }

func (s *site) request(path string, header http.Header) (status int, body string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+s.host+path, nil)
	s.must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(text)
}

// dial opens the websocket. It gives the status of a refusal instead.
func (s *site) dial(address string, header http.Header) (*websocket.Conn, int) {
	s.Helper()
	conn, response, err := websocket.DefaultDialer.DialContext(s.Context(), "ws://"+s.host+"/ws?view="+url.QueryEscape(address), header)
	if !errors.Is(err, websocket.ErrBadHandshake) {
		s.must(err)
	}
	if _ = response.Body.Close(); conn != nil {
		s.Cleanup(func() { _ = conn.Close() })
	}
	return conn, response.StatusCode
}

// reader is a client without a browser.
type reader struct {
	conn   *websocket.Conn
	pieces []string
	bytes  int // received
}

func (s *site) read(address string) *reader {
	conn, _ := s.dial(address, s.bearer())
	return &reader{conn: conn}
}

// until applies patches until the page contains a text, and returns the page.
func (r *reader) until(text string) (string, error) {
	_ = r.conn.SetReadDeadline(time.Now().Add(hang))
	for {
		if html := strings.Join(r.pieces, ""); strings.Contains(html, text) {
			return html, nil
		}
		_, data, err := r.conn.ReadMessage()
		var message update
		if err = cmp.Or(err, json.Unmarshal(data, &message)); err != nil {
			return "", fmt.Errorf("waiting for %q: %w", text, err)
		}
		if r.bytes += len(data); message.Steps != nil {
			r.pieces = apply(r.pieces, message.Steps)
		}
	}
}

// apply does what the page's script does.
func apply(old []string, steps []step) (pieces []string) {
	for _, s := range steps {
		if pieces = append(pieces, old[s.From:s.From+s.Count]...); s.HTML != "" {
			pieces = append(pieces, s.HTML)
		}
	}
	return pieces
}

// shader is the cheapest kernel that a real compiler builds.
func shader(body string) string {
	return "#version 450\nlayout(binding = 0) buffer B { float x; };\nvoid main() {\n" + body + "\n}\n"
}

// crowd is a project with one real kernel, one.comp, and n that wait for a compiler which is not installed.
func crowd(n int) files {
	variants := make([]string, n)
	for i := range variants {
		variants[i] = fmt.Sprintf("'%04d'", i)
	}
	return files{"one.comp": shader("x = 1.0;"), "many.comp": shader(""), "kdev.toml": `
[[kernel]]
src = "one.comp"
[[kernel]]
src = "many.comp"
cmd = ["no-such-compiler", "-DN={N}", "{src}", "-o", "{out}"]
matrix = { N = [` + strings.Join(variants, ",") + `] }
`}
}

// newTalker is a project whose compiler, for talk.comp, prints what the test writes and ends when it closes the pipe.
func newTalker(t testing.TB) (*site, *os.File) {
	s := newStoppedSite(t, files{
		"talk.comp": shader(""), "talk.sh": `cat "$1" >&2 && glslc talk.comp -o "$2"`,
	})
	path := filepath.Join(t.TempDir(), "pipe")
	s.must(syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	s.must(err)
	t.Cleanup(func() { _ = pipe.Close() })
	s.write("kdev.toml", fmt.Sprintf("[[kernel]]\nsrc = 'talk.comp'\ncmd = ['sh', 'talk.sh', %q, '{out}']\n", path))
	s.start()
	return s, pipe
}
