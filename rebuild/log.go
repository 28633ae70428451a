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

// LiveLog returns what a kernel's compiler has printed so far, which is cheap to ask again. It is not Live unless the kernel is compiling.
func (l *Loop) LiveLog(name string) (model.Log, error) {
	var log *liveLog
	err := l.with([]string{name}, func(states []*kernelState) {
		if states[0].phase == compiling {
			log = states[0].task.log
		}
	})
	if err != nil || log == nil {
		return model.Log{}, err
	}
	return model.Log{Text: log.bytes(), Live: true}, nil
}
