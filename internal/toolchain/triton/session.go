package triton

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// request and answer are those of compiler.py.
type request struct {
	Specialisation
	Dir     string            `json:"dir"`
	Output  string            `json:"output"`
	Texts   map[string]string `json:"texts"`
	Explain string            `json:"explain"`
	Hosts   map[string]string `json:"hosts"`
}

type answer struct {
	Inspection
	Absent      []string `json:"absent"`
	Tokens      string   `json:"tokens"`
	EmbedsPaths bool     `json:"embeds_paths"`
	Volatile    string   `json:"volatile"`
}

// Open implements toolchain.Family.
func (Family) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	return &session{job: job, build: build}
}

type session struct {
	job   *toolchain.Job
	build toolchain.BuildEnv
	front *answer // of the last Preprocess
}

func requestFor(job *toolchain.Job, output string) request {
	return request{Specialisation: Of(job), Dir: job.Command.Dir, Output: output, Texts: map[string]string{}}
}

// Preprocess runs Triton's front end. Its IR, without locations, stands for the tokens.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	a, err := workers.ask(ctx, s.job, s.build.Scratch, requestFor(s.job, ""))
	if err != nil {
		return nil, err
	}
	s.front = a
	cmd := s.job.Command
	pre := &toolchain.Preprocessed{
		Inputs: toolchain.Inputs{
			Options: a.Read, Absent: a.Absent, Tools: lists.Distinct(a.Tools), Links: []string{s.job.Program},
			Programs: []toolchain.Program{{Name: "ptxas", Path: cmd.Find("ptxas")}},
		},
		Tokens: digest.OfFields(a.Tokens), Plan: []string{Of(s.job).Arch, pythonSum().String()},
		Warnings: a.Log, Failed: a.Failed, Volatile: a.Volatile, Rereads: true,
	}
	if a.EmbedsPaths {
		pre.Embeds = s.build.Roots
	}
	return pre, nil
}

// Compile runs the front end again in a new process, which takes less time than storing its result would save.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	a := s.front
	if a == nil || !a.Failed {
		var err error
		if a, err = workers.ask(ctx, s.job, s.build.Scratch, requestFor(s.job, s.build.Output)); err != nil {
			return nil, err
		}
	}
	s.build.Show(a.Log)
	out := &toolchain.Outcome{Stderr: a.Log}
	if a.Failed {
		out.Exit.Code = 1
	} else {
		out.InputsChanged = s.front != nil && a.Tokens != s.front.Tokens
	}
	return out, nil
}

// Role is the part that a statement takes in a kernel.
type Role string

// The roles.
const (
	Compiled Role = "compiled"
	Inactive Role = "inactive" // under a constexpr condition that does not hold
	Unused   Role = "unused"   // device code that the kernel does not reach
	Default  Role = "default"  // it gives parameters their default
	Argument Role = "argument" // it chooses a launch's constexprs or options
	Skipped  Role = "skipped"  // it may change what the kernel reads, and kdev does not run it
	Host     Role = "host"
)

// Statement is a simple statement, the head of a compound one, or a part of one that has a role of its own.
type Statement struct {
	Form      string   `json:"form"` // the same for statements that differ only in comments and layout
	Line      int      `json:"line"`
	End       int      `json:"end"`
	Role      Role     `json:"role"`
	Function  string   `json:"function"`  // the @jit function that it is in
	Condition int      `json:"condition"` // for Inactive, the line of the condition
	Returns   bool     `json:"returns"`   // it returns a value, which no kernel does
	Defaults  []string `json:"defaults"`  // for Default, the parameters
}

// Inspection is a compile that is made for analysis. Nothing of it is ever served.
type Inspection struct {
	Failed     bool        `json:"failed"`
	Log        []byte      `json:"-"`
	Read       []string    `json:"read"`
	Tools      []string    `json:"tools"` // the installed files that it loaded
	Statements []Statement `json:"statements"`
	// Host covers what a running program keeps of the kernel's files after a swap.
	Host string `json:"host"`
	// Key is the same for sources that Triton's cache cannot tell apart.
	Key string `json:"key"`
	// Entry names the folder in which Triton's cache would have the kernel. It is known only for the files as they are.
	Entry string `json:"entry"`
	// InstalledCopy is what the interpreter imports under the name of the source's package, if that is another.
	InstalledCopy string `json:"installed_copy"`
	// Artifact lies in the scratch folder.
	Artifact string `json:"-"`
}

// Question says what Inspect is to do. Its paths are real.
type Question struct {
	Texts map[string][]byte // to compile in place of some files
	// Explain is the file whose Statements are wanted, with Key and Entry.
	Explain string
	// Hosts asks for Host. It is from Run.Copies.
	Hosts        map[string]string
	FrontEndOnly bool
}

// Inspect compiles a job for analysis.
func Inspect(ctx context.Context, job *toolchain.Job, scratch string, q Question) (*Inspection, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	req := requestFor(job, filepath.Join(dir, "out"))
	req.Explain, req.Hosts = q.Explain, q.Hosts
	if q.FrontEndOnly {
		req.Output = ""
	}
	for path, text := range q.Texts {
		req.Texts[path] = filepath.Join(dir, strconv.Itoa(len(req.Texts)))
		if err := os.WriteFile(req.Texts[path], text, 0o600); err != nil {
			return nil, err
		}
	}
	a, err := workers.ask(ctx, job, dir, req)
	if err != nil {
		return nil, err
	}
	a.Artifact = req.Output
	return &a.Inspection, nil
}
