package toolchain

import "github.com/kdev-tools/kdev/internal/proc"

// Programs remembers where PATH led, so that loading a thousand kernels does not search it a
// thousand times. Its zero value remembers nothing.
type Programs struct{ found *map[search]string }

type search struct{ name, dir, path string }

// RememberPrograms is for one goroutine and one short task. After forget, any number of goroutines
// may use the commands that hold p, and each search asks the disk again.
func RememberPrograms() (p Programs, forget func()) {
	found := map[search]string{}
	return Programs{&found}, func() { found = nil }
}

// Find returns the absolute path of the program that cmd would run by a name, or "".
func (p Programs) Find(cmd Command, name string) string {
	var memory map[search]string
	if p.found != nil {
		memory = *p.found
	}
	s := search{name, cmd.Dir, cmd.Getenv("PATH")}
	found, known := memory[s]
	if !known {
		if found, _ = proc.LookPath(s.name, s.dir, s.path); memory != nil {
			memory[s] = found
		}
	}
	return found
}
