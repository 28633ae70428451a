package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
)

// Check finds the result that a record proves, by file status, content or one file's tokens.
// It runs no program.
func (ck *Checker) Check(req Request) *Result {
	key := req.manifestKey()
	candidates, err := ck.candidates(key)
	if _, damaged := errors.AsType[*cache.DamagedError](err); damaged {
		return &Result{Miss: missForLost(err)}
	}
	return ck.choose(context.Background(), req, key, candidates, local)
}

// Find is Check, and then CheckShared if the request has a shared cache. A forced request finds nothing.
// The Miss is always the local one, which says what has changed here.
func (ck *Checker) Find(ctx context.Context, req Request) *Result {
	if req.Force {
		return &Result{Miss: Miss{Cause: Forced, Reason: "asked to compile again"}}
	}
	found := ck.Check(req)
	if found.Status != Missing || req.Shared == nil || req.ForBuild && found.SideEffect != "" {
		return found
	}
	if shared := ck.CheckShared(ctx, req); shared.Status != Missing {
		shared.Miss = found.Miss
		return shared
	}
	return found
}

// match is a candidate that was checked against the disk.
type match struct {
	candidate
	inside, outside *section
	first           bool // it is the most recent, so it gives the reason of a miss
}

func (m match) level() record.Level { return max(m.inside.Level, m.outside.Level) }

func (m match) record() *record.Record { return record.Of(m.inside.Difference, m.outside.Difference) }

// choose takes a candidate with the same content if there is one, and else one with the same tokens.
func (ck *Checker) choose(ctx context.Context, req Request, key cache.Key, candidates []candidate, stamps stampSource) *Result {
	missing := &Result{Miss: Miss{Cause: NewCommand, Reason: NeverBuilt}}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !req.isAt(c.Home) })
	var best *match
	for i, c := range candidates {
		m := match{candidate: c, first: i == 0, inside: ck.compare(&section{}, c.Inside, req, stamps), outside: &section{}}
		if m.first || m.inside.Level < record.Changed {
			m.outside = ck.compareOutside(c.Outside, req, stamps)
		}
		err := cmp.Or(m.inside.err, m.outside.err)
		if m.first {
			missing.Miss = m.miss(req, err)
			if missing.Cause != ToolChanged {
				missing.SideEffect = c.SideEffect
			}
		}
		if err != nil || c.Unproven != "" || c.OtherLayout && req.ForBuild || m.level() == record.Changed {
			continue
		}
		if m.level() < record.Cosmetic {
			best = &m
			break
		}
		best = cmp.Or(best, &m)
	}
	if best == nil {
		slog.Debug("no record holds", "source", req.Job.Source, "records", len(candidates), "cause", missing.Cause, "changes", missing.Changes, "reason", missing.Reason)
		return missing
	}
	result, err := ck.serve(ctx, req, best, stamps)
	if err != nil {
		slog.Debug("a record holds, but its result cannot be served", "source", req.Job.Source, "error", err)
		return &Result{Miss: missForLost(err)}
	}
	result.Miss = missing.Miss
	if stamps == foreign {
		if s, err := ck.stored(best.Result); err == nil {
			debuglog.Ignore(ck.listByTokens(s), "list a shared result") // Without it, an edit that keeps the tokens costs a compile.
		}
	}
	debuglog.Ignore(ck.refresh(req, key, best, result), "refresh a record") // A cache that cannot be written still serves.
	slog.Debug("a record holds", "source", req.Job.Source, "outcome", result.Outcome, "result", result.Key, "shared", stamps == foreign)
	return result
}

// miss says why the candidate does not serve. err is why its record could not be read.
func (m match) miss(req Request, err error) Miss {
	changes := slices.Concat(m.inside.Changes, m.outside.Changes)
	switch {
	case err != nil:
		return missForLost(err)
	case len(changes) > 0:
		return missForChanges(req.Paths.Root, changes)
	case m.Unproven != "":
		return Miss{Cause: Unprovable, Reason: m.Unproven}
	case m.OtherLayout && req.ForBuild:
		return Miss{Cause: InputEdited, Reason: "its layout changed, which can change the compiler's warnings"}
	}
	return Miss{}
}

func missForChanges(root string, changes []record.Change) Miss {
	miss := Miss{Cause: InputEdited, Reason: record.Explain(root, changes), Changes: changes}
	if slices.ContainsFunc(changes, func(c record.Change) bool { return c.Verb == record.Replaced || c.Verb == record.Moved }) {
		miss.Cause = ToolChanged
	}
	return miss
}

func missForLost(err error) Miss {
	if errors.Is(err, cache.ErrNotFound) {
		return Miss{Cause: Lost, Reason: "its result is no longer in the cache"}
	}
	return Miss{Cause: Lost, Reason: err.Error()}
}

// serve loads the result of a record that holds.
func (ck *Checker) serve(ctx context.Context, req Request, m *match, stamps stampSource) (*Result, error) {
	if stamps == local {
		req.Shared = nil // Check must not wait for a server.
	} else {
		m.Intact = record.Stamp{}
	}
	result, err := ck.load(ctx, req, m.candidate, nil)
	if err != nil {
		return nil, err
	}
	if req.ForBuild {
		if result.Depfile, err = ck.loadText(m.Depfile, req.Paths); err != nil {
			return nil, err
		}
	}
	result.Outcome, result.Record, result.Host = model.Hit, m.record(), m.Host
	if m.level() == record.Cosmetic {
		result.Outcome = model.Cutoff
	}
	return result, nil
}

// refresh stores the current stat data and hashes, so that the next lookup skips hashing.
func (ck *Checker) refresh(req Request, key cache.Key, m *match, result *Result) error {
	now := m.candidate
	if result.Status == Good && !req.ForBuild {
		now.Intact = cmp.Or(ck.StampOf(ck.store.Path(result.Artifact), result.Artifact.Sum), now.Intact)
	}
	if m.first && m.level() == record.Same && now.Intact == m.Intact {
		return nil
	}
	var errInside, errOutside error
	now.Inside, errInside = ck.refreshed(m.inside, req.Paths)
	now.Outside, errOutside = ck.refreshed(m.outside, req.Paths)
	switch {
	case errInside != nil || errOutside != nil:
		return cmp.Or(errInside, errOutside)
	case m.level() == record.Cosmetic:
		return ck.putFirst(key, now) // The old one stays, so that undoing the edit is a hit.
	}
	return ck.putFirst(key, now, m.candidate)
}

func (e *Engine) lacksBlob(blob cache.Blob) bool {
	_, err := os.Stat(e.store.Path(blob))
	return err != nil
}

// Intact checks a stored file, without reading it again while its status stays the same.
func (ck *Checker) Intact(blob cache.Blob) error {
	if sum, err := ck.Sum(ck.store.Path(blob)); err == nil && sum == blob.Sum {
		return nil
	}
	return ck.store.CheckBlob(blob)
}

// Refs lists the entries that eviction must spare for a result to stay current.
func (r Request) Refs(result cache.Key) []cache.Ref {
	return []cache.Ref{{Kind: cache.Manifest, Key: r.manifestKey()}, {Kind: cache.Result, Key: result}}
}

// NeverBuilt is the reason of a miss for a command that the cache has not seen.
const NeverBuilt = "not built before"
