package remote_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
)

// server is for injecting faults. The script tests run nginx.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	files    map[string][]byte
	requests int
	fault    fault
}

// fault answers a request, or returns false to have it served.
type fault func(w http.ResponseWriter, r *http.Request, file []byte) bool

func newServer(t *testing.T) *server {
	s := &server{files: map[string][]byte{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		file, found := s.files[r.URL.Path]
		fault := s.fault
		s.requests++
		s.mu.Unlock()
		switch name, isBlob := strings.CutPrefix(r.URL.Path, "/cas/"); {
		case fault != nil && fault(w, r, file):
		case r.Method == http.MethodPut && isBlob && name != fmt.Sprintf("%x", sha256.Sum256(body)):
			t.Errorf("%s is not the SHA-256 of its content", name)
		case r.Method == http.MethodPut:
			s.edit(func() { s.files[r.URL.Path] = body })
		case !found:
			http.NotFound(w, r)
		default:
			_, _ = w.Write(file)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) count() (requests, files int) {
	s.edit(func() { requests, files = s.requests, len(s.files) })
	return requests, files
}

func (c *checkout) connect(s *server, patience time.Duration) *remote.Cache {
	return remote.NewCache(remote.CacheOptions{Store: c.store, Config: config.Remote{Cache: s.URL}, Env: c.env, Patience: patience, Brief: true})
}

func (c *checkout) buildWith(shared *remote.Cache) *engine.Result {
	c.t.Helper()
	req := c.request()
	req.Shared = shared
	result, err := c.engine.Build(c.t.Context(), req)
	must(c.t, err)
	shared.Flush(c.t.Context())
	return result
}

func TestDownloadIsCheckedAgainstTheDisk(t *testing.T) {
	t.Parallel()
	s, a, b := newServer(t), newCheckout(t), newCheckout(t)
	a.buildWith(a.connect(s, forever))
	shared := b.connect(s, forever)
	b.write("v.h", "#define V 2\n")
	result := b.buildWith(shared)
	b.expect(result, engine.Good, model.Compiled, "")
	b.agreeWithCompiler(result)
	// The upload has replaced the list of records, and the first result is still found by its tokens.
	b.write("v.h", "#define V 1\n")
	result = b.buildWith(shared)
	b.expect(result, engine.Good, model.Hit, "shared cache")
	b.agreeWithCompiler(result)
}

func TestDamageIsAMissAndIsMended(t *testing.T) {
	t.Parallel()
	first, a := newServer(t), newCheckout(t)
	a.buildWith(a.connect(first, forever))
	flip := func(file []byte) []byte {
		file = bytes.Clone(file)
		file[len(file)-9] ^= 1
		return file
	}
	otherEntry := func(file []byte) []byte {
		for path, other := range first.files {
			if strings.HasPrefix(path, "/ac/") && !bytes.Equal(file, other) {
				return other
			}
		}
		return nil
	}
	for name, test := range map[string]struct {
		folder string
		damage func([]byte) []byte
	}{
		"flipped blob":  {"/cas/", flip},
		"short blob":    {"/cas/", func(file []byte) []byte { return file[:len(file)/2] }},
		"long blob":     {"/cas/", func(file []byte) []byte { return slices.Concat(file, file) }},
		"flipped entry": {"/ac/", flip},
		"swapped entry": {"/ac/", otherEntry},
		"login page":    {"/", func([]byte) []byte { return []byte("<html>Please sign in</html>") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, b, c := newServer(t), newCheckout(t), newCheckout(t)
			for path, file := range first.files {
				if s.files[path] = file; strings.HasPrefix(path, test.folder) {
					s.files[path] = test.damage(file)
				}
			}
			shared := b.connect(s, forever)
			b.expect(b.buildWith(shared), engine.Good, model.Compiled, "")
			contains(t, shared.Notice(), "sent damaged data")
			c.expect(c.buildWith(c.connect(s, forever)), engine.Good, model.Hit, "shared cache")
		})
	}
}

func TestEvictedBlobIsAPlainMiss(t *testing.T) {
	t.Parallel()
	s, a, b := newServer(t), newCheckout(t), newCheckout(t)
	a.buildWith(a.connect(s, forever))
	s.edit(func() {
		maps.DeleteFunc(s.files, func(path string, _ []byte) bool { return strings.HasPrefix(path, "/cas/") })
	})
	shared := b.connect(s, forever)
	if b.expect(b.buildWith(shared), engine.Good, model.Compiled, ""); shared.Notice() != "" {
		t.Errorf("got the notice %q", shared.Notice())
	}
}

func TestBrokenServerCostsOneNoticeAndOneDelay(t *testing.T) {
	t.Parallel()
	const brief = 50 * time.Millisecond
	status := func(code int) fault {
		return func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, r.Header.Get("Authorization"), code)
			return true
		}
	}
	for name, test := range map[string]struct {
		fault    fault
		patience time.Duration
		want     string
	}{
		"dead": {nil, forever, "cannot be reached (connection refused)"},
		"hung": {func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			<-r.Context().Done()
			return true
		}, brief, "is too slow"},
		"dripping": {func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
			for tick := time.Tick(brief / 10); r.Context().Err() == nil; <-tick {
				_, _ = w.Write([]byte{0})
				_ = http.NewResponseController(w).Flush()
			}
			return true
		}, brief, "is too slow"},
		"sluggish": {func(http.ResponseWriter, *http.Request, []byte) bool {
			<-time.After(brief)
			return false
		}, 4 * brief, "is too slow"},
		"echoing": {func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = fmt.Fprintln(conn, r.Header.Get("Authorization"))
			return conn.Close() == nil
		}, forever, "gave no valid answer"},
		"failing":     {status(500), forever, "answers 500"},
		"forbidding":  {status(403), forever, "check KDEV_REMOTE_TOKEN"},
		"redirecting": {status(307), forever, "follows no redirect"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newServer(t), newCheckout(t)
			if s.fault = test.fault; s.fault == nil {
				s.Close()
			}
			c.env = append(c.env, "KDEV_REMOTE_TOKEN=hunter2")
			shared, notices := c.connect(s, test.patience), 0
			shared.OnNotice(func() { notices++ })
			c.expect(c.buildWith(shared), engine.Good, model.Compiled, "")
			if contains(t, shared.Notice(), test.want); strings.Contains(shared.Notice(), "hunter2") {
				t.Errorf("the notice holds the token: %s", shared.Notice())
			}
			// Neither this process nor the next asks again.
			next := c.connect(s, test.patience)
			for range 10 {
				shared.Fetch(t.Context(), cache.Result, cache.Key{})
				next.Fetch(t.Context(), cache.Result, cache.Key{})
			}
			if requests, files := s.count(); requests > 3 || files > 0 || notices != 1 || next.Notice() != "" {
				t.Errorf("got %d requests, %d uploads, %d notices, and then %q", requests, files, notices, next.Notice())
			}
		})
	}
}

