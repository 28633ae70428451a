package toolchain

import (
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// Retarget rewrites the arguments of a command for one target so that they name another.
func Retarget(args []string, from, to string) {
	kind, capability, nvidia := strings.Cut(to, "_")
	for i, arg := range args {
		switch {
		case !nvidia:
			args[i] = strings.ReplaceAll(arg, from, to)
		case arg == "-cubin" && kind == "compute":
			args[i] = "-ptx"
		case !strings.Contains(arg, "/"):
			args[i] = nvidiaTarget.Get().ReplaceAllString(arg, "${1}_"+capability)
		}
	}
}

var nvidiaTarget = lazyregexp.New(`\b(sm|compute)_\w+`)
