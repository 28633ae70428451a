// Package depgraph knows which files each kernel reads, and so which kernels a change reaches.
//
// It needs no compiler. It scans sources for includes and resolves them with each kernel's own
// search path. Once a kernel has been compiled, [Graph.Correct] puts what the compiler really read
// in place of the scan. The graph serves speed and display; it never decides that a result is fresh.
//
// The scan errs toward too many edges. It follows both sides of every condition but a literal 0
// or 1, and tries every definition of the macros in a computed include. It cannot see:
//   - the compiler's built-in folders, macros and forced includes;
//   - what __has_include tests, or what .incbin reads;
//   - directives spelled with trigraphs, or files in UTF-16;
//   - that two spellings name one file, by a hard link or on a file system that ignores case.
//
// What it has read from disk stands until [Graph.Update] or [Graph.Reset] says otherwise.
package depgraph
