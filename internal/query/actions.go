package query

import (
	"cmp"
	"context"
	"errors"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// ClearCache removes the results and the captured launches of every project. Histories and marks stay.
func ClearCache(store *cache.Store) error {
	return errors.Join(store.Clear(), capture.RemoveAll(store.StateDir("projects")))
}

// ClearCache is the function of that name, for a server.
func (s *Service) ClearCache() error { return s.afterCleaning(ClearCache(s.loop.Workspace().Store)) }

// ShrinkCache removes all but each kernel's last two builds, and what marks keep.
func (s *Service) ShrinkCache() error {
	return s.afterCleaning(s.loop.Workspace().Upkeep().ShrinkCache())
}

// afterCleaning returns once the kernels whose results were removed are no longer shown as fresh. A cleaning that failed may have removed some too.
func (s *Service) afterCleaning(failure error) error {
	defer s.edits.Add(1)
	_, err := s.loop.Sync(context.Background(), rebuild.Query{})
	return cmp.Or(failure, err)
}

// SetBaseline marks one build as a kernel's baseline, with today's text for the files that it did not read.
func (s *Service) SetBaseline(kernel string, number int) error {
	defer s.edits.Add(1)
	ws := s.loop.Workspace()
	b, err := buildsOf(ws, kernel)
	if err != nil {
		return err
	}
	build, _, err := b.stored(number)
	if err != nil {
		return err
	}
	_, err = ws.History.SetMark(model.BaselineMark(kernel), map[string]history.Build{kernel: *build}, baseline.Sources(ws, lang.IsSource))
	return err
}

// ClearBaseline undoes SetBaseline.
func (s *Service) ClearBaseline(kernel string) error {
	defer s.edits.Add(1)
	ws := s.loop.Workspace()
	if ws.Kernel(kernel) == nil {
		return workspace.NoKernel(kernel)
	}
	return ws.History.DeleteMark(model.BaselineMark(kernel))
}
