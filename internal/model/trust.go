package model

// RequestKind says what a request would let a project do.
type RequestKind string

// The kinds of request.
const (
	RunCommand     RequestKind = "command"      // compile with a program, or with options that can run one
	RunGenerator   RequestKind = "generator"    // run a [[generate]] entry
	ImportPython   RequestKind = "import"       // evaluate what a kernel needs of a Python file
	RemoteExec     RequestKind = "remote-exec"  // start compiles through [remote] exec
	RemoteCache    RequestKind = "remote-cache" // exchange results and credentials with a server
	PublishOutside RequestKind = "publish"      // write outside the root
)

// TrustRequest is one thing that a project asks for. Consent is bound to Kind and Setting, so Setting
// must spell out all that the user agrees to, and nothing that ordinary work changes.
type TrustRequest struct {
	Kind    RequestKind `json:"kind"`
	Setting string      `json:"setting"`
	Where   string      `json:"where"` // the file that asks, with the line if it has one
}

// Same reports whether consent to one request is consent to the other.
func (r TrustRequest) Same(other TrustRequest) bool {
	return r.Kind == other.Kind && r.Setting == other.Setting
}
