package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// soak is a server in this process, so that its heap and goroutines can be counted.
type soak struct {
	*rig
	*rand.Rand
	server workspace.Server
	pages  []*websocket.Conn
}

// footprint is what a server holds while it has no work and no client.
type footprint struct{ heapKiB, residentKiB, goroutines, descriptors int }

// BenchmarkSoak makes one edit a second while clients come and go. Run it with -benchtime 30m.
func BenchmarkSoak(b *testing.B) {
	s := &soak{rig: newRig(b), Rand: rand.New(rand.NewPCG(1, 0))}
	s.start()
	// Timelines and histories take this many edits to reach their caps.
	const warmUp, edits = 300, 100
	var warm footprint
	pace := time.NewTicker(time.Second)
	defer pace.Stop()
	for n := 1; b.Loop(); n++ {
		s.edit(n)
		s.visit()
		if <-pace.C; n%edits == 0 {
			now := s.measure()
			if _, _ = fmt.Printf("%5d edits: %+v\n", n, now); n == warmUp {
				warm = now
			}
		}
	}
	if last := s.measure(); warm != (footprint{}) {
		b.ReportMetric(float64(last.heapKiB)/float64(warm.heapKiB), "heap-ratio")
		b.ReportMetric(float64(last.residentKiB)/float64(warm.residentKiB), "resident-ratio")
		b.ReportMetric(float64(last.goroutines-warm.goroutines), "goroutines-gained")
		b.ReportMetric(float64(last.descriptors-warm.descriptors), "descriptors-gained")
	}
}

func (s *soak) start() {
	s.Chdir(s.root)
	a := &app{env: s.env, stdout: io.Discard, stderr: io.Discard}
	s.check(a.locate())
	store, root, ended := a.options.Store, a.options.Root, make(chan error)
	go func() {
		ended <- a.serve(s.Context(), "127.0.0.1:0", false, sources.Options{Watch: true})
	}()
	s.Cleanup(func() { s.check(<-ended) })
	s.until("the server runs", func() (running bool) {
		s.server, running = workspace.FindServer(store, root)
		return running
	})
}

func (s *soak) edit(n int) {
	switch s.IntN(8) {
	case 0:
		s.tag(n)
	case 1:
		s.write("tag.h", fmt.Sprintf("#define TAG broken%d\n", n))
	case 2: // The second save cancels the first one's compiles.
		s.tag(n)
		time.Sleep(50 * time.Millisecond)
		s.tag(0)
	case 3:
		s.write(fmt.Sprintf("new/%d/c.cu", n), "#include \"../../tag.h\"\n")
	case 4:
		s.check(os.RemoveAll("new"))
	case 5:
		s.write("tag.h", fmt.Sprintf("#define TAG %q // %d\n", tagText(0), n))
	default:
		s.tag(s.IntN(4))
	}
}

// visit opens a page, makes a request, and drops the oldest pages without a goodbye. Half of the pages never read.
func (s *soak) visit() {
	addresses := []string{"/", "/kernel?kernel=a.cu", "/file?file=tag.h", "/why?file=tag.h", "/graph", "/timeline", "/cache", "/health", "/api/status"}
	header := http.Header{"Authorization": {"Bearer " + s.server.Token}}
	socket := strings.Replace(s.server.URL, "http", "ws", 1) + "/ws?view=" + url.QueryEscape(addresses[s.IntN(len(addresses)-1)])
	page, response, err := websocket.DefaultDialer.Dial(socket, header)
	s.check(err)
	s.check(response.Body.Close())
	if s.pages = append(s.pages, page); s.IntN(2) == 0 {
		go func() {
			for err := error(nil); err == nil; {
				_, _, err = page.ReadMessage()
			}
		}()
	}
	s.leave(s.IntN(16))
	s.request(http.MethodGet, addresses[s.IntN(len(addresses))], time.Duration(1+s.IntN(100))*time.Millisecond)
}

// request gives up after a while, as an impatient user does.
func (s *soak) request(method, address string, limit time.Duration) {
	ctx, cancel := context.WithTimeout(s.Context(), limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.server.URL+address, nil)
	s.check(err)
	request.Header.Set("Authorization", "Bearer "+s.server.Token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if ctx.Err() != nil && limit < patience {
		return
	}
	s.check(err)
	_, _ = io.Copy(io.Discard, response.Body)
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		s.Errorf("%s: %s", address, response.Status)
	}
}

func (s *soak) leave(staying int) {
	for ; len(s.pages) > staying; s.pages = s.pages[1:] {
		_ = s.pages[0].Close()
	}
}

func (s *soak) measure() footprint {
	s.leave(0)
	s.check(os.RemoveAll("new"))
	s.tag(0)
	s.request(http.MethodPost, "/api/wait", patience)
	time.Sleep(3 * time.Second) // for upkeep and idle work
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	s.check(err)
	statm, err := os.ReadFile("/proc/self/statm")
	s.check(err)
	var size, resident int
	_, err = fmt.Sscan(string(statm), &size, &resident)
	s.check(err)
	return footprint{int(memory.HeapAlloc >> 10), resident * os.Getpagesize() >> 10, runtime.NumGoroutine(), len(descriptors)}
}