func TestStuckUploadHoldsUpNothing(t *testing.T) {
	t.Parallel()
	s, a, b := newServer(t), newCheckout(t), newCheckout(t)
	a.buildWith(a.connect(s, forever))
	s.edit(func() {
		s.fault = func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			if r.Method == http.MethodPut {
				<-r.Context().Done()
			}
			return r.Method == http.MethodPut
		}
	})
	b.write("v.h", "#define V 2\n")
	req, shared := b.request(), b.connect(s, forever)
	req.Shared = shared
	_, err := b.engine.Build(t.Context(), req)
	must(t, err)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	shared.Flush(over)
	contains(t, shared.Notice(), "is too slow; kdev uploads nothing")
	b.write("v.h", "#define V 1\n")
	b.expect(b.buildWith(shared), engine.Good, model.Hit, "shared cache")
}

func TestCancelledBuildIsNoFaultOfTheServer(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.fault = func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
		cancel()
		<-r.Context().Done()
		return true
	}
	shared := newCheckout(t).connect(s, forever)
	if _, found := shared.Fetch(ctx, cache.Result, cache.Key{}); found || shared.Notice() != "" {
		t.Errorf("got %v and the notice %q", found, shared.Notice())
	}
}

func TestUnknownCertificateIsRefused(t *testing.T) {
	t.Parallel()
	s := &server{Server: httptest.NewTLSServer(http.NotFoundHandler())}
	defer s.Close()
	shared := newCheckout(t).connect(s, forever)
	shared.Fetch(t.Context(), cache.Result, cache.Key{})
	contains(t, shared.Notice(), "is not trusted")
}

func TestAnUploadHoldsNoSource(t *testing.T) {
	t.Parallel()
	s, a, b := newServer(t), newCheckout(t), newCheckout(t)
	const header = "#define V 1\n#warning look here\n\n// not for sharing\n"
	a.write("v.h", header)
	b.write("v.h", header)
	a.buildWith(a.connect(s, forever))
	for path, file := range s.files {
		if bytes.Contains(file, []byte("not for sharing")) {
			t.Errorf("%s holds the header's text", path)
		}
	}
	shared := b.connect(s, forever)
	result := b.buildWith(shared)
	b.expect(result, engine.Good, model.Hit, "shared cache")
	contains(t, string(result.Log()), "v.h:2")
	b.write("v.h", "\n"+header)
	contains(t, string(b.buildWith(shared).Log()), "v.h:3")
}
