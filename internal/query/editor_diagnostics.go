package query

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// maxDetail keeps a template backtrace to what fits a pop-up. The dashboard has all of it.
const maxDetail = 12

// placement is a message at a position. Every kernel that reads a header repeats its messages, and each is shown once.
type placement struct {
	*file
	line, column int
	message      string
}

// addDiagnostics puts the compilers' messages, and kdev's own problems, on their files. It returns those that have no file.
func (c *composition) addDiagnostics() (problems []string) {
	for _, k := range lists.Keep(c.Kernels, hasResult) {
		if k.State == model.Failed && model.FirstError(k.Diagnostics) == nil {
			c.addMessage(k, model.Diagnostic{File: k.Source, Severity: model.Error, Message: k.Reason})
		}
		for _, d := range k.Diagnostics {
			placed := c.addMessage(k, d)
			// The user looks at their own source, and not at the toolkit's header in which a template failed.
			if !placed || filepath.IsAbs(d.File) && d.Severity == model.Error {
				whole := model.Diagnostic{File: k.Source, Severity: d.Severity, Message: d.Message, Detail: d.Detail}
				if d.File != "" {
					whole.Message = d.String()
				}
				c.addMessage(k, whole)
			}
		}
	}
	for _, n := range c.Notices {
		if n.Problem && !c.addMessage(nil, model.Diagnostic{File: n.File, Line: n.Line, Severity: model.Warning, Message: n.Text}) {
			problems = append(problems, n.Text)
		}
	}
	return problems
}

// addMessage puts a diagnostic on its file, unless it is of another content of that. k is nil for one of kdev's own.
// It reports whether there is such a file.
func (c *composition) addMessage(k *model.Kernel, d model.Diagnostic) (hasFile bool) {
	if d.File == "" {
		return false
	}
	f := c.file(filesys.Real(c.ws.Abs(d.File)))
	at := placement{f, d.Line, d.Column, d.Message}
	if f == nil || c.placed[at] || k != nil && !c.madeFrom(k, f) {
		return f != nil
	}
	c.placed[at] = true
	line := min(max(d.Line, 1), max(len(f.lines), 1))
	m := model.Message{LineRange: model.LineRange{Line: line, EndLine: line}, Text: strings.Join(append([]string{d.Message}, backtrace(d)...), "\n")}
	m.Kind = map[model.Severity]model.MessageKind{model.Error: model.ErrorMessage, model.Warning: model.WarningMessage, model.Note: model.NoticeMessage}[d.Severity]
	if k != nil && k.Name != f.Name {
		m.Text += "\n(in " + k.Name + ")"
	}
	if line == d.Line && line <= len(f.lines) {
		m.Column = compilerlog.ColumnIn(f.lines[line-1], d)
	}
	f.Messages = append(f.Messages, m)
	return true
}

// backtrace is a diagnostic's detail without the excerpt of its own line, which the editor shows already.
func backtrace(d model.Diagnostic) []string {
	detail := slices.Clone(d.Detail)
	if i := compilerlog.CaretOf(d); i >= 0 {
		detail = slices.Delete(detail, i-1, i+1)
	}
	detail = slices.DeleteFunc(detail, func(line string) bool { return strings.Trim(line, " \t|") == "" })
	return lists.First(detail, maxDetail)
}
