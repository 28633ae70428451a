package recorded

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// ID names a command among those of a project.
func (c Command) ID() string { return filepath.Base(c.Path("")) }

// renderings lists the kept commands that one program asked for, the last time that it asked for any.
type renderings struct {
	Version  int      `json:"version"`
	Commands []string `json:"commands"`
}

// ForgetOutgrown takes the IDs of the kept commands that a program asked for, in a run that ended well.
// It removes those that the program's last such run asked for, and that nothing has asked for since.
// One that is still in use is recorded again the next time that its JIT compiles it.
func ForgetOutgrown(stateDir string, program, ids []string) {
	path := filepath.Join(stateDir, "renderings", shortSum(program...))
	var last renderings
	data, listed, err := filesys.Read(path)
	if err == nil && json.Unmarshal(data, &last) == nil && last.Version == version {
		commands, _ := List(stateDir)
		for _, c := range commands {
			if slices.Contains(last.Commands, c.ID()) && !slices.Contains(ids, c.ID()) && !c.Seen.After(listed) {
				Forget(stateDir, c)
			}
		}
	}
	if data, err = json.Marshal(renderings{version, ids}); err != nil || filesys.ReplacePrivate(path, data) != nil {
		_ = os.Remove(path) // Its commands then age out.
	}
}
