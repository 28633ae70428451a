package workspace

import (
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// Results reads what earlier builds left: their logs and their device code.
type Results struct{ ws *Workspace }

// Log returns the compiler's output for a report: of its result, or else of the kernel's latest attempt.
func (rs Results) Log(k *project.Kernel, r *Report) []byte {
	switch last := r.History.Last(); {
	case r.Result.Status != engine.Missing:
		return r.Result.Log()
	case r.History.Failure != nil:
		return r.History.Failure.Log
	case last != nil:
		if result, err := rs.ws.Engine.Stored(last.Key, rs.ws.Request(k).Paths); err == nil {
			return result.Log()
		}
	}
	return nil
}

// Diagnostics parses a kernel's log.
func (rs Results) Diagnostics(k *project.Kernel, log []byte) []model.Diagnostic {
	if len(log) == 0 {
		return nil
	}
	all := compilerlog.Parse(log, func(file string) string { return rs.ws.Show(k.Job.Command.Abs(file)) })
	compilerlog.CorrectColumns(all, func(file string) []byte {
		text, _, _ := filesys.Read(rs.ws.Abs(file)) // Without it, the column is not known.
		return text
	})
	return all
}

// Producer says how far the layout of a kernel's output is known.
func Producer(k *project.Kernel) gpubin.Producer {
	if _, known := k.Job.Family.(toolchain.Inspector); known {
		return gpubin.KnownCompiler
	}
	return gpubin.UnknownCommand
}

// Code returns the device code of one of a kernel's builds, or nil for no build.
func (rs Results) Code(k *project.Kernel, b *history.Build) (*gpubin.Binary, error) {
	if b == nil {
		return nil, nil
	}
	return rs.ws.History.Code(b.Artifact, rs.ws.Store.Path(b.Artifact), Producer(k))
}
