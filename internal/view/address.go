package view

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Path is the address of a view.
type Path string

// The views.
const (
	KernelsPath   Path = "/"
	KernelPath    Path = "/kernel"
	CodePath      Path = "/code"
	FilePath      Path = "/file"
	WhyPath       Path = "/why"
	GraphPath     Path = "/graph"
	TimelinePath  Path = "/timeline"
	ProcessesPath Path = "/processes"
	CachePath     Path = "/cache"
	HealthPath    Path = "/health"
	// LogPath is a kernel's whole log, as plain text.
	LogPath Path = "/log"
)

// Address is a view with its choices.
type Address struct {
	Path  Path
	Query url.Values
}

// With returns the address with one choice made, or dropped if value is "".
func (a Address) With(key, value string) Address {
	query := url.Values{}
	maps.Copy(query, a.Query)
	query.Del(key)
	if value != "" {
		query.Set(key, value)
	}
	return Address{a.Path, query}
}

// adding returns the address with one more value for a choice.
func (a Address) adding(key, value string) Address {
	next := a.With(key, "")
	next.Query[key] = append(slices.Clip(a.Query[key]), value)
	return next
}

// WithNumber is With for a number, which 0 drops.
func (a Address) WithNumber(key string, n int) Address {
	if n == 0 {
		return a.With(key, "")
	}
	return a.With(key, strconv.Itoa(n))
}

// Number returns a choice that is a number: 0 if it is missing, negative or no number.
func (a Address) Number(key string) int {
	n, _ := strconv.Atoi(a.Query.Get(key))
	return max(n, 0)
}

func (a Address) String() string {
	if len(a.Query) == 0 {
		return string(a.Path)
	}
	return string(a.Path) + "?" + strings.ReplaceAll(a.Query.Encode(), "%2F", "/")
}

// OfKernel is the address of a view of a kernel.
func (p Path) OfKernel(name string) Address { return Address{Path: p}.With("kernel", name) }

// OfFile is the address of a view of a file.
func (p Path) OfFile(file string) Address { return Address{Path: p}.With("file", file) }

// SaveAddress is the address of a save on the timeline.
func SaveAddress(number int) Address {
	return Address{Path: TimelinePath}.With("save", strconv.Itoa(number))
}

// Place is a position in a file.
type Place struct {
	Text   string // FILE:LINE
	Editor string // the link that opens it in the user's editor
	View   string // the file's view; "" if kdev does not show that file
}

// Place returns a position. line and column may be 0.
func (p *Page) Place(file string, line, column int) Place {
	place := Place{Text: file, View: FilePath.OfFile(file).WithNumber("from", windowOf(line)).String()}
	if line > 0 {
		place.Text += ":" + strconv.Itoa(line)
		place.View += "#L" + strconv.Itoa(line)
	}
	if !p.Files.Viewable(file) {
		place.View = ""
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.Root, file)
	}
	place.Editor = editorLink(p.Setup.Editor, file, max(line, 1), max(column, 1))
	return place
}

// editorLink takes an editor's URL scheme, or a whole link with placeholders.
func editorLink(editor, path string, line, column int) string {
	pattern := cmp.Or(editor, "vscode")
	if !strings.Contains(pattern, ":") {
		pattern += "://file{path}:{line}:{column}"
	}
	// Escaped as for a query, the path may stand in any part of a link.
	escaped := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
	link := strings.NewReplacer("{path}", escaped, "{line}", strconv.Itoa(line), "{column}", strconv.Itoa(column)).Replace(pattern)
	// A kdev.toml may come from a stranger.
	if u, err := url.Parse(link); err != nil || u.Scheme == "" || u.Scheme == "javascript" || u.Scheme == "data" {
		return editorLink("", path, line, column)
	}
	return link
}
