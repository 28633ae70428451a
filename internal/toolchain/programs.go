package toolchain

import (
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// Programs remembers where PATH led, so that loading a thousand kernels does not search it a
// thousand times. A nil one remembers nothing. Being a function, it is never sent to a node.
type Programs func(name, dir, path string) string

// RememberPrograms is for one short task. After forget, each search asks the disk again.
func RememberPrograms() (p Programs, forget func()) {
	type search struct{ name, dir, path string }
	var mu sync.Mutex
	memory := map[search]string{}
	return func(name, dir, path string) string {
			mu.Lock()
			defer mu.Unlock()
			found, known := memory[search{name, dir, path}]
			if !known {
				found = lookPath(name, dir, path)
				if memory != nil {
					memory[search{name, dir, path}] = found
				}
			}
			return found
		}, func() {
			mu.Lock()
			defer mu.Unlock()
			memory = nil
		}
}

// Find returns the absolute path of the program that cmd would run by a name, or "".
func (p Programs) Find(cmd Command, name string) string {
	if p == nil {
		p = lookPath
	}
	return p(name, cmd.Dir, cmd.Getenv("PATH"))
}

func lookPath(name, dir, path string) string {
	found, _ := proc.LookPath(name, dir, path)
	return found
}
