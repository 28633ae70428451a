package gpubin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// MissingToolError means that a disassembler is not installed.
type MissingToolError struct {
	Tool    string `json:"tool"`
	Install string `json:"install"`
}

func (e *MissingToolError) Error() string {
	return fmt.Sprintf("%s is not beside the compiler or on PATH: install %s", e.Tool, e.Install)
}

// disassembly is the job of turning one image into text.
type disassembly struct {
	image
	module *module
	opts   ListingOptions
	places bool // find each instruction's source lines
	path   string
}

func (d *disassembly) run(ctx context.Context) ([]assembly, error) {
	if d.format == ptxFormat {
		return ptxAssembly(d.data)
	}
	dir, err := os.MkdirTemp("", "kdev-listing-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	d.path = filepath.Join(dir, "image")
	if err := os.WriteFile(d.path, d.data, 0o600); err != nil {
		return nil, err
	}
	switch d.format {
	case cubinFormat:
		return d.listSASS(ctx)
	case amdFormat:
		return d.listAMD(ctx)
	case spirvFormat:
		return d.listSPIRV(ctx)
	case bitcodeFormat:
		return d.listIR(ctx)
	default:
		return nil, nil
	}
}

// nodesByName indexes the functions of the image.
func (d *disassembly) nodesByName() map[string]*node {
	nodes := map[string]*node{}
	for _, n := range d.module.nodes {
		if n.kind == codeNode {
			nodes[n.name] = n
		}
	}
	return nodes
}

// findTool lists the programs called name or name-VERSION, by folder and then newest first.
func (opts ListingOptions) findTool(name string) (found []string) {
	var dirs []string
	for _, dir := range opts.ToolDirs { // ROCm keeps LLVM's tools apart from hipcc.
		dirs = append(dirs, dir, filepath.Join(dir, "..", "llvm", "bin"), filepath.Join(dir, "..", "lib", "llvm", "bin"))
	}
	path := os.Getenv("PATH")
	if opts.Env != nil {
		path = environ.Get(opts.Env, "PATH")
	}
	for _, dir := range append(dirs, filepath.SplitList(path)...) {
		if !filepath.IsAbs(dir) { // Never run a program from wherever kdev happens to be.
			continue
		}
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has no tools.
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return toolVersion(e.Name(), name) == 0 })
		slices.SortFunc(entries, func(a, b os.DirEntry) int {
			return cmp.Compare(toolVersion(b.Name(), name), toolVersion(a.Name(), name))
		})
		for _, e := range entries {
			if program, err := exec.LookPath(filepath.Join(dir, e.Name())); err == nil {
				found = append(found, program)
			}
		}
	}
	return found
}

// toolVersion is N for "name-N", 1 for "name" and 0 for any other file.
func toolVersion(file, name string) int {
	if file == name {
		return 1
	}
	suffix, ok := strings.CutPrefix(file, name+"-")
	if version, err := strconv.Atoi(suffix); ok && err == nil {
		return version
	}
	return 0
}

// maxToolTries allows for an older copy of a tool that comes first and does not know the target.
const maxToolTries = 3

// runTool gives the output of the first copy of a tool that succeeds.
func (d *disassembly) runTool(ctx context.Context, tool MissingToolError, input string, args ...string) (string, error) {
	programs := d.opts.findTool(tool.Tool)
	if len(programs) == 0 {
		return "", &tool
	}
	var first error
	for _, program := range lists.First(programs, maxToolTries) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = d.opts.Env, strings.NewReader(input), &stderr, time.Second
		out, err := cmd.Output()
		if err == nil || ctx.Err() != nil {
			return string(out), ctx.Err()
		}
		message, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		first = cmp.Or(first, fmt.Errorf("%s cannot read code for %s (%w): %s", program, d.module.arch, err, message))
	}
	return "", first
}
