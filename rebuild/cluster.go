package rebuild

import (
	"errors"

	"github.com/kdev-tools/kdev/internal/engine"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// cluster compiles what does not fit the local slots.
type cluster struct{}

// configure is called on the loop's goroutine after each load of the project.
func (*cluster) configure(*Loop) {}

// hasRoom is called on the loop's goroutine.
func (*cluster) hasRoom(*Loop) bool { return false }

// build runs in a worker. After an error, the kernel is compiled here.
func (*cluster) build(*Loop, *task, engine.Request) (*workspace.Report, error) {
	return nil, errors.ErrUnsupported
}
