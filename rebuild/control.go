package rebuild

// with runs a function on the loop's goroutine with the named kernels, or all if there are no names.
// The next snapshot shows what it did.
func (l *Loop) with(names []string, use func([]*kernelState)) error {
	var unknown error
	err := l.do(func() {
		var states []*kernelState
		if states, unknown = l.kernels.named(names); unknown == nil {
			use(states)
			l.schedule()
			l.publish()
		}
	})
	if err != nil { // The function may still be running, so unknown is not to be read.
		return err
	}
	return unknown
}

// Rebuild starts what Sync would do for a query with Build set, and does not wait for it.
func (l *Loop) Rebuild(names []string, forced bool) error {
	return l.with(names, func(states []*kernelState) {
		for _, s := range states {
			s.request.byUser = true
			s.demand(forced)
			l.scheduler.promote(s)
		}
		l.check(states, nil)
	})
}

// Cancel stops the compiles of some kernels, and leaves them stale.
func (l *Loop) Cancel(names []string) error {
	return l.with(names, func(states []*kernelState) {
		for _, s := range states {
			if s.phase.waiting() || s.phase == rechecking || s.task != nil {
				s.outdate("cancelled")
				l.finish(s)
			}
		}
	})
}

// Pin sets whether some kernels are rebuilt whatever the cap. Pins last across restarts.
func (l *Loop) Pin(names []string, pinned bool) error {
	l.storing.Lock()
	defer l.storing.Unlock()
	var pins []string
	err := l.with(names, func(states []*kernelState) {
		for _, s := range states {
			l.kernels.pin(s, pinned)
			if pinned {
				l.scheduler.promote(s)
			}
		}
		l.check(states, nil)
		pins = l.kernels.pins
	})
	if err != nil {
		return err
	}
	return l.Workspace().Stored().SetPins(pins)
}

// Pause stops or resumes background compiles. Those under way are ended, and start again on resuming.
// A pause lasts across restarts.
func (l *Loop) Pause(paused bool) error {
	defer l.storeSessionNow()
	return l.with(nil, func([]*kernelState) {
		l.scheduler.paused = paused
		if paused {
			l.scheduler.requeueBackground()
		}
	})
}
