package history

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxBuilds is about an afternoon of tuning one kernel.
const maxBuilds = 32

type payload interface {
	versions | Mark | Kernel | Inputs | gpubin.Binary
}

// Kernel is the history of one kernel.
type Kernel struct {
	// Builds are its good results, oldest first. Each has other inputs than the one before it.
	Builds []Build `json:"builds"`
	// Failure is set while its latest attempt is one that failed.
	Failure *Failure `json:"failure,omitempty"`
}

// Last returns the latest good build, or nil.
func (k Kernel) Last() *Build { return k.back(1) }

// Previous returns the build before the latest, or nil.
func (k Kernel) Previous() *Build { return k.back(2) }

func (k Kernel) back(n int) *Build {
	if len(k.Builds) < n {
		return nil
	}
	return &k.Builds[len(k.Builds)-n]
}

// Build is one good result.
type Build struct {
	Number  int           `json:"number"` // from 1
	Time    time.Time     `json:"time"`
	Outcome model.Outcome `json:"outcome"`
	Reason  string        `json:"reason"`
	Inputs  digest.Sum    `json:"inputs"` // see History.Inputs
	// Host fingerprints its host side: see engine.Result. It is zero where that is unknown, or there is none.
	Host digest.Sum `json:"host,omitzero"`
	// Key and Artifact are in the main cache, which may have evicted them.
	Key        cache.Key     `json:"key"`
	Artifact   cache.Blob    `json:"artifact"`
	Duration   time.Duration `json:"duration"`
	PeakMemory int64         `json:"peak_memory"`
}

// Shown returns the part of a build that people see.
func (b Build) Shown() model.Build {
	return model.Build{Number: b.Number, Time: b.Time, Outcome: b.Outcome, Reason: b.Reason}
}

// Failure is an attempt that failed. It is only ever shown: the engine decides whether to try again.
type Failure struct {
	Time   time.Time  `json:"time"`
	Reason string     `json:"reason"`
	Inputs digest.Sum `json:"inputs"`
	Log    []byte     `json:"log"`             // its start
	Blame  *Blame     `json:"blame,omitempty"` // set for a guessed command
}

// Blame says why a guessed command failed.
type Blame struct {
	Guess bool   `json:"guess"` // false: the user's edit broke it
	Lack  string `json:"lack"`  // what the command seems to lack, if that is known
}

// Inputs is what one attempt was made from.
type Inputs struct {
	Recipe []string `json:"recipe"` // see engine.Request.Recipe
	// Sources holds the text of the project's files that it read, by absolute path: see History.Text.
	Sources map[string]cache.Blob `json:"sources"`
	Inside  cache.Blob            `json:"inside"`
	Outside cache.Blob            `json:"outside"`
}

// Identify names the inputs of an attempt.
func Identify(recipe []string, rec *record.Record) digest.Sum {
	return digest.OfFields(append(slices.Clip(recipe), rec.Identity().String())...)
}

// Kernel returns a kernel's history, which is empty if it was never built.
func (h *History) Kernel(name string) Kernel {
	k, _ := get[Kernel](h, kernelKind, key(name))
	return k
}

// Inputs returns the inputs that Identify named.
func (h *History) Inputs(id digest.Sum) (Inputs, bool) {
	return get[Inputs](h, inputsKind, cache.Key(id))
}

// Record returns all that an attempt depended on.
func (h *History) Record(in Inputs) (*record.Record, error) {
	var rec record.Record
	for facts, blob := range map[*[]record.Fact]cache.Blob{&rec.Inside: in.Inside, &rec.Outside: in.Outside} {
		data, err := h.store.ReadBlob(blob)
		if err == nil {
			*facts, err = record.Decode(data, record.PathMap{})
		}
		if err != nil {
			return nil, err
		}
	}
	return &rec, nil
}

// KeepInputs stores what an attempt was made from, and notes the versions of its files.
func (h *History) KeepInputs(recipe []string, rec *record.Record) (err error) {
	in := Inputs{Recipe: recipe, Sources: map[string]cache.Blob{}}
	for _, f := range rec.Inside {
		if f.Kind == record.Source || f.Kind == record.Data {
			path := filesys.Real(f.Path)
			if text, ok := h.keep(path, f.Sum); ok {
				in.Sources[path] = text
			}
		}
	}
	if in.Inside, err = h.store.PutBlob(record.Encode(rec.Inside, record.PathMap{}), ""); err != nil {
		return err
	}
	if in.Outside, err = h.store.PutBlob(record.Encode(rec.Outside, record.PathMap{}), ""); err != nil {
		return err
	}
	return put(h, inputsKind, cache.Key(Identify(recipe, rec)), in, append(slices.Collect(maps.Values(in.Sources)), in.Inside, in.Outside))
}

// AddBuild appends a build, unless the latest has the same inputs and artifact. It returns the new history.
func (h *History) AddBuild(name string, b Build) (Kernel, error) {
	return h.update(name, func(k *Kernel) {
		k.Failure, b.Number, b.Time = nil, 1, time.Now()
		if last := k.Last(); last != nil && last.Inputs == b.Inputs && last.Artifact == b.Artifact {
			last.Key, last.Host = b.Key, b.Host
			return
		} else if last != nil {
			b.Number = last.Number + 1
		}
		k.Builds = append(k.Builds[max(len(k.Builds)+1-maxBuilds, 0):], b)
	})
}

// SetFailure notes that a kernel's latest attempt failed. It returns the new history.
func (h *History) SetFailure(name string, f Failure) (Kernel, error) {
	const maxLog = 1 << 20
	f.Time, f.Log = time.Now(), lists.First(f.Log, maxLog)
	return h.update(name, func(k *Kernel) { k.Failure = &f })
}

func (h *History) update(name string, change func(*Kernel)) (Kernel, error) {
	var k Kernel
	changed := false
	err := h.locked(key(name), func() error {
		k, changed = h.Kernel(name), true
		change(&k)
		return put(h, kernelKind, key(name), k, nil)
	})
	if !changed { // A history that cannot be written still gives the right comparison.
		k = h.Kernel(name)
		change(&k)
	}
	return k, err
}

// Code is gpubin.ReadOutput for an artifact. path is read only if this version of the reader has not seen it.
func (h *History) Code(artifact cache.Blob, path string, by gpubin.Producer) (*gpubin.Binary, error) {
	id := key(artifact.Sum.String(), strconv.Itoa(gpubin.HashVersion), string(by))
	return h.readCode(id, func() (*gpubin.Binary, error) { return gpubin.ReadOutput(path, by) })
}

// CodeOfFile is gpubin.ReadFile for a file that someone else wrote. version must change whenever the file does.
func (h *History) CodeOfFile(path, version string) (*gpubin.Binary, error) {
	id := key(path, version, strconv.Itoa(gpubin.HashVersion))
	return h.readCode(id, func() (*gpubin.Binary, error) { return gpubin.ReadFile(path) })
}

// readCode calls read only if the history does not have its answer.
func (h *History) readCode(id cache.Key, read func() (*gpubin.Binary, error)) (*gpubin.Binary, error) {
	if code, ok := get[gpubin.Binary](h, codeKind, id); ok {
		return &code, nil
	}
	code, err := read()
	if err == nil {
		_ = put(h, codeKind, id, *code, nil) // It can be read again.
	}
	return code, err
}
