package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["serve"], scriptCommands["await"], scriptCommands["halt"], scriptCommands["api"] = serveScript, awaitScript, haltScript, apiScript
}

// patience only ends a test that would otherwise hang.
const patience = 2 * time.Minute

// scriptServer is a running kdev.
type scriptServer struct {
	lines chan string
	halt  func() error
}

var scriptServers sync.Map // by script

func serverOf(ts *testscript.TestScript) *scriptServer {
	server, started := scriptServers.Load(ts)
	if !started {
		ts.Fatalf("no server runs")
	}
	return server.(*scriptServer)
}

// serveScript is `serve [ARG...]`. It starts kdev, and sets $URL, $TOKEN and $SERVER, its process id.
func serveScript(ts *testscript.TestScript, _ bool, args []string) {
	environment := filepath.Join(ts.Getenv("OUTSIDE"), "environment") // testscript has no other way to give it.
	ts.Check(ts.Exec("sh", "-c", `env -0 >"$0"`, environment))
	program, err := exec.LookPath("kdev")
	ts.Check(err)
	output, sink, err := os.Pipe()
	ts.Check(err)
	cmd := exec.CommandContext(context.Background(), program, append([]string{"--addr", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), strings.Split(strings.TrimSuffix(ts.ReadFile(environment), "\x00"), "\x00"), sink, sink
	ts.Check(cmd.Start())
	ts.Check(sink.Close())
	server := &scriptServer{lines: make(chan string, 1<<12), halt: sync.OnceValue(func() error {
		_ = cmd.Process.Signal(os.Interrupt)
		return cmd.Wait()
	})}
	go func() {
		defer close(server.lines)
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			server.lines <- scanner.Text()
		}
	}()
	scriptServers.Store(ts, server)
	ts.Defer(func() { _ = server.halt() })
	first := <-server.lines
	match := regexp.MustCompile(`(http://\S+)/\?token=(\S+)`).FindStringSubmatch(first)
	if match == nil {
		ts.Fatalf("the server's first line is %q", first)
	}
	ts.Setenv("URL", match[1])
	ts.Setenv("TOKEN", match[2])
	ts.Setenv("SERVER", strconv.Itoa(cmd.Process.Pid))
}

// awaitScript is `await REGEXP`. It reads the server's output up to a line that matches, into stdout.
// A preview matches only a pattern that mentions one.
func awaitScript(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile(args[0])
	ts.Check(err)
	for lines, deadline := serverOf(ts).lines, time.After(patience); ; {
		select {
		case line, open := <-lines:
			if !open {
				ts.Fatalf("the server ended without printing %s", pattern)
			}
			_, err := io.WriteString(ts.Stdout(), line+"\n")
			if ts.Check(err); pattern.MatchString(line) && (!strings.Contains(line, "(preview)") || strings.Contains(args[0], "preview")) {
				return
			}
		case <-deadline:
			ts.Fatalf("the server never printed %s", pattern)
		}
	}
}

// haltScript is `halt`. It presses Ctrl-C, and expects a clean exit.
func haltScript(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(serverOf(ts).halt()) }

// apiScript is `[!] api METHOD ROUTE`. The body goes to stdout, and the status line to stderr.
func apiScript(ts *testscript.TestScript, negated bool, args []string) {
	request, err := http.NewRequestWithContext(context.Background(), args[0], ts.Getenv("URL")+args[1], nil)
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+ts.Getenv("TOKEN"))
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	_, err = io.WriteString(ts.Stderr(), response.Status+"\n")
	if ts.Check(err); negated != (response.StatusCode >= http.StatusBadRequest) {
		ts.Fatalf("unexpected status %s", response.Status)
	}
}
