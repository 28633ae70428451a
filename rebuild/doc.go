// Package rebuild is the state machine and the scheduler that keep a project's kernels up to date.
// It decides what is to be done, and a [Builder] does it. All else, file events included, is a [Source].
//
// It holds four invariants:
//
//  1. Only the loop's goroutine touches a kernelState, and only state.go changes its phase. Workers get
//     immutable values and post their results. Without this, a save and a result could interleave, and
//     leave a kernel fresh with the code from before the save.
//  2. Abandoning work advances the kernel's epoch, and a result from an earlier epoch is dropped. Without
//     this, a slow compile of the old text would overwrite the result of the new one.
//  3. A query checks the disk, and never relies on file events. Without this, a lost or late event
//     would make `kdev wait` vouch for old code.
//  4. The loop's goroutine reads no file of the project or the cache, and waits for no one. Without this,
//     one slow disk or large diff would hold up every cancel, query and page.
//
// What is shown is derived from the states when a snapshot is published, and no decision reads it back.
//
// A save goes through the files in this order: change.go outdates the kernels that it reaches, check.go looks for
// their results in the cache, schedule.go queues the rest, task.go hands each to a worker, and verdict.go sums them up.
package rebuild
