package rebuild

import (
	"context"

	"github.com/kdev-tools/kdev/internal/model"
)

// generators keeps generated sources in step with their inputs. All its methods but sync run on the loop's goroutine.
type generators struct{}

// configure is called after each load of the project.
func (*generators) configure(*Loop) {}

// changed is called with each batch. A folder stands for all below it.
func (*generators) changed(*Loop, []string) {}

// sync runs on the caller's goroutine, before a query looks at the kernels.
func (*generators) sync(context.Context, *Loop, Query) error { return nil }

func (*generators) folders() []string { return nil }

func (*generators) shown() []model.Generator { return nil }

func (*generators) inStep() bool { return true }
