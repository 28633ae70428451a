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
	host     digest.Sum             // see Result
	covers   func(path string) bool // see record.Record.Covers
	boundTo  []string               // the roots that a request must share to use the record
}

// isValid waits until the validation has ended.
func (v *inputValidation) isValid() bool {
	<-v.done
	return v.valid
}

// validateInputs describes the preprocessed source in the background, and calls invalid if it cannot be trusted.
func (a *attempt) validateInputs(checker *Checker, invalid func()) *inputValidation {
	v := &inputValidation{done: make(chan struct{})}
	used := a.accesses.take().Without(a.pre.IsDerived)
	go func() {
		defer close(v.done)
		v.Description = checker.Describe(a.pre, a.Deps, a.Paths)
		v.planners, v.covers = checker.DescribeTools(used, a.Job.Command.Env, a.Paths), v.Covers()
		v.reread = v.ModifiedSince(a.since, a.earlier, a.scope())
		v.modification = cmp.Or(v.ModifiedSince(a.since, a.earlier, record.Everything), v.planners.ModifiedSince(a.since, a.earlier, record.Reread))
		v.valid = !a.pre.InputsChanged && v.modification == (record.Modification{}) || a.repeatsPrevious(v)
		if !v.valid {
			invalid()
			checker.WaitForClockTick()
			return
		}
		v.host = hostFingerprint(a.pre, v.Outside)
		v.boundTo = a.embedded(a.pre)
		if a.dependsOnCheckout(v.Description) || a.holdsCheckoutPath(v.planners.Inside) {
			v.boundTo = a.Paths.Folders()
		}
	}()
	return v
}

// scope is what must hold still until the compile ends. A compiler that reads the sources again
// could find a name that was there for a moment, which leaves a trace only on its folder. Builds
// keep writing into some folders, so that costs one more attempt at most.
func (a *attempt) scope() record.Scope {
	if a.pre.Rereads && a.first {
		return record.OwnProbes
	}
	return record.Reread
}

// repeatsPrevious reports whether this attempt saw just what the one before it did. Then nothing changed in
// between, whatever the clocks say.
func (a *attempt) repeatsPrevious(v *inputValidation) bool {
	before := a.previous
	return before != nil && before.validation != nil && before.validation.modification == v.modification && before.pre.Tokens == a.pre.Tokens &&
		before.validation.Identity() == v.Identity()
}

// checkUnchanged checks that the inputs have held still since the record was made.
func (a *attempt) checkUnchanged() error {
	if !a.validation.isValid() {
		return errInputsChanged
	}
	if now := a.validation.ModifiedSince(a.since, a.earlier, a.scope()); now != a.validation.reread {
		a.changedPath = now.Path
		return errInputsChanged
	}
	now := a.disk.NewStatCache()
	for _, facts := range [][]record.Fact{a.validation.Inside, a.validation.Outside, a.validation.planners.Inside, a.validation.planners.Outside} {
		if difference := now.Compare(facts, a.Job.Command); difference.Level > record.Restamped {
			a.changedPath = difference.Changes[0].Path
			return errInputsChanged
		}
	}
	return nil
}

// dependsOnCheckout reports whether a copy of the checkout would still read from this one, or give other output.
func (a *attempt) dependsOnCheckout(d *record.Description) bool {
	given := slices.Concat(a.Job.Search.Quote, a.Job.Search.Angle)
	unasked := func(dir string) bool {
		return a.Paths.Contains(dir) && !slices.ContainsFunc(given, func(f toolchain.Folder) bool { return f.Path == dir })
	}
	return d.IncludesHome || slices.ContainsFunc(a.pre.Chain, unasked) || a.holdsCheckoutPath(d.Inside)
}

// holdsCheckoutPath reports whether one of the files holds the path of the checkout.
func (a *attempt) holdsCheckoutPath(facts []record.Fact) bool {
	return slices.ContainsFunc(facts, func(f record.Fact) bool {
		if f.Kind != record.Source && f.Kind != record.Data {
			return f.Kind == record.Tool
		}
		text, err := os.ReadFile(f.Path)
		return err != nil || slices.ContainsFunc(a.Paths.Folders(), func(home string) bool { return bytes.Contains(text, []byte(home)) })
	})
}

// storeRecord stores a record's facts, and returns a candidate that refers to them.
func (a *attempt) storeRecord(rec record.Record) (c candidate, err error) {
	if c.Inside, err = a.store.PutBlob(record.Encode(rec.Inside, a.Paths), ""); err == nil {
		c.Outside, err = a.store.PutBlob(record.Encode(rec.Outside, a.Paths), "")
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
