package rebuild

import (
	"sync"

	"github.com/kdev-tools/kdev/internal/model"
)

// liveLog is the output of a compile under way. It only grows, so readers can share its bytes.
type liveLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *liveLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

func (l *liveLog) bytes() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text[:len(l.text):len(l.text)]
}

// Log returns a kernel's compiler output: so far while it compiles, which is cheap to ask again,
// and else of its latest result, which is read from the cache.
func (l *Loop) Log(name string) (model.Log, error) {
	var t *task
	err := l.with([]string{name}, func(states []*kernelState) {
		if states[0].phase == compiling {
			t = states[0].task
		}
	})
	ws := l.Workspace()
	switch k := ws.Kernel(name); {
	case err != nil || k == nil:
		return model.Log{}, err
	case t != nil:
		return model.Log{Text: t.log.bytes(), Live: true}, nil
	default:
		return model.Log{Text: ws.Results().Log(k, ws.Builder().Check(ws.Engine.NewChecker(), k))}, nil
	}
}
