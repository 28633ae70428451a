package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Mark is a state of the project that the user named. It has its own copy of each artifact, and eviction spares it.
type Mark struct {
	Name   string           `json:"name"`
	Time   time.Time        `json:"time"`
	Builds map[string]Build `json:"builds"` // by kernel; only those that were up to date
	// Sources holds the text of the project's files, by real path: see History.Text.
	Sources map[string]cache.Blob `json:"sources"`
}

// SetMark stores some builds, and what some files hold now, in place of any mark with that name.
func (h *History) SetMark(name string, builds map[string]Build, files []string) (Mark, error) {
	m := Mark{Name: name, Time: time.Now(), Builds: builds, Sources: map[string]cache.Blob{}}
	for _, path := range files {
		if !fitsText(path) {
			continue
		}
		text, err := h.store.PutFile(path, "")
		if err != nil {
			return m, err
		}
		m.Sources[path] = text
	}
	var blobs []cache.Blob
	for _, build := range builds {
		artifact, err := h.store.PutFile(h.outer.Path(build.Artifact), build.Artifact.Ext)
		if err != nil {
			return m, err
		}
		blobs = append(blobs, artifact)
		inputs, _ := h.Inputs(build.Inputs) // Without them, the files above stand in.
		maps.Copy(m.Sources, inputs.Sources)
	}
	if err := h.holdMark(m); err != nil {
		return m, err
	}
	return m, put(h, markKind, key(name), m, slices.AppendSeq(blobs, maps.Values(m.Sources)))
}

// Mark returns the mark with a name, and renews its hold.
func (h *History) Mark(name string) (Mark, bool) {
	m, found := get[Mark](h, markKind, key(name))
	if found {
		_ = h.holdMark(m) // A cache that cannot be written evicts nothing.
	}
	return m, found
}

// Marks lists the marks, oldest first.
func (h *History) Marks() (marks []Mark, err error) {
	err = h.store.Walk(markKind, func(_ cache.Key, entry cache.Entry) error {
		if m, ok := decode[Mark](entry); ok {
			marks = append(marks, m)
		}
		return nil
	})
	slices.SortFunc(marks, func(a, b Mark) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name)) })
	return marks, err
}

// DeleteMark forgets a mark, and leaves what it kept to eviction.
func (h *History) DeleteMark(name string) error {
	return errors.Join(h.store.Delete(markKind, key(name)), h.store.Hold("mark "+name, nil))
}

func (h *History) holdMark(m Mark) error {
	refs := []cache.Ref{{Kind: markKind, Key: key(m.Name)}}
	for _, build := range m.Builds {
		refs = append(refs, cache.Ref{Kind: inputsKind, Key: cache.Key(build.Inputs)})
	}
	return h.store.Hold("mark "+m.Name, refs)
}

// ArtifactPath returns where a build's artifact is, in the main cache or in a mark. It reports false once both have lost it.
func (h *History) ArtifactPath(b *Build) (string, bool) {
	for _, store := range []*cache.Store{h.outer, h.store} {
		if path := store.Path(b.Artifact); filesys.IsFile(path) {
			return path, true
		}
	}
	return "", false
}
