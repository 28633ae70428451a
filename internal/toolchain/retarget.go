package toolchain

import (
	"regexp"
	"strings"
	"sync"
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
			args[i] = nvidiaTarget().ReplaceAllString(arg, "${1}_"+capability)
		}
	}
}

var nvidiaTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(sm|compute)_\w+`) })
