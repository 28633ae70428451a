package view

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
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

// FunctionName is a function's name without its return type and parameters, which rarely tell two apart.
func FunctionName(demangled string) string {
	name := strings.TrimPrefix(demangled, "void ")
	depth := 0
	for i := len(name) - 1; i > 0 && strings.HasSuffix(name, ")"); i-- {
		if depth += strings.Count(name[i:i+1], ")") - strings.Count(name[i:i+1], "("); depth == 0 {
			return name[:i]
		}
	}
	return name
}
