package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
)

// Job is a command that a family has understood. Parsing runs no program.
type Job struct {
	Family   Family
	Command  Command
	Program  string // absolute path of the compiler; "" when it is not installed
	Language lang.Language
	Source   string // absolute
	Output   string // absolute
	Depfile  string // absolute; "" when the command writes none
	Targets  []string
	Search   Search

	// Args are the arguments that decide the result: without the compiler, the output, and the
	// options that only shape the depfile or write files on the side.
	Args []string
	// DepArgs are the options that ask for and shape the depfile, but for its path.
	DepArgs []string
	// OutputArg is the output as the command spells it, which a depfile repeats.
	OutputArg string
	// Env holds the variables that parsing looked at, sorted. Records cover those that the compiler reads.
	Env []string
	// Variables names them, set or not.
	Variables   []string
	OptionFiles []string // absolute
	// Others are the arguments that name further kernel sources. Args leaves them out.
	Others []string

	// Linked is the absolute path of what a command that also links writes. Output is then an object that it never leaves.
	Linked string
	// Separable says that such a command gives the same with objects in place of its kernel sources.
	Separable bool

	// Relocatable says that device symbols may stay undefined until a later link.
	Relocatable bool
	// Native says that the command asks this machine for its target.
	Native bool
	// Bypass is why the launcher must run the command itself: it does more than Args describes.
	Bypass string
	// Uncacheable is why no result can be reused safely.
	Uncacheable string
}

// ErrNotKernel means that a command compiles no GPU source: it links, prints a version,
// only preprocesses, or compiles host code.
var ErrNotKernel = errors.New("the command compiles no kernel")

// NewJob starts a job, and finds its compiler.
func NewJob(family Family, cmd Command) *Job {
	job := &Job{Family: family, Command: cmd}
	job.Program = cmd.Find(cmd.Args[0])
	return job
}

// Getenv returns a variable, and adds it to those that key the job.
func (j *Job) Getenv(name string) string {
	j.KeyOn(name)
	return j.Command.Getenv(name)
}

// KeyOn adds variables to those that key the job.
func (j *Job) KeyOn(names ...string) {
	j.Variables = append(j.Variables, names...)
	for _, name := range names {
		if value := j.Command.Getenv(name); value != "" {
			j.Env = append(j.Env, name+"="+value)
		}
	}
	slices.Sort(j.Env)
	j.Env = slices.Compact(j.Env)
}

// maxOptionDepth stops option files that include each other.
const maxOptionDepth = 16

// ReadOptions reads an option file, and notes it as an input of the job.
func (j *Job) ReadOptions(name string, depth int) ([]string, error) {
	if depth >= maxOptionDepth {
		return nil, fmt.Errorf("%s: option files nest more than %d deep; does one name itself?", name, maxOptionDepth)
	}
	path := j.Command.Abs(name)
	j.OptionFiles = append(j.OptionFiles, path)
	words, err := ReadOptionFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read an option file: %w", err)
	}
	return words, nil
}

// CheckOnly reports whether programs compile this source themselves at run time, so that the
// artifact shows errors and changes but is not what they load.
func (j *Job) CheckOnly() bool { return j.Language == lang.OpenCL && len(j.Targets) == 0 }

// SetOutput takes the output as the command spells it.
func (j *Job) SetOutput(arg string) { j.OutputArg, j.Output = arg, j.Command.Abs(arg) }

// SetDepfile follows SetOutput for a command with GCC's options: wanted is -MD or -MMD, and named is the value of -MF, or "".
func (j *Job) SetDepfile(wanted bool, named string) {
	if wanted {
		j.Depfile = j.Command.Abs(cmp.Or(named, strings.TrimSuffix(j.OutputArg, filepath.Ext(j.OutputArg))+".d"))
	} else {
		j.DepArgs = nil
	}
}

// DepTarget is what the depfile's rule makes, for a compiler in which the last -MT counts.
func (j *Job) DepTarget() string {
	target := j.OutputArg
	for i := 1; i < len(j.DepArgs); i++ {
		if j.DepArgs[i-1] == "-MT" {
			target = j.DepArgs[i]
		}
	}
	return target
}

// ArgsTo returns the compiler with the job's arguments, and another output.
func (j *Job) ArgsTo(output string) []string {
	return slices.Concat([]string{j.Program}, j.Args, []string{"-o", output})
}
