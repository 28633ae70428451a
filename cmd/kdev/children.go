package main

import (
	"os"

	"github.com/kdev-tools/kdev/internal/live/replay"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// child does the jobs for which kdev starts itself, so that a crash in a vendor's library ends only that job.
func child(args []string) (status int, handled bool) {
	if len(args) < 2 {
		return 0, false
	}
	switch args[1] {
	case replay.Command:
		return replay.Main(args[2:]), true
	case gpu.LoadCheckCommand:
		return gpu.LoadCheckMain(args[2:], os.Stdout), true
	}
	return families.RunChild(args)
}
