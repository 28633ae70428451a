package engine

import (
	"fmt"
	"time"

	"github.com/kdev-tools/kdev/internal/cache"
	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// memo implements toolchain.Memo for one run of a compiler.
type memo struct {
	*Engine
	cmd   toolchain.Command
	since time.Time // when the run began
	off   bool
}

func (m memo) Recall(key digest.Sum) ([]byte, bool) {
	if m.off {
		return nil, false
	}
	blobs, _ := m.Look().stage(key, m.cmd)
	if len(blobs) != 1 {
		return nil, false
	}
	data, err := m.store.ReadBlob(blobs[0])
	return data, err == nil
}

func (m memo) Remember(key digest.Sum, data []byte, depends toolchain.Footprint) {
	depends.Tools = withWrapped(depends.Tools, m.cmd)
	if blob, err := m.store.PutBlob(data, ""); err == nil {
		m.keepStage(key, &toolchain.View{Footprint: depends}, m.since, blob)
	}
}

// stage returns the blobs of a by-product, if all that it was made from is still the same.
func (l *Look) stage(key digest.Sum, cmd toolchain.Command) (blobs []cache.Blob, holds bool) {
	entry, err := l.store.Get(cache.Stage, cache.Key(key))
	if err != nil {
		return nil, false
	}
	facts, err := record.Decode(entry.Data, record.Places{})
	if err != nil || l.Compare(facts, cmd).Level > record.Restamped {
		return nil, false
	}
	return entry.Blobs, true
}

// keepStage stores a by-product, unless what it was made from has moved since the work began.
func (e *Engine) keepStage(key digest.Sum, view *toolchain.View, since time.Time, blobs ...cache.Blob) {
	sight := e.disk.Look()
	description := sight.Describe(view, nil, record.Places{})
	if view.Unsteady || description.Volatile != "" || description.Stirred(since, sight, record.Reread) != (record.Stir{}) {
		return
	}
	facts := record.Encode(append(description.Inside, description.Outside...), record.Places{})
	_ = e.store.Put(cache.Stage, cache.Key(key), cache.Entry{Data: facts, Blobs: blobs}) // Losing it only costs time.
}

// toolSums implements record.ToolSums.
type toolSums struct{ store *cache.Store }

func toolKey(path string, stamp record.Stamp) cache.Key {
	return cache.Key(digest.OfFields("tool", path, fmt.Sprint(stamp)))
}

func (t toolSums) ToolSum(path string, stamp record.Stamp) (digest.Sum, bool) {
	entry, err := t.store.Get(cache.Memo, toolKey(path, stamp))
	if err != nil || len(entry.Data) != len(digest.Sum{}) {
		return digest.Sum{}, false
	}
	return digest.Sum(entry.Data), true
}

func (t toolSums) SetToolSum(path string, stamp record.Stamp, sum digest.Sum) {
	_ = t.store.Put(cache.Memo, toolKey(path, stamp), cache.Entry{Data: sum[:]})
}
