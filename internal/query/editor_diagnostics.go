package query

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// maxDetail keeps a template backtrace to what fits a pop-up. The dashboard has all of it.
const maxDetail = 12

// addDiagnostics puts the compilers' messages, and kdev's own problems, on their files. It returns those that have no file.
func (c *composition) addDiagnostics() (problems []string) {
	type place struct {
		*file
		line, column int
		message      string
	}
	seen := map[place]bool{} // Every kernel that reads a header repeats its messages.
	add := func(k *model.Kernel, kind model.MessageKind, d model.Diagnostic) bool {
		f := c.file(filesys.Real(c.ws.Abs(d.File)))
		if at := (place{f, d.Line, d.Column, d.Message}); f != nil && !seen[at] && (k == nil || c.madeFrom(k, f)) {
			line := min(max(d.Line, 1), max(len(f.lines), 1))
			text := strings.Join(append([]string{d.Message}, backtrace(d)...), "\n")
			if k != nil && k.Name != f.Name {
				text += "\n(in " + k.Name + ")"
			}
			m := model.Message{LineRange: model.LineRange{Line: line, EndLine: line}, Kind: kind, Text: text}
			if line == d.Line && line <= len(f.lines) {
				m.Column = compilerlog.ColumnIn(f.lines[line-1], d)
			}
			seen[at], f.Messages = true, append(f.Messages, m)
		}
		return f != nil
	}
	for _, k := range c.Kernels {
		if !hasResult(k) {
			continue
		}
		if k.State == model.Failed && model.FirstError(k.Diagnostics) == nil {
			add(k, model.ErrorMessage, model.Diagnostic{File: k.Source, Message: k.Reason})
		}
		for _, d := range k.Diagnostics {
			kind := map[model.Severity]model.MessageKind{model.Error: model.ErrorMessage, model.Warning: model.WarningMessage, model.Note: model.NoticeMessage}[d.Severity]
			placed := d.File != "" && add(k, kind, d)
			// The user looks at their own source, and not at the toolkit's header in which a template failed.
			if !placed || filepath.IsAbs(d.File) && d.Severity == model.Error {
				whole := model.Diagnostic{File: k.Source, Message: d.Message, Detail: d.Detail}
				if d.File != "" {
					whole.Message = d.String()
				}
				add(k, kind, whole)
			}
		}
	}
	for _, n := range c.Notices {
		if n.Problem && (n.File == "" || !add(nil, model.WarningMessage, model.Diagnostic{File: n.File, Line: n.Line, Message: n.Text})) {
			problems = append(problems, n.Text)
		}
	}
	return problems
}

// backtrace is a diagnostic's detail without the excerpt of its own line, which the editor shows already.
func backtrace(d model.Diagnostic) []string {
	detail := slices.Clone(d.Detail)
	if i := compilerlog.CaretOf(d); i >= 0 {
		detail = slices.Delete(detail, i-1, i+1)
	}
	detail = slices.DeleteFunc(detail, func(line string) bool { return strings.Trim(line, " \t|") == "" })
	return detail[:min(len(detail), maxDetail)]
}
