package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/bundle"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func inspectorFor(job *toolchain.Job) (toolchain.Inspector, error) {
	if inspector, ok := job.Family.(toolchain.Inspector); ok {
		return inspector, nil
	}
	return nil, fmt.Errorf("kdev cannot look inside %s", filepath.Base(job.Command.Args[0]))
}

// Expand runs only the kernel's preprocessor, with some files changed.
func (s *Sandbox) Expand(ctx context.Context, c Changes) ([]toolchain.Pass, error) {
	job, joined, err := s.arrange(c, nil)
	if err != nil {
		return nil, err
	}
	inspector, err := inspectorFor(job)
	if err != nil {
		return nil, err
	}
	if joined != nil {
		text, err := joined.Text()
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(joined.Path), 0o700), os.WriteFile(joined.Path, text, 0o600)); err != nil {
			return nil, err
		}
	}
	scratch, err := s.w.Store.Scratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	return inspector.Expand(ctx, job, toolchain.BuildEnv{
		Scratch: scratch.Dir, Output: filepath.Join(scratch.Dir, "out"+filepath.Ext(job.Output)),
		Overlay: ptrace.NewOverlay(scratch.Dir, filepath.Join(scratch.Dir, "overlay"), s.w.Root), Group: group, Parallel: 1, Live: io.Discard, Memo: noMemo{}, DeviceCode: func([]string) {},
	})
}

// noMemo is a toolchain.Memo that keeps nothing.
type noMemo struct{}

func (noMemo) Recall(digest.Sum) ([]byte, bool)           { return nil, false }
func (noMemo) Remember(digest.Sum, []byte, ptrace.Report) {}

// withLineTables compiles the kernel with line tables. locate turns a place in those into one with a real path.
func (s *Sandbox) withLineTables(ctx context.Context) (artifact string, locate func(model.SourcePlace) model.SourcePlace, err error) {
	job, joined, err := s.arrange(nil, nil)
	if err != nil {
		return "", nil, err
	}
	inspector, err := inspectorFor(job)
	if err != nil {
		return "", nil, err
	}
	result, err := s.Compile(ctx, nil, inspector.LineTables(job)...)
	if err != nil {
		return "", nil, err
	} else if result.Code == nil {
		return "", nil, fmt.Errorf("it does not compile: %s", result.Failure)
	}
	if len(result.Code.Unread) > 0 && len(result.Code.Functions) == 0 {
		return "", nil, errors.New("kdev cannot read " + result.Code.Unread[0].Name)
	}
	var origins []bundle.Origin
	if joined != nil {
		origins, err = joined.Origins()
	}
	paths := map[string]string{}
	return result.Artifact, func(at model.SourcePlace) model.SourcePlace {
		if at.Line >= 1 && at.Line <= len(origins) && at.File == joined.Path {
			at.File, at.Line = origins[at.Line-1].Path, origins[at.Line-1].Line
		}
		if _, known := paths[at.File]; !known {
			paths[at.File] = filesys.Real(s.kernel.Job.Command.Abs(s.tree.outOf(at.File)))
		}
		return model.SourcePlace{File: paths[at.File], Line: at.Line}
	}, err
}

// Lines compiles the kernel with line tables, and returns the instructions that come from one file, by its real path.
func (s *Sandbox) Lines(ctx context.Context, path string) ([]model.LineCode, error) {
	artifact, locate, err := s.withLineTables(ctx)
	if err != nil {
		return nil, err
	}
	all, err := gpubin.SourceLines(ctx, artifact, ListingOptions(s.kernel))
	if errors.Is(err, gpubin.ErrNoDeviceCode) {
		return nil, nil
	}
	var own []model.LineCode
	for _, code := range all {
		if at := locate(model.SourcePlace{File: code.File, Line: code.Line}); at.File == path {
			code.File, code.Line = s.w.Show(path), at.Line
			own = append(own, code)
		}
	}
	return own, err
}

// PlacedListings compiles the kernel with line tables, and lists it. Its places have real paths.
func (s *Sandbox) PlacedListings(ctx context.Context, opts gpubin.ListingOptions) ([]model.CodeListing, error) {
	artifact, locate, err := s.withLineTables(ctx)
	if err != nil {
		return nil, err
	}
	listings, err := gpubin.PlacedListings(ctx, artifact, opts)
	for _, listing := range listings {
		for i, line := range listing.Lines {
			listing.Lines[i].From = lists.Map(line.From, locate)
		}
	}
	return listings, err
}

// ListingOptions finds the disassembler that goes with a kernel's compiler.
func ListingOptions(k *project.Kernel) gpubin.ListingOptions {
	return gpubin.ListingOptions{Env: k.Job.Command.Env, ToolDirs: []string{filepath.Dir(k.Job.Program), filepath.Dir(filesys.Real(k.Job.Program))}}
}
