// Package environ reads and edits an environment in the form of os.Environ. Of several entries for one name, the last counts,
// as it does for a process that os/exec starts.
package environ

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Lookup returns a variable's value, and whether it is set.
func Lookup(env []string, name string) (value string, set bool) {
	for _, entry := range slices.Backward(env) {
		if len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// With returns env followed by entries, and leaves env as it is.
func With(env []string, entries ...string) []string { return append(slices.Clip(env), entries...) }

// Without returns a copy of env that lacks some variables.
func Without(env []string, names ...string) []string {
	return lists.Without(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})

}
