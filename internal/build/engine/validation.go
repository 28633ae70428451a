package engine

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// inputValidation is an attempt's record, and the evidence that it describes what the preprocessor saw.
type inputValidation struct {
	done chan struct{}
	*record.Description
	modification record.Modification // until the record was made
	reread       record.Modification // the same, for the paths that must hold still until the compile ends
	valid        bool
	// planners is what the programs that ran so far used. Its whole effect shows in the preprocessed source.
	planners *record.Description
	host     digest.Sum
	covers   func(path string) bool
	boundTo  []string // the roots that a request must share to use the record
}

// isValid waits until the validation has ended.
func (p *inputValidation) isValid() bool {
	<-p.done
	return p.valid
}

// validateInputs describes the preprocessed source in the background, and calls invalid if it cannot be trusted.
func (r *attempt) validateInputs(checker *Checker, invalid func()) *inputValidation {
	p := &inputValidation{done: make(chan struct{})}
	used := r.accesses.take().Without(r.pre.IsDerived)
	go func() {
		defer close(p.done)
		p.Description = checker.Describe(r.pre, r.Deps, r.Paths)
		p.planners, p.covers = checker.DescribeTools(used, r.Job.Command.Env, r.Paths), p.Covers()
		p.reread = p.ModifiedSince(r.since, r.earlier, r.scope())
		p.modification = cmp.Or(p.ModifiedSince(r.since, r.earlier, record.Everything), p.planners.ModifiedSince(r.since, r.earlier, record.Reread))
		if p.valid = !r.pre.InputsChanged && p.modification == (record.Modification{}) || r.repeatsPrevious(p); !p.valid {
			invalid()
			checker.WaitForClockTick()
			return
		}
		p.host = hostFingerprint(r.pre, p.Outside)
		p.boundTo = r.embedded(r.pre)
		if r.dependsOnCheckout(p.Description) || r.holdsCheckoutPath(p.planners.Inside) {
			p.boundTo = r.Paths.Folders()
		}
	}()
	return p
}

// scope is what must hold still until the compile ends. A compiler that reads the sources again
// could find a name that was there for a moment, which leaves a trace only on its folder. Builds
// keep writing into some folders, so that costs one more attempt at most.
func (r *attempt) scope() record.Scope {
	if r.pre.Rereads && r.first {
		return record.OwnProbes
	}
	return record.Reread
}

// repeatsPrevious reports whether this attempt saw just what the one before it did. Then nothing changed in
// between, whatever the clocks say.
func (r *attempt) repeatsPrevious(p *inputValidation) bool {
	before := r.previous
	return before != nil && before.validation != nil && before.validation.modification == p.modification && before.pre.Tokens == r.pre.Tokens &&
		before.validation.Identity() == p.Identity()
}

// checkUnchanged checks that the inputs have held still since the record was made.
func (r *attempt) checkUnchanged() error {
	if !r.validation.isValid() {
		return errInputsChanged
	}
	if now := r.validation.ModifiedSince(r.since, r.earlier, r.scope()); now != r.validation.reread {
		r.changedPath = now.Path
		return errInputsChanged
	}
	now := r.disk.NewStatCache()
	for _, facts := range [][]record.Fact{r.validation.Inside, r.validation.Outside, r.validation.planners.Inside, r.validation.planners.Outside} {
		if difference := now.Compare(facts, r.Job.Command); difference.Level > record.Restamped {
			r.changedPath = difference.Changes[0].Path
			return errInputsChanged
		}
	}
	return nil
}

// dependsOnCheckout reports whether a copy of the checkout would still read from this one, or give other output.
func (r *attempt) dependsOnCheckout(d *record.Description) bool {
	given := slices.Concat(r.Job.Search.Quote, r.Job.Search.Angle)
	unasked := func(dir string) bool {
		return r.Paths.Contains(dir) && !slices.ContainsFunc(given, func(f toolchain.Folder) bool { return f.Path == dir })
	}
	return d.IncludesHome || slices.ContainsFunc(r.pre.Chain, unasked) || r.holdsCheckoutPath(d.Inside)
}

// holdsCheckoutPath reports whether one of the files holds the path of the checkout.
func (r *attempt) holdsCheckoutPath(facts []record.Fact) bool {
	return slices.ContainsFunc(facts, func(f record.Fact) bool {
		if f.Kind != record.Source && f.Kind != record.Data {
			return f.Kind == record.Tool
		}
		text, err := os.ReadFile(f.Path)
		return err != nil || slices.ContainsFunc(r.Paths.Folders(), func(home string) bool { return bytes.Contains(text, []byte(home)) })
	})
}

// storeRecord stores a record's facts, and returns a candidate that refers to them.
func (r *attempt) storeRecord(rec record.Record) (c candidate, err error) {
	if c.Inside, err = r.store.PutBlob(record.Encode(rec.Inside, r.Paths), ""); err == nil {
		c.Outside, err = r.store.PutBlob(record.Encode(rec.Outside, r.Paths), "")
	}
	return c, err
}

// hostFingerprint is zero for a language without host code. Of the headers outside the project, every byte counts.
func hostFingerprint(pre *toolchain.Preprocessed, outside []record.Fact) digest.Sum {
	if pre.HostSide == nil || pre.Failed {
		return digest.Sum{}
	}
	fields := []string{pre.HostSide().String()}
	for _, f := range outside {
		if f.Kind == record.Source {
			fields = append(fields, f.Sum.String())
		}
	}
	return digest.OfFields(fields...)
}
