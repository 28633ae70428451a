package history

import (
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

const (
	maxVersions = 20
	// maxTextSize keeps generated tables from crowding out the sources that people edit.
	maxTextSize = 8 << 20
)

// Version is one content that a file had.
type Version struct {
	Text cache.Blob `json:"text"`
	Seen time.Time  `json:"seen"` // first
}

type versions []Version

// Versions lists the contents that kdev saw at a real, absolute path, oldest first. Neighbours differ.
func (h *History) Versions(path string) []Version {
	all, _ := get[versions](h, fileKind, key(path))
	return all
}

// Baseline returns the most recent version that differs from a content.
func (h *History) Baseline(path string, now digest.Sum) (Version, bool) {
	for _, v := range slices.Backward(h.Versions(path)) {
		if v.Text.Sum != now {
			return v, true
		}
	}
	return Version{}, false
}

// See notes what a file holds now. It reports false for one that is missing or too large to keep.
func (h *History) See(path string) (now Version, ok bool) {
	if !fitsText(path) {
		return Version{}, false
	}
	// Reading under the lock keeps an older content from being filed after a newer one.
	err := h.locked(key(path), func() error {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		all := h.Versions(path)
		now.Text, ok = h.stored(digest.Of(text))
		if ok && len(all) > 0 && all[len(all)-1].Text == now.Text {
			now = all[len(all)-1]
			return nil
		}
		if now.Text, err = h.store.PutBlob(text, ""); err != nil {
			return err
		}
		now.Seen = time.Now()
		return h.setVersions(path, append(all[max(len(all)+1-maxVersions, 0):], now))
	})
	return now, err == nil
}

// SeeEarlier notes what a file held at some time, if that is before all that kdev knows of it.
func (h *History) SeeEarlier(path string, text []byte, when time.Time) error {
	return h.locked(key(path), func() error {
		all := h.Versions(path)
		if len(all) > 0 && !when.Before(all[0].Seen) || len(all) >= maxVersions || len(text) > maxTextSize {
			return nil
		}
		blob, err := h.store.PutBlob(text, "")
		if err != nil {
			return err
		}
		return h.setVersions(path, slices.Insert(all, 0, Version{blob, when}))
	})
}

func (h *History) setVersions(path string, all []Version) error {
	all = slices.CompactFunc(all, func(a, b Version) bool { return a.Text == b.Text })
	return put(h, fileKind, key(path), versions(all), lists.Map(all, func(v Version) cache.Blob { return v.Text }))
}

// keep returns the stored text of a file that had the content sum, noting it if it is new.
func (h *History) keep(path string, sum digest.Sum) (cache.Blob, bool) {
	if all := h.Versions(path); len(all) > 0 && all[len(all)-1].Text.Sum == sum {
		if blob, ok := h.stored(sum); ok {
			return blob, true
		}
	}
	if now, ok := h.See(path); ok && now.Text.Sum == sum {
		return now.Text, true
	}
	return h.stored(sum)
}
