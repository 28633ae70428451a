package rebuild

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// maxWaves bounds the timeline.
const maxWaves = 100

// wave is the work that one save causes.
type wave struct {
	number  int
	listed  bool
	time    time.Time
	paths   []string
	members []*member
	// turns is how many more compiles the cap allows, and held are the kernels that wait for one.
	turns int
	held  []*member

	superseded bool
	diff       string
	exec       *model.Exec
	dirty      bool
	shown      *model.Save
}

// member is a kernel in a wave.
type member struct {
	wave    *wave
	entry   *entry
	hasTurn bool
	final   *model.Kernel // nil while the work on it goes on
}

func (m *member) takeTurn() bool {
	if !m.hasTurn && m.wave.turns > 0 {
		m.hasTurn = true
		m.wave.turns--
	}
	return m.hasTurn
}

// newWave returns a wave that is not yet on the timeline.
func (l *Loop) newWave(paths []string) *wave {
	return &wave{time: time.Now(), paths: paths, turns: l.ws.Config.MaxBackground}
}

// list puts a wave on the timeline.
func (l *Loop) list(w *wave) {
	if w.listed {
		return
	}
	if len(l.waves) > 0 {
		w.number = l.waves[len(l.waves)-1].number + 1
	}
	w.listed, w.dirty, l.dirty = true, true, true
	l.waves = append(slices.Delete(l.waves, 0, max(len(l.waves)+1-maxWaves, 0)), w)
	l.describe(w)
}

func (l *Loop) join(w *wave, e *entry) {
	if e.place != nil && e.place.wave == w {
		return // One save changed both its inputs and its command.
	} else if e.place != nil {
		e.place.wave.superseded = true
		l.leave(e)
	}
	l.list(w)
	e.place = &member{wave: w, entry: e}
	w.members, w.dirty = append(w.members, e.place), true
}

// leave ends a kernel's part in its wave. A hit or a cutoff passes its turn on.
func (l *Loop) leave(e *entry) {
	m := e.place
	if m == nil {
		return
	}
	w := m.wave
	e.place, m.final, w.dirty, l.dirty = nil, e.shown, true, true
	if m.hasTurn && (e.shown.Outcome == model.Hit || e.shown.Outcome == model.Cutoff) {
		w.turns++
		l.passTurn(w)
	}
}

func (l *Loop) passTurn(w *wave) {
	for w.turns > 0 && len(w.held) > 0 {
		m := w.held[0]
		w.held = w.held[1:]
		e := m.entry
		stillHeld := e.place == m && e.probe || e.place == nil && e.phase == resting && e.shown == m.final && e.shown.State == model.Stale
		if stillHeld && l.entries[e.kernel.Name] == e {
			l.abandon(e)
			e.place, m.final = m, nil
			m.takeTurn()
			l.enqueue(e)
		}
	}
}
