package rebuild

import "github.com/kdev-tools/kdev/internal/workspace"

// previews gives early news of a compile from a faster compiler, through Loop.announce.
type previews struct{}

// start is called on the loop's goroutine when a compile begins.
func (*previews) start(*Loop, *task) {}

// confirm is called on the loop's goroutine with the real result, before it is shown.
func (*previews) confirm(*Loop, *task, *workspace.Report) {}

// close is called when the loop and its workers have ended.
func (*previews) close() {}
