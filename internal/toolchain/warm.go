package toolchain

import "context"

// Warm keeps compilers loaded from one save to the next. It is safe for concurrent use,
// but for Prepare and Idle, which take turns.
type Warm interface {
	// Lend returns the job, or a copy that gives the same result with a warm compiler's help.
	Lend(job *Job) *Job
	// Prepare gets ready to draft a job, if a faster compiler can stand in for its own.
	Prepare(ctx context.Context, job *Job)
	// Draft compiles a job with the faster compiler. It returns nil unless that is ready.
	Draft(ctx context.Context, job *Job) *Draft
	// Release undoes Prepare.
	Release(job *Job)
	// Idle says that the compiles which a save caused are over, and works ahead for the next.
	Idle(ctx context.Context)
	// Close ends the compilers.
	Close()
}

// Draft is a result that nothing has proved, and that is never stored.
type Draft struct {
	Log    []byte
	Binary []byte // nil if the compile failed
}
