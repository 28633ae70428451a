package toolchain

import "github.com/kdev-tools/kdev/internal/proc"

// Programs remembers where PATH led, so that loading a thousand kernels does not search it a
// thousand times. It is for one goroutine and one short task. A nil one remembers nothing.
type Programs map[[3]string]string

// Find returns the absolute path of the program that cmd would run by a name, or "".
func (p Programs) Find(cmd Command, name string) string {
	search := [3]string{name, cmd.Dir, cmd.Getenv("PATH")}
	found, known := p[search]
	if !known {
		if found, _ = proc.LookPath(search[0], search[1], search[2]); p != nil {
			p[search] = found
		}
	}
	return found
}
