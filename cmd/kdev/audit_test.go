package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
)

func init() { scriptCommands["findings"], scriptCommands["hold"] = findingsScript, holdScript }

// findingsScript is `findings`. It turns the findings in stdout's JSON into lines such as
//
//	stale code out/a.cubin a.cu: it lacks ... => rm /work/out/a.cubin
//
// and writes the fixes of the stale ones to $OUTSIDE/fix.sh.
func findingsScript(ts *testscript.TestScript, _ bool, _ []string) {
	var report audit.Report
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
	var lines, fixes strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&lines, "%s %s %s %s: %s => %s\n", f.Verdict, f.Evidence, strings.TrimPrefix(f.Path, ts.Getenv("HOME")+"/"), f.Kernel, f.Detail, f.Fix)
	}
	for _, f := range model.StaleFindings(report.Findings) {
		fixes.WriteString(f.Fix + "\n")
	}
	ts.Check(os.WriteFile(filepath.Join(ts.Getenv("OUTSIDE"), "fix.sh"), []byte(fixes.String()), 0o600))
	_, err := ts.Stdout().Write([]byte(lines.String()))
	ts.Check(err)
}

// holdScript is `hold PROGRAM ARG...`. It starts a program, waits for its first line, and sets $HOLDER to its
// process id. The program is to end with its input, which lasts as long as the script.
func holdScript(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	input, err := cmd.StdinPipe()
	ts.Check(err)
	output, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	_, err = bufio.NewReader(output).ReadString('\n')
	ts.Check(err)
	ts.Setenv("HOLDER", strconv.Itoa(cmd.Process.Pid))
}
