package rebuild

import (
	"context"

	"github.com/kdev-tools/kdev/internal/model"
)

// loads follows a build to the program that uses it. All its methods but sync run on the loop's goroutine.
type loads struct{}

// configure is called after each load of the project.
func (*loads) configure(*Loop) {}

// settled is called when a kernel has a new result, in e.settled.shown and e.shown.
func (*loads) settled(*Loop, *entry) {}

// sync runs on the caller's goroutine, once a query's kernels are checked or built.
func (*loads) sync(context.Context, *Loop, Query) error { return nil }

func (*loads) shown() []model.Finding { return nil }
