package rebuild

import (
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/preview"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// warmth is what a server keeps from one save to the next, to answer sooner.
type warmth struct {
	previews preview.Previews
	pool     toolchain.CompilerPool

	// These belong to the loop's goroutine.
	idleDue, idleBusy bool // the pool has work for idle time; it is doing it
}

// maxPreviews is how many kernels of one save get previews. Each keeps its parsed source in memory.
const maxPreviews = 2

// previewOf returns what a task should preview, or nil.
func (l *Loop) previewOf(t *task) *preview.Request {
	s := t.state
	if l.warm == nil || s.phase != compiling || !s.built || !s.inSave() || s.item.set.start || s.item.set.previews >= maxPreviews {
		return nil
	}
	s.item.set.previews++
	req := &preview.Request{Workspace: t.ws, Kernel: t.kernel}
	for _, port := range l.ports {
		req.First = append(req.First, port.news.Captured...)
		for _, p := range port.news.Processes {
			for _, f := range p.Functions {
				if p.Running && f.Kernel == t.kernel.Name {
					req.First = append(req.First, f.Symbol)
				}
			}
		}
	}
	return req
}

// announce shows early news. That of the device pass is final, so no preview replaces it.
func (l *Loop) announce(t *task, news preview.News) {
	l.post(func() {
		if t.early != nil && t.early.From == model.DevicePass {
			return
		}
		t.early = &news
		if news.From != model.DevicePass {
			t.previewed = &news
		}
		t.state.touch()
	})
}

// useIdleTime lets the compilers prepare for the next save, once the work on the last is over.
func (l *Loop) useIdleTime() {
	w := l.warm
	if w == nil || !w.idleDue || w.idleBusy || len(l.scheduler.tasks)+len(l.scheduler.queue) > 0 {
		return
	}
	w.idleDue, w.idleBusy = false, true
	l.workers.Go(func() {
		w.pool.Idle(l.ctx)
		l.post(func() { w.idleBusy = false })
	})
}

// close must follow the end of all workers. w may be nil.
func (w *warmth) close() {
	if w != nil {
		w.previews.Close()
		w.pool.Close()
	}
}
