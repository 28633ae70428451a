package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// talker is a running program whose output is read by line.
type talker struct {
	*lab
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func (l *lab) start(args ...string) *talker {
	t := &talker{lab: l, cmd: l.command(args...)}
	output, err := t.cmd.StdoutPipe()
	l.must(err)
	l.must(t.cmd.Start())
	t.lines = bufio.NewScanner(output)
	return t
}

func (t *talker) stop() {
	_ = t.cmd.Cancel()
	_ = t.cmd.Wait()
}

// await reads up to a line that matches, and returns the match.
func (t *talker) await(pattern string) string {
	for wanted := regexp.MustCompile(pattern); t.lines.Scan(); {
		if strings.Contains(t.lines.Text(), " failed") {
			t.must(errors.New(t.lines.Text()))
		}
		if match := wanted.FindString(t.lines.Text()); match != "" {
			return match
		}
	}
	panic(fault{fmt.Errorf("%s ended before it printed %s", t.cmd.Args[0], pattern)})
}

// reaction is the time from a save to a line.
func (t *talker) reaction(save func(), pattern string) time.Duration {
	start := time.Now()
	save()
	t.await(pattern)
	return time.Since(start)
}

// serve starts kdev, and returns once it has dealt with all that it found.
func (l *lab) serve() (server *talker, address string) {
	server = l.start(l.kdev, "--addr", "127.0.0.1:0")
	address = server.await(`http://\S+`)
	server.await(`^[\d:]+ \d+ kernels?:`)
	return server, address
}

// page is the list of kernels, as a browser gets it.
type page struct {
	*lab
	conn *websocket.Conn
}

func (l *lab) openPage(address string) page {
	conn, response, err := websocket.DefaultDialer.DialContext(l.ctx, strings.Replace(strings.Replace(address, "http", "ws", 1), "/?", "/ws?", 1), nil)
	l.must(err)
	l.must(response.Body.Close())
	return page{l, conn}
}

// await reads up to an update that gives a kernel one of some states.
func (p page) await(states string) {
	for wanted := regexp.MustCompile(`data-state=\\"(` + states + `)`); ; {
		_, update, err := p.conn.ReadMessage()
		p.must(err)
		if wanted.Match(update) {
			return
		}
	}
}

// megabytes is the most memory that a program has had resident.
func (t *talker) megabytes() (peak float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", t.cmd.Process.Pid))
	t.must(err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &peak)
	t.must(err)
	return peak * 1024 / 1e6
}

// worked is the CPU time of a program so far.
func (t *talker) worked() (total time.Duration) {
	threads := fmt.Sprintf("/proc/%d/task/", t.cmd.Process.Pid)
	entries, err := os.ReadDir(threads)
	t.must(err)
	for _, thread := range entries {
		var nanoseconds int64
		text, err := os.ReadFile(threads + thread.Name() + "/schedstat")
		t.must(err)
		_, err = fmt.Sscan(string(text), &nanoseconds)
		t.must(err)
		total += time.Duration(nanoseconds)
	}
	return total
}
