package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-isatty"

	"github.com/kdev-tools/kdev/internal/model"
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

// seconds is a duration to the precision that people care about.
func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// printDiagnostic prints a message with the start of its excerpt or backtrace.
func (a *app) printDiagnostic(d model.Diagnostic) {
	const maxDetail = 6
	c := yellow
	if d.Severity == model.Error {
		c = red
	}
	a.printf("  %s\n", a.paint(c, printable(d.String())))
	for _, line := range d.Detail[:min(len(d.Detail), maxDetail)] {
		a.printf("  %s\n", printable(line))
	}
	if more := len(d.Detail) - maxDetail; more > 0 {
		a.printf("  %s\n", a.paint(dim, fmt.Sprintf("(%d more lines in `kdev log`)", more)))
	}
}

func (a *app) printNotice(n model.Notice) {
	if n.Problem {
		a.warnf("kdev: %s\n", printable(n.Text))
	} else {
		a.warnf("note: %s\n", printable(n.Text))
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
