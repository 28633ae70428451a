package launcher

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// compileThenLink serves a command that compiles and links in one step. Each source's object comes from
// the cache, and the command then runs with the objects in place of the sources. If it gives a reason,
// it has printed nothing, and the command must run unchanged.
func (l *launch) compileThenLink(stdout, stderr io.Writer) (status int, reason string) {
	scratch, err := l.store.Scratch()
	if err != nil {
		return 0, trouble(err)
	}
	defer scratch.Remove()
	cmd := l.job.Command
	args := slices.Clone(cmd.Args)
	var parts []*launch
	var results []*engine.Result
	for i, job := range append([]*toolchain.Job{l.job}, othersOf(l.job)...) {
		part := l
		if i > 0 {
			part = &launch{store: l.store, job: job, site: l.site}
		}
		at := slices.IndexFunc(args, func(arg string) bool { return cmd.Abs(arg) == job.Source })
		if at < 0 || job.Uncacheable != "" || !isPlainFile(job.Source) {
			return 0, l.job.Bypass
		}
		result, reason := part.result()
		if result == nil {
			return 0, reason
		}
		parts, results = append(parts, part), append(results, result)
		if result.Status != engine.Good {
			status = result.Exit.Code
			break
		}
		args[at] = filepath.Join(scratch.Dir, strconv.Itoa(i)+"-"+filesys.Stem(job.Source)+filepath.Ext(job.Output))
		if err := os.Symlink(l.store.Path(result.Artifact), args[at]); err != nil {
			return 0, trouble(err)
		}
	}
	if status == 0 && !runLink(cmd, args, l.job.Linked, results[0].Log()) {
		return 0, "its link step has something to say" // Only the whole command words that as the user knows it.
	}
	for i, result := range results {
		parts[i].finish(result, stdout, stderr)
	}
	return status, ""
}

// runLink reports whether a command made its output, and printed only what the driver had printed for the compile too.
func runLink(cmd toolchain.Command, args []string, output string, compileLog []byte) bool {
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	var log bytes.Buffer
	exit, err := group.Run(context.Background(), proc.Spec{Path: args[0], Args: args, Dir: cmd.Dir, Env: cmd.Env, Stdout: &log, Stderr: &log})
	for line := range bytes.Lines(log.Bytes()) {
		if !bytes.Contains(compileLog, line) {
			return false
		}
	}
	return err == nil && exit.OK() && filesys.CheckRoom(filepath.Dir(output)) == nil
}
