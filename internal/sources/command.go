package sources

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxExecOutput is how much of the end of the command's output a save keeps.
const maxExecOutput = 64 << 10

// Exec is a shell command that a server runs after each edit that can change the program.
type Exec struct {
	Line, Dir string
	// Output, if set, also gets what it prints.
	Output io.Writer
}

func (e Exec) String() string { return e.Line }

// Run implements rebuild.Command.
func (e Exec) Run(ctx context.Context, ws *workspace.Workspace) *model.Exec {
	group, kept, start := proc.NewGroup(proc.Foreground), &tail{also: e.Output}, time.Now()
	defer group.Close()
	exit, err := group.Run(ctx, proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", e.Line}, Dir: e.Dir, Env: ws.Env, Stdout: kept, Stderr: kept})
	if err != nil {
		exit.Code, kept.text = 127, []byte(err.Error())
	}
	return &model.Exec{Command: e.Line, Exit: exit.Code, Output: model.PlainLog(kept.text), Duration: time.Since(start)}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	also io.Writer
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-maxExecOutput, 0):]
	if t.also != nil {
		_, _ = t.also.Write(p) // A closed terminal must not end the command.
	}
	return len(p), nil
}

// hostSources holds a fingerprint of each edited source that no kernel reads. The program's main function may be in one.
type hostSources map[string]digest.Sum

// edited reads some sources, and reports whether one has other code than when it was last read.
// One that has gone does not count, or a command that makes a scratch file would run for ever.
func (known hostSources) edited(paths []string) (edited bool) {
	for _, path := range paths {
		content, _, err := filesys.Read(path)
		if err != nil {
			continue
		}
		fingerprint := cpp.Fingerprint
		if lang.IsPython(path) {
			fingerprint = digest.Of
		}
		sum := fingerprint(content)
		edited = edited || known[path] != sum
		known[path] = sum
	}
	return edited
}
