package view

import (
	"bytes"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// maxLogBytes is how much of a log's end a page holds. The whole is at LogPath.
const maxLogBytes = 128 << 10

// Log is the end of a kernel's compiler output.
type Log struct {
	Kernel  string
	Lines   []LogLine
	Skipped int // bytes before them
	Live    bool
}

// LogLine is known by where it starts, so it stays the same line while the log grows.
type LogLine struct {
	Offset   int
	Text     string
	Severity model.Severity // "" for most
}

// NewLog keeps the last lines of a log. Its cost does not grow with the log.
func NewLog(kernel string, log model.Log, maxLines int) *Log {
	start := max(len(log.Text)-maxLogBytes, 0)
	if start > 0 { // The line that was cut goes, unless it is the only one.
		start += bytes.IndexByte(log.Text[start:len(log.Text)-1], '\n') + 1
	}
	raw := bytes.SplitAfter(bytes.TrimSuffix(log.Text[start:], []byte("\n")), []byte("\n"))
	v := &Log{Kernel: kernel, Live: log.Live}
	for i, line := range raw {
		if i >= len(raw)-maxLines && len(log.Text) > 0 {
			text := strings.TrimRight(model.PlainLog(line), "\r\n")
			v.Lines = append(v.Lines, LogLine{start, text, severityOf(text)})
		}
		start += len(line)
	}
	if len(v.Lines) > 0 {
		v.Skipped = v.Lines[0].Offset
	}
	return v
}

// severityOf only chooses a colour, so a wrong guess costs little.
func severityOf(line string) model.Severity {
	for _, severity := range []model.Severity{model.Error, model.Warning} {
		if strings.Contains(line, string(severity)+":") || strings.Contains(line, ": "+string(severity)) {
			return severity
		}
	}
	return ""
}

// SeverityMark is a diagnostic's icon.
func SeverityMark(s model.Severity) Mark {
	return map[model.Severity]Mark{model.Error: Bad, model.Warning: Warning, model.Note: Info}[s]
}
