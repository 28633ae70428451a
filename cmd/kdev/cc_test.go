package main

import (
	"os"

	"github.com/kdev-tools/kdev/internal/launcher"
)

// Scripts link a compiler's name to this binary, which testscript would run as a test.
func init() {
	if launcher.IsCompiler(os.Args[0]) {
		main()
	}
}
