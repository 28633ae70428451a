// Package ui is the dashboard's markup, style and script. It holds no logic: internal/view works out
// what a page shows. After editing a .templ file, run `make generate`.
package ui

import (
	"embed"
	"io/fs"
)

//go:embed assets
var assets embed.FS

// Assets holds the files that a page asks for, below "assets".
func Assets() fs.FS { return assets }
