package rebuild

import (
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// twins maps the hash of a function from the faster compiler to its hash from the real one. They
// often differ: NVRTC addresses shared memory with 64 bits, and nvcc with 32. It is never altered.
type twins map[digest.Sum]digest.Sum

// maxTwins bounds the memory of a kernel that is edited for days.
const maxTwins = 4096

func (t twins) hasReal(hash digest.Sum) bool {
	for _, twin := range t {
		if twin == hash {
			return true
		}
	}
	return false
}

// with adds the functions of one source from both compilers. They agree if they have the same
// resources, and each changed just when the other did.
func (t twins) with(drafted *gpubin.Binary, real []model.Delta) (more twins, agree bool) {
	if real = model.Unchanged(real); len(real) != len(drafted.Functions) {
		return t, false
	}
	more = twins{}
	for i, d := range drafted.Functions {
		r := real[i]
		twin, known := t[d.Hash]
		if d.Symbol != r.Symbol || d.Registers != r.Registers || d.Spills != r.Spills || d.Shared != r.Shared || d.Stack != r.Stack ||
			known && twin != r.Hash || !known && t.hasReal(r.Hash) {
			return t, false
		}
		more[d.Hash] = r.Hash
	}
	if len(t) < maxTwins {
		maps.Copy(more, t)
	}
	return more, true
}

// translate makes a draft comparable with the real build before it. It cannot if that build has a
// function which the faster compiler never saw.
func (t twins) translate(drafted, before *gpubin.Binary) (now *gpubin.Binary, comparable bool) {
	if before == nil || slices.ContainsFunc(before.Functions, func(f model.Function) bool { return !t.hasReal(f.Hash) }) {
		return nil, false
	}
	now = &gpubin.Binary{Functions: slices.Clone(drafted.Functions)}
	for i, f := range now.Functions {
		if twin, known := t[f.Hash]; known {
			now.Functions[i].Hash = twin
		}
	}
	return now, true
}
