package ptrace_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
)

func shell(ctx context.Context, t *testing.T, dir, script string, options ptrace.Options) (string, proc.Exit, ptrace.Report) {
	t.Helper()
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	var out bytes.Buffer
	exit, report, err := group.Observe(ctx, proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Dir: dir, Stdout: &out, Stderr: &out}, options)
	if err != nil || report.Partial {
		t.Fatalf("%s: error %v, partial %v", script, err, report.Partial)
	}
	return out.String(), exit, report
}

func newFolder(t *testing.T, script string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if out, exit, _ := shell(t.Context(), t, dir, script, ptrace.Options{}); !exit.OK() {
		t.Fatal(out)
	}
	return dir
}

func TestEachUseByAnyDescendantIsReported(t *testing.T) {
	t.Parallel()
	dir := newFolder(t, `mkdir sub first bin; touch sub/read probed gone; ln -s probed link; printf '#!/bin/sh\n' > bin/tool; chmod +x bin/tool`)
	_, exit, report := shell(t.Context(), t, dir, `(cd sub; cat ./read ../none; ls .) & wait; [ -e probed ]; readlink link; cat gone; rm gone
		echo > new; echo >> log; PATH=$PWD/first:$PWD/bin MARK=1 tool "a b"; exit 3`, ptrace.Options{})
	for name, want := range map[string]ptrace.Use{
		"sub/read": ptrace.Read, "sub/../none": ptrace.Missed, "sub": ptrace.Listed, "probed": ptrace.Probed, "link": ptrace.Followed,
		"gone": ptrace.Read | ptrace.Written, "new": ptrace.Written, "log": ptrace.Appended, "first/tool": ptrace.Missed, "bin/tool": ptrace.Read | ptrace.Searched,
	} {
		if got := report.Paths[dir+"/"+name]; got&want != want {
			t.Errorf("%s: got %07b, want %07b", name, got, want)
		}
	}
	last := report.Execs[len(report.Execs)-1]
	if exit.Code != 3 || last.Path != dir+"/bin/tool" || last.Executable == last.Path || last.Args[2] != "a b" || !slices.Contains(last.Env, "MARK=1") {
		t.Errorf("got %+v after %+v", exit, last)
	}
}

func TestAnOverlayTakesEveryKindOfWrite(t *testing.T) {
	t.Parallel()
	const listing = `find tree -printf '%p %y %m %s %T@ %l\n' | sort`
	dir := newFolder(t, `mkdir -p tree/sub tree/scratch; cd tree; for f in a b c d e f; do echo $f > $f; done; ln -s tree/f ../outside`)
	before, _, _ := shell(t.Context(), t, dir, listing+" | grep -v scratch", ptrace.Options{})
	overlay := ptrace.NewOverlay(dir+"/tree/scratch", dir+"/tree/scratch/copies", dir+"/tree")
	out, exit, _ := shell(t.Context(), t, dir+"/tree", `set -e; echo 1 > a; echo 2 >> b; rm c; mv d sub/moved; chmod 0 e; touch sub; echo 3 > ../outside
		mkdir -p sub/x/y; (cd sub/x; echo 4 > y/z); ln -s nowhere link; echo 5 > scratch/own; echo 6 > ../free
		cat a b sub/moved f sub/x/y/z; [ ! -e c ] && [ ! -e d ] && readlink link`, ptrace.Options{Overlay: overlay})
	if want := "1\nb\n2\nd\n3\n4\nnowhere\n"; out != want || !exit.OK() {
		t.Errorf("the process saw %q, want %q", out, want)
	}
	if after, _, _ := shell(t.Context(), t, dir, listing+" | grep -v scratch", ptrace.Options{}); after != before {
		t.Errorf("the tree was\n%s\nand is\n%s", before, after)
	}
	for _, name := range []string{"tree/scratch/own", "free"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
	if copy, _ := os.ReadFile(overlay.Resolve(dir + "/tree/f")); string(copy) != "3\n" || overlay.Resolve(dir+"/free") != dir+"/free" {
		t.Errorf("the copy holds %q", copy)
	}
}

func TestWritesOnlyStillProtects(t *testing.T) {
	t.Parallel()
	dir := newFolder(t, `mkdir tree; echo old > tree/a`)
	overlay := ptrace.NewOverlay(dir+"/copies", dir+"/copies", dir+"/tree")
	_, _, report := shell(t.Context(), t, dir, `cat tree/b; echo new > tree/a`, ptrace.Options{Overlay: overlay, WritesOnly: true})
	if text, _ := os.ReadFile(dir + "/tree/a"); string(text) != "old\n" || report.Paths[dir+"/tree/b"] != 0 {
		t.Errorf("the file holds %q, and the paths are %v", text, report.Paths)
	}
}

func TestASignalReachesItsProcess(t *testing.T) {
	t.Parallel()
	out, exit, _ := shell(t.Context(), t, "/", `trap 'echo caught' USR1; kill -USR1 $$; kill -TERM $$`, ptrace.Options{})
	if out != "caught\n" || !exit.Killed() {
		t.Errorf("got %q and %+v", out, exit)
	}
}
