package compilerlog

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// MaxDiagnostics and maxDetail bound what is kept of a runaway log. The log itself stays whole.
const (
	MaxDiagnostics = 200
	maxDetail      = 200
)

// formats match the first line of a diagnostic. Each has the groups that it can fill.
var formats = sync.OnceValue(func() []*regexp.Regexp {
	const severity = `(?P<severity>(?:fatal |catastrophic |internal )?error|[Ee]rror|fatal|[Ww]arning|note|remark)`
	return []*regexp.Regexp{
		// nvcc's front end
		regexp.MustCompile(`^(?P<file>\S.*?)\((?P<line>\d+)\): ` + severity + `(?: #\d+(?:-D)?)?: (?P<message>.*)`),
		// glslang
		regexp.MustCompile(`^(?P<severity>ERROR|WARNING): (?P<file>.+?):(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>.*)`),
		// GCC, Clang and glslc
		regexp.MustCompile(`^(?P<file>\S.*?):(?P<line>\d+)(?::(?P<column>\d+))?: ` + severity + `: (?P<message>.*)`),
		// ptxas, about a temporary file
		regexp.MustCompile(`^ptxas .*, line \d+; ` + severity + ` *: (?P<message>.*)`),
		// drivers and linkers
		regexp.MustCompile(`^(?:[^\s:]+:? +)?` + severity + ` *: (?P<message>.*)`),
	}
})

// Parse finds the diagnostics in a log. locate turns a file name as the compiler spells it
// into the one to show. What several passes repeat is reported once. For people, follow it with CorrectColumns.
func Parse(log []byte, locate func(file string) string) []model.Diagnostic {
	var all []model.Diagnostic
	var lead []string // GCC prints the context before the message
	open := false     // lines still belong to the last diagnostic
	for line := range strings.Lines(model.PlainLog(log)) {
		line = strings.TrimRight(line, "\r\n")
		d, found := parseLine(line)
		switch {
		case found && d.Severity != model.Note:
			if d.File != "" {
				d.File = locate(d.File)
			}
			d.Detail, lead = lead, nil
			isRepeat := slices.ContainsFunc(all, func(other model.Diagnostic) bool { return same(d, other) })
			// No number of warnings may hide the first error.
			open = !isRepeat && (len(all) < MaxDiagnostics || d.Severity == model.Error && model.FirstError(all) == nil)
			if open {
				all = append(all, d)
			}
		case strings.HasPrefix(line, "In file included from ") || strings.Contains(line, ": In ") || lead != nil:
			lead = append(lists.First(lead, maxDetail), line)
		case open && (found || strings.HasPrefix(line, " ") || !isSummary(line)):
			addDetail(&all[len(all)-1], line)
		default:
			open = open && line == ""
		}
	}
	return all
}

// isSummary tells the lines with which a compiler ends its log, which belong to no diagnostic.
func isSummary(line string) bool {
	return line == "" || strings.HasPrefix(line, "Remark: ") || strings.HasPrefix(line, "compilation terminated") ||
		strings.HasPrefix(line, "ptxas info") || strings.Contains(line, " generated") || strings.Contains(line, " detected in the compilation")
}

func parseLine(line string) (model.Diagnostic, bool) {
	// Most lines of a long log are backtraces, and need no regular expression.
	if !slices.ContainsFunc([]string{"rror", "arning", "note", "remark", "fatal", "ERROR", "WARNING"}, func(word string) bool { return strings.Contains(line, word) }) {
		return model.Diagnostic{}, false
	}
	for _, format := range formats() {
		match := format.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if i := format.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		d := model.Diagnostic{File: group("file"), Message: strings.TrimSpace(group("message")), Severity: model.Error}
		d.Line, _ = strconv.Atoi(group("line"))
		d.Column, _ = strconv.Atoi(group("column"))
		switch strings.ToLower(group("severity")) {
		case "warning":
			d.Severity = model.Warning
		case "note", "remark":
			d.Severity = model.Note
		}
		return d, true
	}
	return model.Diagnostic{}, false
}

func same(d, other model.Diagnostic) bool {
	return d.File == other.File && d.Line == other.Line && d.Severity == other.Severity && d.Message == other.Message &&
		(d.Column == 0 || d.Column == other.Column)
}

func addDetail(d *model.Diagnostic, line string) {
	if len(d.Detail) < maxDetail {
		d.Detail = append(d.Detail, line)
	}
	if d.Column == 0 {
		d.Column = excerptColumn(*d)
	}
}

// BlamesMachine reports whether a log shows trouble that the same inputs need not cause again.
// Compilers that run out of memory or disk often exit as they do for a syntax error.
func BlamesMachine(log []byte) bool {
	lower := bytes.ToLower(log)
	return slices.ContainsFunc([]string{
		"out of memory", "cannot allocate", "memory exhausted", "memory allocation", "bad_alloc", "no space left", "quota exceeded",
		"catastrophic error", "internal error", "internal compiler error", "killed", "segmentation fault", "llvm error",
		"input/output error", "too many open files", "resource temporarily unavailable", "permission denied", "error writing",
	}, func(sign string) bool { return bytes.Contains(lower, []byte(sign)) })
}
