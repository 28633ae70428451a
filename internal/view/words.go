package view

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Duration words a time span with the precision that its size deserves.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// Ago words a moment without a time zone, which a tunnel's two ends need not share.
func (p *Page) Ago(t time.Time) string {
	switch d := p.Now.Sub(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/(24*time.Hour))
	}
}

// Size words a number of bytes.
func Size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Number words a count: "5,000".
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Folder is what precedes a path's last name, with its slash.
func Folder(file string) string {
	dir, _ := path.Split(file)
	return dir
}

// Base is a path's last name.
func Base(file string) string { return file[len(Folder(file)):] }

// Joined puts lines together.
func Joined(lines []string) string { return strings.Join(lines, "\n") }

// Clock words a moment as the terminal does, in the server's time zone, with the date unless that is today's.
func (p *Page) Clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) != p.Now.Format(time.DateOnly) {
		return t.Format("Jan 2 15:04")
	}
	return t.Format(time.TimeOnly)
}

// functionNames gives each of some functions the shortest name that tells it from the others.
type functionNames struct{ labeler gpubin.Labeler }

// namesOf takes the functions to tell apart.
func namesOf(deltas []model.Delta) functionNames { return functionNames{gpubin.NewLabeler(deltas)} }

// Of names a function, and what it was called before if that differs.
func (n functionNames) Of(d model.Delta) string {
	if d.Before != nil && d.Before.Name != d.Name {
		return n.one(d.Before.Name) + " → " + n.one(d.Name)
	}
	return n.one(d.Name)
}

// one keeps the scope and the template arguments where they are short, since two functions may differ only there.
func (n functionNames) one(demangled string) string {
	const short = 40
	name, brief := FunctionName(demangled), n.labeler.Brief(demangled)
	if len(name) <= short && !strings.HasSuffix(brief, ")") {
		return name
	}
	return brief
}

// FunctionName is a function's name without its return type and parameters.
func FunctionName(demangled string) string {
	name := strings.TrimPrefix(demangled, "void ")
	depth := 0
	for i := len(name) - 1; i > 0 && strings.HasSuffix(name, ")"); i-- {
		depth += strings.Count(name[i:i+1], ")") - strings.Count(name[i:i+1], "(")
		if depth == 0 {
			return name[:i]
		}
	}
	return name
}

// shortPaths gives each of some paths its shortest end that no other has.
func shortPaths(paths []string) map[string]string {
	paths = lists.Distinct(paths)
	ends := func(path string) (all []string) { // the shortest first
		for i := len(path) - 1; i > 0; i-- {
			if path[i-1] == '/' {
				all = append(all, path[i:])
			}
		}
		return append(all, path)
	}
	users, short := map[string]int{}, map[string]string{}
	for _, path := range paths {
		for _, end := range ends(path) {
			users[end]++
		}
	}
	for _, path := range paths {
		all := ends(path)
		short[path] = all[slices.IndexFunc(all, func(end string) bool { return users[end] == 1 || end == path })]
	}
	return short
}

// Guesses words what kdev had to choose by itself, a line for each.
func Guesses(defaultTargets []string, roots []model.InferredRoot, advice string) (lines []string) {
	if len(defaultTargets) > 0 {
		lines = append(lines, "found no matching GPU, so compiling for the default target "+strings.Join(defaultTargets, " and ")+"; choose one with --arch")
	}
	const most = 3
	if len(roots) > most {
		flags := lists.Map(roots, func(root model.InferredRoot) string { return "-I" + root.Path })
		lines = append(lines, "inferred "+model.Some(flags, most)+"; `kdev status --json` lists them")
	} else {
		for _, root := range roots {
			lines = append(lines, fmt.Sprintf("inferred -I%s, since %s", root.Path, root.Because))
		}
	}
	if advice != "" {
		lines = append(lines, advice)
	}
	return lines
}
