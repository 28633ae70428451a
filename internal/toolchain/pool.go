package toolchain

import "context"

// CompilerPool keeps compilers loaded from one save to the next. It is safe for concurrent use,
// but calls of Idle must take turns.
type CompilerPool interface {
	// Attach returns the job, or a copy that gives the same result with a warm compiler's help.
	Attach(job *Job) *Job
	// Idle says that the compiles which a save caused are over, and works ahead for the next.
	Idle(ctx context.Context)
	// Close ends the compilers.
	Close()
}
