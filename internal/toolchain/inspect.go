package toolchain

import "context"

// Inspector is a Family that can show its work on a job, for analysis. Nothing of it is ever served.
type Inspector interface {
	// Expand runs only the preprocessor, once for each pass. A language that has host code gets
	// the host's pass even if the job skips it. A pass that fails gives the text that it wrote.
	Expand(ctx context.Context, job *Job, build BuildEnv) ([]Pass, error)
	// LineTables returns the flags that make the job's output map instructions to source lines.
	LineTables(job *Job) []string
}

// HostCompiler is a Family whose sources hold code for the host too.
type HostCompiler interface {
	// WithHost returns the command that compiles both sides to an object, where the job compiles only the device's.
	WithHost(job *Job) Command
}

// Pass is what one run of the preprocessor made of a source.
type Pass struct {
	Host   bool
	Target string // of a device pass; "" if it has no name
	Text   []byte
}
