package toolchain

import "context"

// CompilerPool keeps compilers loaded from one save to the next. It is safe for concurrent use,
// but for Prepare and Idle, which take turns.
type CompilerPool interface {
	// Attach returns the job, or a copy that gives the same result with a warm compiler's help.
	Attach(job *Job) *Job
	// Prepare gets ready to draft a job, if a faster compiler can stand in for its own.
	Prepare(ctx context.Context, job *Job)
	// Preview compiles a job with the faster compiler. It returns nil unless that is ready.
	Preview(ctx context.Context, job *Job) *Preview
	// Release undoes Prepare.
	Release(job *Job)
	// Idle says that the compiles which a save caused are over, and works ahead for the next.
	Idle(ctx context.Context)
	// Close ends the compilers.
	Close()
}

// Preview is a result that nothing has proved, and that is never stored.
type Preview struct {
	Log    []byte
	Binary []byte // nil if the compile failed
}
