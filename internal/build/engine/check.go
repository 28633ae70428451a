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
func (l *Checker) Check(req Request) *Result {
	key := req.manifestKey()
	candidates, err := l.candidates(key)
	if _, damaged := errors.AsType[*cache.DamagedError](err); damaged {
		return &Result{Miss: missForLost(err)}
	}
	return l.choose(context.Background(), req, key, candidates, local)
}

// match is a candidate that was checked against the disk.
type match struct {
	candidate
	inside, outside *section
	first           bool
}

func (m match) level() record.Level { return max(m.inside.Level, m.outside.Level) }

func (m match) record() *record.Record { return record.Of(m.inside.Difference, m.outside.Difference) }

// choose takes a candidate with the same content if there is one, and else one with the same tokens.
func (l *Checker) choose(ctx context.Context, req Request, key cache.Key, candidates []candidate, stamps stampSource) *Result {
	missing := &Result{Miss: Miss{Cause: NewCommand, Reason: NeverBuilt}}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !req.isAt(c.Home) })
	var best *match
	for i, c := range candidates {
		m := match{candidate: c, first: i == 0, inside: l.compare(&section{}, c.Inside, req, stamps), outside: &section{}}
		if m.first || m.inside.Level < record.Changed {
			m.outside = l.compareOutside(c.Outside, req, stamps)
		}
		err := cmp.Or(m.inside.err, m.outside.err)
		if m.first {
			missing.Miss = m.miss(req, err)
			if missing.Cause != ToolChanged {
				missing.SideEffect = c.SideEffect
			}
		}
		if err == nil && c.Unproven == "" && (!c.OtherLayout || !req.ForBuild) && m.level() < record.Changed && (best == nil || m.level() < record.Cosmetic) {
			best = &m
			if m.level() < record.Cosmetic {
				break
			}
		}
	}
	if best == nil {
		slog.Debug("no record holds", "source", req.Job.Source, "records", len(candidates), "cause", missing.Cause, "changes", missing.Changes, "reason", missing.Reason)
		return missing
	}
	result, err := l.serve(ctx, req, best, stamps)
	if err != nil {
		slog.Debug("a record holds, but its result cannot be served", "source", req.Job.Source, "error", err)
		return &Result{Miss: missForLost(err)}
	}
	result.Miss = missing.Miss
	if stamps == foreign {
		if s, err := l.stored(best.Result); err == nil {
			debuglog.Ignore(l.listByTokens(s), "list a shared result") // Without it, an edit that keeps the tokens costs a compile.
		}
	}
	debuglog.Ignore(l.refresh(req, key, best, result), "refresh a record") // A cache that cannot be written still serves.
	slog.Debug("a record holds", "source", req.Job.Source, "outcome", result.Outcome, "result", result.Key, "shared", stamps == foreign)
	return result
}

func (m match) miss(req Request, err error) Miss {
	changes := slices.Concat(m.inside.Changes, m.outside.Changes)
	switch {
	case err != nil:
		return missForLost(err)
	case len(changes) > 0:
		return Explain(req.Paths.Root, changes)
	case m.Unproven != "":
		return Miss{Cause: Unprovable, Reason: m.Unproven}
	case m.OtherLayout && req.ForBuild:
		return Miss{Cause: InputEdited, Reason: "its layout changed, which can change the compiler's warnings"}
	}
	return Miss{}
}

// Explain is the miss that changes on the disk cause.
func Explain(root string, changes []record.Change) Miss {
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

func (l *Checker) serve(ctx context.Context, req Request, m *match, stamps stampSource) (*Result, error) {
	if stamps == local {
		req.Shared = nil
	} else {
		m.Intact = record.Stamp{}
	}
	result, err := l.load(ctx, req, m.candidate, nil)
	if err != nil {
		return nil, err
	}
	if req.ForBuild {
		if result.Depfile, err = l.loadText(m.Depfile, req.Paths); err != nil {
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
func (l *Checker) refresh(req Request, key cache.Key, m *match, result *Result) error {
	now := m.candidate
	if result.Status == Good && !req.ForBuild {
		now.Intact = cmp.Or(l.StampOf(l.store.Path(result.Artifact), result.Artifact.Sum), now.Intact)
	}
	if m.first && m.level() == record.Same && now.Intact == m.Intact {
		return nil
	}
	var errInside, errOutside error
	now.Inside, errInside = l.refreshed(m.inside, req.Paths)
	now.Outside, errOutside = l.refreshed(m.outside, req.Paths)
	switch {
	case errInside != nil || errOutside != nil:
		return cmp.Or(errInside, errOutside)
	case m.level() == record.Cosmetic:
		return l.putFirst(key, now) // The old one stays, so that undoing the edit is a hit.
	}
	return l.putFirst(key, now, m.candidate)
}

func (e *Engine) lacksBlob(blob cache.Blob) bool {
	_, err := os.Stat(e.store.Path(blob))
	return err != nil
}

// Intact checks a stored file, without reading it again while its status stays the same.
func (l *Checker) Intact(blob cache.Blob) error {
	if sum, err := l.Sum(l.store.Path(blob)); err == nil && sum == blob.Sum {
		return nil
	}
	return l.store.CheckBlob(blob)
}

// Refs lists the entries that eviction must spare for a result to stay current.
func (r Request) Refs(result cache.Key) []cache.Ref {
	return []cache.Ref{{Kind: cache.Manifest, Key: r.manifestKey()}, {Kind: cache.Result, Key: result}}
}

// NeverBuilt is the reason of a miss for a command that the cache has not seen.
const NeverBuilt = "not built before"
