package glsl

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// tool is the identity of a compiler.
type tool struct {
	toolchain.Footprint
	Version  string
	IsScript bool
}

// identify has the dynamic loader name the programs and libraries that make up the compiler.
// That also sees through a wrapper script.
func (s *session) identify(ctx context.Context) (tool, error) {
	cmd := s.job.Command
	key := digest.OfFields(slices.Concat([]string{"shader compiler 1", s.job.Program}, s.job.Env)...)
	var t tool
	if known, ok := s.ws.Memo.Recall(key); ok && json.Unmarshal(known, &t) == nil {
		return t, nil
	}
	runner := s.runner()
	runner.Env = append(slices.Clip(cmd.Env), "LD_DEBUG=libs", "DYLD_PRINT_LIBRARIES=1")
	out, err := runner.Capture(ctx, []string{s.job.Program, "--version"})
	if err != nil {
		return t, err
	}
	if !out.Exit.OK() {
		return t, toolchain.ErrUnknownPlan
	}
	t = tool{Version: string(out.Stdout), IsScript: isScript(s.job.Program)}
	t.Tools = []string{s.job.Program}
	for line := range strings.Lines(string(out.Stderr)) {
		t.note(cmd, strings.TrimSpace(line))
	}
	if data, err := json.Marshal(t); err == nil {
		s.ws.Memo.Remember(key, data, t.Footprint)
	}
	return t, nil
}

// note reads one line of the loader's report.
func (t *tool) note(cmd toolchain.Command, line string) {
	if _, program, ok := strings.Cut(line, "\tinitialize program: "); ok {
		if t.IsScript && isPartOfCompiler(program) {
			steps.NoteProgram(&t.Footprint, cmd, "", program)
		}
		return
	}
	_, library, ok := strings.Cut(line, "trying file=")
	if strings.HasPrefix(line, "dyld[") {
		_, library, ok = strings.Cut(line, "> ")
	}
	if ok && isPartOfCompiler(library) {
		t.Tools = append(t.Tools, cmd.Abs(library)) // One that is not there is recorded as absent.
	}
}

func isPartOfCompiler(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.ContainsFunc([]string{"shaderc", "glsl", "hlsl", "spirv", "machineindependent"}, func(part string) bool {
		return strings.Contains(name, part)
	})
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}
