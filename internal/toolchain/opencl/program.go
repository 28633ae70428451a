package opencl

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// program is a job as clBuildProgram takes it. Drivers split their options at spaces, each in
// its own way, so macros go into the text, and search folders are reached through links.
type program struct {
	text, options []byte
	source        string
	renames       []string // pairs of a link and its folder
}

// linkFolder holds the links, beside the folder in which the driver runs.
const linkFolder = "search"

func newProgram(job *toolchain.Job, scratch string) (*program, error) {
	p := &program{source: job.Source}
	for _, define := range job.Search.Defines {
		name, value, valued := strings.Cut(define, "=")
		if !valued {
			value = "1"
		}
		p.text = fmt.Appendf(p.text, "#define %s %s\n", name, value)
	}
	for _, name := range job.Search.Forced {
		if _, err := os.Stat(job.Command.Abs(name)); err == nil {
			name = job.Command.Abs(name)
		}
		p.text = fmt.Appendf(p.text, "#include \"%s\"\n", name)
	}
	p.text = fmt.Appendf(p.text, "#include \"%s\"\n", job.Source)

	if err := os.MkdirAll(filepath.Join(scratch, linkFolder), 0o700); err != nil {
		return nil, err
	}
	options := buildOptions(job)
	for i, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
		link := linkFolder + "/" + strconv.Itoa(i)
		if err := os.Symlink(folder.Path, filepath.Join(scratch, link)); err != nil {
			return nil, err
		}
		options, p.renames = append(options, "-I", "../"+link), append(p.renames, "../"+link+"/", folder.Path+"/")
	}
	p.options = []byte(strings.Join(options, " "))
	return p, nil
}

// buildOptions picks the flags that OpenCL itself defines.
func buildOptions(job *toolchain.Job) []string {
	return lists.Without(job.Args, func(arg string) bool {
		return !strings.HasPrefix(arg, "-cl-") || toolchain.HasPrefix(arg, "-cl-ext", "-cl-no-stdinc")
	})

}

// report is a driver's log in Clang's form, ending in an error that says who spoke.
func (p *program) report(log []byte, device string) []byte {
	log = []byte(strings.NewReplacer(p.renames...).Replace(string(log)))
	// PoCL puts the severity first, and may add where a macro was spelled.
	log = regexp.MustCompile(`(?m)^(error|warning): (.+?:\d+:\d+)(?: <Spelling=.*?>)?: `).ReplaceAll(log, []byte("$2: $1: "))
	return fmt.Appendf(nil, "%s\n%s:1: error: Clang accepts this kernel, but the OpenCL driver (%s) does not\n", bytes.TrimSpace(log), p.source, device)
}
