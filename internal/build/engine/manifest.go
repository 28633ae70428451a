package engine

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// format is the version of the payloads that this package stores.
const format = 1

var errFormat = errors.New("the cache entry is of another format")

// maxCandidates bounds the work of a miss. An older state costs one run of the preprocessor.
const maxCandidates = 16

// manifest lists the records that one command has had, the last used first.
type manifest struct {
	Format     int         `json:"format"`
	Candidates []candidate `json:"candidates"`
}

// candidate ties a record to its result.
type candidate struct {
	Inside  cache.Blob  `json:"inside"`
	Outside cache.Blob  `json:"outside"`
	Depfile *cache.Blob `json:"depfile,omitempty"`
	Result  cache.Key   `json:"result"`
	// Home is set when the record holds for one checkout only.
	Home     string `json:"home,omitempty"`
	Unproven string `json:"unproven,omitempty"`
	// OtherLayout says that the result was compiled from the same tokens, spread differently over their lines.
	OtherLayout bool       `json:"other_layout,omitempty"`
	SideEffect  string     `json:"side_effect,omitempty"`
	Host        digest.Sum `json:"host,omitzero"`
	// Intact is the status that the artifact had when it was last found whole, if that was in this cache.
	Intact record.Stamp `json:"intact,omitzero"`
	// Layout is set in the manifest of a preprocessed source. See toolchain.Preprocessed.
	Layout digest.Sum `json:"layout,omitzero"`
}

func (c candidate) blobs() []cache.Blob {
	if c.Depfile != nil {
		return []cache.Blob{c.Inside, c.Outside, *c.Depfile}
	}
	return []cache.Blob{c.Inside, c.Outside}
}

func (c candidate) sameRecord(other candidate) bool {
	return c.Inside == other.Inside && c.Outside == other.Outside && c.Home == other.Home && c.Layout == other.Layout
}

func decodeManifest(entry cache.Entry) ([]candidate, error) {
	m, err := cache.Decode[manifest](entry)
	if err != nil || m.Format != format {
		return nil, errFormat
	}
	return m.Candidates, nil
}

func encodeManifest(candidates []candidate) cache.Entry {
	var entry cache.Entry
	entry.Data, _ = json.Marshal(manifest{format, candidates}) // Plain data cannot fail.
	for _, c := range candidates {
		entry.Blobs = append(entry.Blobs, c.blobs()...)
	}
	return entry
}

func (e *Engine) candidates(key cache.Key) ([]candidate, error) {
	entry, err := e.store.Get(cache.Manifest, key)
	if err != nil {
		return nil, err
	}
	return decodeManifest(entry)
}

// putFirst puts c first, in place of the candidates that it outdates. If two processes race,
// one's candidate is lost, which costs one run of the preprocessor.
func (e *Engine) putFirst(key cache.Key, c candidate, outdated ...candidate) error {
	others, _ := e.candidates(key)
	others = slices.DeleteFunc(others, func(other candidate) bool {
		return other.Unproven != "" || c.sameRecord(other) || slices.ContainsFunc(outdated, other.sameRecord) ||
			slices.ContainsFunc(other.blobs(), e.lacksBlob)
	})
	return e.store.Put(cache.Manifest, key, encodeManifest(append([]candidate{c}, lists.First(others, maxCandidates-1)...)))
}

// section is one half of a record, checked against the disk.
type section struct {
	env  []string // of the commands that share it
	once sync.Once
	blob cache.Blob
	err  error
	record.Difference

	stored   sync.Once
	storeErr error
}

// stampSource says whether the stamps in a record were taken on this machine's disk.
type stampSource bool

const (
	local   stampSource = true
	foreign stampSource = false
)

// compare checks the facts in a blob against the disk, once for each section.
func (ck *Checker) compare(s *section, blob cache.Blob, req Request, stamps stampSource) *section {
	s.once.Do(func() {
		s.blob = blob
		var data []byte
		var facts []record.Fact
		if data, s.err = ck.store.ReadBlob(blob); s.err != nil {
			return
		}
		if facts, s.err = record.Decode(data, req.Paths); s.err != nil {
			return
		}
		if stamps == local {
			s.Difference = ck.Compare(facts, req.Job.Command)
			return
		}
		for i := range facts { // Another disk's stamps prove nothing here, and are replaced.
			facts[i].Stamp = record.Stamp{}
		}
		s.Difference = ck.Compare(facts, req.Job.Command)
		s.Level = max(s.Level, record.Restamped)
	})
	return s
}

// compareOutside checks the system's headers and tools once for all the kernels that share them.
func (ck *Checker) compareOutside(blob cache.Blob, req Request, stamps stampSource) *section {
	if stamps == foreign {
		return ck.compare(&section{}, blob, req, stamps)
	}
	ck.mu.Lock()
	i := slices.IndexFunc(ck.outside[blob], func(s *section) bool { return slices.Equal(s.env, req.Job.Command.Env) })
	if i < 0 {
		i, ck.outside[blob] = len(ck.outside[blob]), append(ck.outside[blob], &section{env: req.Job.Command.Env})
	}
	known := ck.outside[blob][i]
	ck.mu.Unlock()
	return ck.compare(known, blob, req, stamps)
}

// refreshed returns a blob that holds the section's facts as they are today.
func (ck *Checker) refreshed(s *section, paths record.PathMap) (cache.Blob, error) {
	s.stored.Do(func() {
		if s.Level != record.Same {
			s.blob, s.storeErr = ck.store.PutBlob(record.Encode(s.Now, paths), "")
		}
	})
	return s.blob, s.storeErr
}
