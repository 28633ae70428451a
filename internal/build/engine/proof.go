package engine

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// proof is a round's record, and the evidence that it describes what the preprocessor saw.
type proof struct {
	done chan struct{}
	*record.Description
	stir   record.Stir // until the record was made
	reread record.Stir // the same, for the paths that must hold still until the compile ends
	steady bool
	// planners is what the programs that ran so far used. Its whole effect shows in the view.
	planners *record.Description
	covers   func(path string) bool
	boundTo  []string // the places that the record cannot do without
}

// holds waits for the proof.
func (p *proof) holds() bool {
	<-p.done
	return p.steady
}

// prove describes the view in the background, and calls spoiled if it cannot be trusted.
func (r *round) prove(look *Look, spoiled func()) *proof {
	p := &proof{done: make(chan struct{})}
	used := r.observer.take().Without(r.view.IsDerived)
	go func() {
		defer close(p.done)
		p.Description = look.Describe(r.view, r.Deps, r.Places)
		p.planners, p.covers = look.DescribeTools(used, r.Job.Command.Env, r.Places), p.Covers()
		p.reread = p.Stirred(r.since, r.earlier, r.scope())
		p.stir = cmp.Or(p.Stirred(r.since, r.earlier, record.Everything), p.planners.Stirred(r.since, r.earlier, record.Reread))
		if p.steady = !r.view.Unsteady && p.stir == (record.Stir{}) || r.repeats(p); !p.steady {
			spoiled()
			look.Settle()
			return
		}
		if p.boundTo = r.embedded(r.view); r.namesItsHome(p.Description) || r.spellsItsHome(p.planners.Inside) {
			p.boundTo = r.Places.Folders()
		}
	}()
	return p
}

// scope is what must hold still until the compile ends. A compiler that reads the sources again
// could find a name that was there for a moment, which leaves a trace only on its folder. Builds
// keep writing into some folders, so that costs one more round at most.
func (r *round) scope() record.Scope {
	if r.view.Rereads && r.first {
		return record.OwnProbes
	}
	return record.Reread
}

// repeats reports whether this round saw just what the one before it did. Then nothing moved in
// between, whatever the clocks say.
func (r *round) repeats(p *proof) bool {
	before := r.previous
	return before != nil && before.proof != nil && before.proof.stir == p.stir && before.view.Tokens == r.view.Tokens &&
		before.proof.Identity() == p.Identity()
}

// confirm checks that the inputs have held still since the record was made.
func (r *round) confirm() error {
	if !r.proof.holds() {
		return errMoved
	}
	if now := r.proof.Stirred(r.since, r.earlier, r.scope()); now != r.proof.reread {
		r.moved = now.Path
		return errMoved
	}
	now := r.disk.Look()
	for _, facts := range [][]record.Fact{r.proof.Inside, r.proof.Outside, r.proof.planners.Inside, r.proof.planners.Outside} {
		if difference := now.Compare(facts, r.Job.Command); difference.Level > record.Restamped {
			r.moved = difference.Changes[0].Path
			return errMoved
		}
	}
	return nil
}

// namesItsHome reports whether a copy of the checkout would still read from this one, or give other output.
func (r *round) namesItsHome(d *record.Description) bool {
	given := slices.Concat(r.Job.Search.Quote, r.Job.Search.Angle)
	unasked := func(dir string) bool {
		return r.Places.Holds(dir) && !slices.ContainsFunc(given, func(f toolchain.Folder) bool { return f.Path == dir })
	}
	return d.IncludesHome || slices.ContainsFunc(r.view.Chain, unasked) || r.spellsItsHome(d.Inside)
}

// spellsItsHome reports whether one of the files holds the path of the checkout.
func (r *round) spellsItsHome(facts []record.Fact) bool {
	return slices.ContainsFunc(facts, func(f record.Fact) bool {
		if f.Kind != record.Source && f.Kind != record.Data {
			return f.Kind == record.Tool
		}
		text, err := os.ReadFile(f.Path)
		return err != nil || slices.ContainsFunc(r.Places.Folders(), func(home string) bool { return bytes.Contains(text, []byte(home)) })
	})
}

// keepRecord stores a record's facts, and returns a candidate that refers to them.
func (r *round) keepRecord(rec record.Record) (c candidate, err error) {
	if c.Inside, err = r.store.PutBlob(record.Encode(rec.Inside, r.Places), ""); err == nil {
		c.Outside, err = r.store.PutBlob(record.Encode(rec.Outside, r.Places), "")
	}
	return c, err
}
