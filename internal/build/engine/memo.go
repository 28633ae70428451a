package engine

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// memo implements toolchain.Memo for one attempt.
type memo struct{ *attempt }

func (m memo) Recall(key digest.Sum) ([]byte, bool) {
	if m.Force {
		return nil, false
	}
	blobs, facts, _ := m.NewChecker().loadStage(key, m.Job.Command)
	if len(blobs) != 1 {
		return nil, false
	}
	data, err := m.store.ReadBlob(blobs[0])
	if err == nil {
		m.accesses.add(record.InputsOf(facts))
	}
	return data, err == nil
}

func (m memo) Remember(key digest.Sum, data []byte, madeBy ptrace.Report) {
	if madeBy.Partial || m.accesses.sideEffect() != "" { // A recall would not repeat it.
		return
	}
	if blob, err := m.store.PutBlob(data, ""); err == nil {
		stats := m.disk.NewStatCache()
		m.storeStage(key, stats, m.since, []cache.Blob{blob}, stats.DescribeTools(m.withoutSources(m.accesses.inputsOf(madeBy)), m.Job.Command.Env, record.PathMap{}))
	}
}

// loadStage returns the blobs of a by-product and what it was made from, if that is still the same.
func (ck *Checker) loadStage(key digest.Sum, cmd toolchain.Command) (blobs []cache.Blob, facts []record.Fact, holds bool) {
	entry, err := ck.store.Get(cache.Stage, stageKey(key))
	if err != nil {
		return nil, nil, false
	}
	if facts, err = record.Decode(entry.Data, record.PathMap{}); err != nil || ck.Compare(facts, cmd).Level > record.Restamped {
		return nil, nil, false
	}
	return entry.Blobs, facts, true
}

func stageKey(key digest.Sum) cache.Key { return cache.Key(digest.OfFields(keyVersion, key.String())) }

// storeStage stores a by-product, unless what it was made from has changed since the work began.
func (e *Engine) storeStage(key digest.Sum, stats *record.StatCache, since time.Time, blobs []cache.Blob, madeFrom ...*record.Description) {
	var facts []record.Fact
	for _, description := range madeFrom {
		if description.Volatile != "" || description.ModifiedSince(since, stats, record.Reread) != (record.Modification{}) {
			return
		}
		facts = slices.Concat(facts, description.Inside, description.Outside)
	}
	debuglog.Ignore(e.store.Put(cache.Stage, stageKey(key), cache.Entry{Data: record.Encode(facts, record.PathMap{}), Blobs: blobs}), "store a stage") // Losing it only costs time.
}

// memory implements record.Memory.
type memory struct{ store *cache.Store }

func (m memory) Load(key digest.Sum) ([]byte, bool) {
	entry, err := m.store.GetCoarsely(cache.Memo, cache.Key(key), time.Hour)
	return entry.Data, err == nil
}

func (m memory) Store(key digest.Sum, data []byte) {
	debuglog.Ignore(m.store.Put(cache.Memo, cache.Key(key), cache.Entry{Data: data}), "store a memo") // Losing it only costs time.
}
