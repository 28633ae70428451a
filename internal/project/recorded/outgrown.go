package recorded

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// ID names a command among those of a project.
func (c Command) ID() string { return filepath.Base(c.Path("")) }

// renderings lists the kept commands that one program asked for, the last time that it asked for any.
type renderings struct {
	Commands []string `json:"commands"`
}

// ForgetOutgrown takes the IDs of the kept commands that a program asked for, in a run that ended well.
// It removes those that the program's last such run asked for, and that nothing has asked for since.
// One that is still in use is recorded again the next time that its JIT compiles it.
func ForgetOutgrown(stateDir string, program, ids []string) {
	file := statefile.File[renderings]{Path: filepath.Join(stateDir, "renderings", digest.Name(program...)), Format: 1}
	last, err := file.Load()
	if info, statErr := os.Stat(file.Path); err == nil && statErr == nil {
		commands, _ := List(stateDir)
		for _, c := range commands {
			if slices.Contains(last.Commands, c.ID()) && !slices.Contains(ids, c.ID()) && !c.Seen.After(info.ModTime()) {
				Forget(stateDir, c)
			}
		}
		_ = os.Remove(file.Path) // The file's time is that of the run, so even the same list is written anew.
	}
	debuglog.Ignore(file.Save(renderings{ids}), "list a program's renderings") // Its commands then age out.
}
