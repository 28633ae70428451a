package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"kdev": main}) }

// scriptCommands are what scripts can do beyond testscript's own commands. Other test files add to them.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"edit": editCommand, "kernels": kernelsCommand,
}

// TestScripts runs each story in a project of its own, with an empty cache outside it.
func TestScripts(t *testing.T) {
	t.Parallel()
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	liveTools = t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script", Cmds: scriptCommands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			outside, err := os.MkdirTemp("", "kdev-script")
			if err != nil {
				return err
			}
			env.Defer(func() { _ = os.RemoveAll(outside) })
			env.Vars = append(env.Vars,
				"TESTDATA="+testdata,
				"TRITON="+os.Getenv("KDEV_TEST_TRITON"), "TRITON_BIN="+filepath.Dir(os.Getenv("KDEV_TEST_TRITON")),
				"OUTSIDE="+outside, "HOME="+outside+"/home", "TMPDIR="+outside+"/tmp", "KDEV_CACHE_DIR="+outside+"/cache", "KDEV_TRUST=1",
				"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
				"GORACE=atexit_sleep_ms=0") // or each process would idle for a second
			return os.Mkdir(outside+"/tmp", 0o700)
		},
	})
}

// editCommand is `edit FILE OLD NEW`. In both texts, \n is a line break.
func editCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: edit FILE OLD NEW")
	}
	text, old, replacement := ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}

// kernelsCommand is `kernels`. It turns the status JSON in stdout into lines such as
//
//	a.cu fresh compiled: inc/c.h changed
//	a.cu function scale(float*) changed
//	a.cu inc/c.h:3: warning
func kernelsCommand(ts *testscript.TestScript, _ bool, _ []string) {
	var status model.Status
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	var lines strings.Builder
	for _, k := range status.Kernels {
		fmt.Fprintf(&lines, "%s: %s\n", strings.TrimSpace(fmt.Sprint(k.Name, " ", k.State, " ", k.Outcome)), k.Reason)
		for _, f := range k.Functions {
			fmt.Fprintf(&lines, "%s function %s %s\n", k.Name, f.Name, f.Change)
		}
		for _, d := range k.Diagnostics {
			fmt.Fprintf(&lines, "%s %s:%d: %s\n", k.Name, d.File, d.Line, d.Severity)
		}
	}
	_, err := ts.Stdout().Write([]byte(lines.String()))
	ts.Check(err)
}
