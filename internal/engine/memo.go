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
	entry, err := m.store.Get(cache.Stage, cache.Key(key))
	if m.off || err != nil || len(entry.Blobs) != 1 {
		return nil, false
	}
	facts, err := record.Decode(entry.Data, record.Places{})
	if err != nil || m.disk.Look().Compare(facts, m.cmd).Level > record.Restamped {
		return nil, false
	}
	data, err := m.store.ReadBlob(entry.Blobs[0])
	return data, err == nil
}

func (m memo) Remember(key digest.Sum, data []byte, depends toolchain.Footprint) {
	sight := m.disk.Look()
	description := sight.Describe(&toolchain.View{Footprint: depends}, nil, record.Places{})
	if description.Volatile != "" || description.Stirred(m.since, sight, record.Reread) != (record.Stir{}) {
		return
	}
	if blob, err := m.store.PutBlob(data, ""); err == nil {
		facts := record.Encode(append(description.Inside, description.Outside...), record.Places{})
		_ = m.store.Put(cache.Stage, cache.Key(key), cache.Entry{Data: facts, Blobs: []cache.Blob{blob}})
	}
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
