package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/mattn/go-isatty"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

// colour is an SGR parameter.
type colour string

const (
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func (a *app) wantsColours() bool {
	return isTerminal(a.stdout) && a.getenv("NO_COLOR") == "" && a.getenv("TERM") != "dumb"
}

// paint colours text for standard output.
func (a *app) paint(c colour, text string) string {
	if !a.colours {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// printLine prints any text as a line of one colour.
func (a *app) printLine(c colour, text string) { a.printf("%s\n", a.paint(c, printable(text))) }

// note prints any text as a line on standard error that only informs.
func (a *app) note(text string) { a.warnf("note: %s\n", printable(text)) }

// hasStatusLine reports whether standard error can show a line that the next one replaces.
func (a *app) hasStatusLine() bool { return isTerminal(a.stderr) && a.getenv("TERM") != "dumb" }

// setStatusLine replaces that line, if there is one. No text clears it.
func (a *app) setStatusLine(text string) {
	switch {
	case !a.hasStatusLine():
	case text == "":
		a.warnf("\r\x1b[K")
	default:
		a.warnf("\r\x1b[K\x1b[?7l%s\x1b[?7h", printable(text)) // A line that wrapped could not be erased.
	}
}

// printable keeps file names and logs from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func stateColour(state model.State) colour {
	switch state {
	case model.Fresh:
		return green
	case model.Failed:
		return red
	case model.Stale:
		return yellow
	case model.Unavailable:
		return dim
	default:
		return cyan
	}
}

// printDiagnostic prints a message with the start of its excerpt or backtrace.
func (a *app) printDiagnostic(d model.Diagnostic) {
	const maxDetail = 6
	c := yellow
	if d.Severity == model.Error {
		c = red
	}
	a.printf("  %s\n", a.paint(c, printable(d.String())))
	detail := view.First(d.Detail, maxDetail)
	for _, line := range detail.Shown {
		a.printf("  %s\n", printable(line))
	}
	if detail.More > 0 {
		a.printf("  %s\n", a.paint(dim, fmt.Sprintf("(%d more lines in `kdev log`)", detail.More)))
	}
}

func (a *app) printNotice(n model.Notice) {
	if n.Problem {
		a.warnf("kdev: %s\n", printable(n.Text))
	} else {
		a.note(n.Text)
	}
}

func (a *app) printGenerator(g model.Generator) {
	a.printf("%s %s: %s\n", a.paint(yellow, "generator "+string(g.State)), printable(strings.Join(g.Outputs, ", ")), printable(g.Reason))
	if g.Log != "" {
		a.printf("%s\n", printable(strings.TrimRight(g.Log, "\n")))
	}
	a.printf("  run: %s\n", printable(g.Command))
}

func (a *app) printStaleFile(f model.Finding) {
	a.printf("%s %s: %s\n  fix: %s\n", a.paint(red, "stale"), printable(f.Path), printable(f.Detail), printable(f.Fix))
}
