package rebuild

import (
	"context"

	"github.com/kdev-tools/kdev/internal/model"
)

// maxPreviews is how many kernels of one save get previews. Each keeps its parsed source in memory.
const maxPreviews = 2

// startPreview runs a preview beside a compile that a save caused, if there is an earlier build to compare with.
func (l *Loop) startPreview(ctx context.Context, s *kernelState, job Job) {
	if s.phase != compiling || !s.built || !s.inSave() || s.item.set.start || s.item.set.previews >= maxPreviews {
		return
	}
	s.item.set.previews++
	l.workers.Go(func() {
		if news := l.options.Builder.Preview(ctx, job); news != nil {
			job.Announce(news)
		}
	})
}

// announce takes in early news. That of the device pass is final, so no preview replaces it.
func (t *task) announce(news *model.EarlyNews) {
	if t.early != nil && t.early.From == model.DevicePass {
		return
	}
	t.early = news
	if news.From != model.DevicePass {
		t.previewed = news
	}
	t.state.touch()
}
