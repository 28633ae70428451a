package workspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// finish words a report for people.
func (w *Workspace) finish(look *engine.Checker, k *project.Kernel, r *Report) *Report {
	m, result := &r.Kernel, r.Result
	m.Outcome, m.Reason, m.Where = result.Outcome, result.Reason, result.Where
	m.Diagnostics = w.Diagnostics(k, result.Log())
	if last := r.History.Last(); last != nil {
		m.Usual = last.Duration
	}
	if result.Status == engine.Failed && m.Reason == result.Unproven {
		m.Reason = "" // The error says more.
	} else if result.Unproven != "" {
		m.Notes = append(m.Notes, "checked by compiling: "+result.Unproven)
	}
	switch result.Status {
	case engine.Missing:
		m.Reason = w.reason(look, k, r)
	case engine.Good:
		m.State, m.Artifact, m.Reason = model.Fresh, w.Store.Path(result.Artifact), cmp.Or(m.Reason, "no input changed")
		w.compare(k, r)
	case engine.Failed:
		w.explainFailure(k, r)
	}
	return r
}

// Diagnostics parses a kernel's log.
func (w *Workspace) Diagnostics(k *project.Kernel, log []byte) []model.Diagnostic {
	if len(log) == 0 {
		return nil
	}
	return compilerlog.Parse(log, func(file string) string { return w.Show(k.Job.Command.Abs(file)) })
}

// Producer says how far the layout of a kernel's output is known.
func Producer(k *project.Kernel) gpubin.Producer {
	if _, known := k.Job.Family.(toolchain.Inspector); known {
		return gpubin.KnownCompiler
	}
	return gpubin.UnknownCommand
}

// Code returns the device code of one of a kernel's builds, or nil for no build.
func (w *Workspace) Code(k *project.Kernel, b *history.Build) (*gpubin.Binary, error) {
	if b == nil {
		return nil, nil
	}
	return w.History.Code(b.Artifact, w.Store.Path(b.Artifact), Producer(k))
}

func (w *Workspace) compare(k *project.Kernel, r *Report) {
	m, last, previous := &r.Kernel, r.History.Last(), r.History.Previous()
	now, err := w.Code(k, last)
	if err != nil {
		m.Notes = append(m.Notes, "functions unknown: "+err.Error())
		m.CodeChanged = previous == nil || previous.Artifact != last.Artifact
		return
	}
	before, _ := w.Code(k, previous) // One that is lost equals nothing.
	m.CodeChanged, m.Functions = !gpubin.Equal(before, now), gpubin.Compare(before, now)
	if note := gpubin.UnreadNote(now); note != "" {
		m.Notes = append(m.Notes, note)
	}
	if now.Relocatable && !k.Job.CheckOnly() { // or else a driver links it
		m.Notes, m.Undefined, m.Defined = append(m.Notes, "not linked"), now.Undefined, now.Defined
	}
}

func (w *Workspace) explainFailure(k *project.Kernel, r *Report) {
	m := &r.Kernel
	first := model.FirstError(m.Diagnostics)
	if first == nil {
		line, _, _ := strings.Cut(strings.TrimSpace(model.PlainLog(r.Result.Log())), "\n")
		if r.Result.Exit.Killed() {
			line = "the compiler was killed, perhaps for want of memory"
		}
		m.Diagnostics = append(m.Diagnostics, model.Diagnostic{Severity: model.Error, Message: cmp.Or(line, "the compiler failed without a message")})
		first = &m.Diagnostics[len(m.Diagnostics)-1]
	}
	m.State, m.Reason = model.Failed, cmp.Or(m.Reason, "it does not compile")
	if k.Origin == model.Guessed && r.History.Last() == nil && needsFlags(*first) {
		m.State, m.Reason = model.Unavailable, "needs flags: "+first.String()
	}
}

// needsFlags tells an error that a header, macro or flag would mend from a plain one in the source.
func needsFlags(d model.Diagnostic) bool {
	message := strings.ToLower(d.Message)
	if slices.ContainsFunc([]string{
		"no such file", "file not found", "cannot open source file", "cannot find or open include", "#error", "#include expects", "expected \"filename\"",
		"unresolved extern", "undefined hidden symbol", "undefined symbol", "requires separate compilation", "not supported on .target", "requires .target",
		"-std=", "c++2", "--ext", "--expt", "-rdc", "requires extension", "needs target feature", "requires support",
	}, func(sign string) bool { return strings.Contains(message, sign) }) {
		return true
	}
	// Clang gives only the text of an #error, and the line below it.
	if len(d.Detail) > 0 && strings.Contains(strings.ReplaceAll(d.Detail[0], " ", ""), "#error") {
		return true
	}
	undefined := strings.Contains(message, "undefined") || strings.Contains(message, "undeclared") || strings.Contains(message, "unknown type name")
	quoted := strings.FieldsFunc(d.Message, func(r rune) bool { return r == '"' || r == '\'' })
	return undefined && slices.ContainsFunc(quoted, looksLikeMacro)
}

func looksLikeMacro(name string) bool {
	return strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" && name != strings.ToLower(name)
}
