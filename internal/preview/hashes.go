package preview

import (
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// hashMap maps the hash of a function from the faster compiler to its hash from the real one. They
// often differ: NVRTC addresses shared memory with 64 bits, and nvcc with 32. It is never altered.
type hashMap map[digest.Sum]digest.Sum

// maxHashes bounds the memory of a kernel that is edited for days.
const maxHashes = 4096

func (m hashMap) hasReal(hash digest.Sum) bool {
	for _, mapped := range m {
		if mapped == hash {
			return true
		}
	}
	return false
}

// with adds the functions of one source from both compilers. They agree if they have the same
// resources, and each changed just when the other did.
func (m hashMap) with(drafted *gpubin.Binary, real []model.Delta) (more hashMap, agree bool) {
	if real = model.Unchanged(real); len(real) != len(drafted.Functions) {
		return m, false
	}
	more = hashMap{}
	for i, d := range drafted.Functions {
		r := real[i]
		mapped, known := m[d.Hash]
		if d.Symbol != r.Symbol || d.Registers != r.Registers || d.Spills != r.Spills || d.Shared != r.Shared || d.Stack != r.Stack ||
			known && mapped != r.Hash || !known && m.hasReal(r.Hash) {
			return m, false
		}
		more[d.Hash] = r.Hash
	}
	if len(m) < maxHashes {
		maps.Copy(more, m)
	}
	return more, true
}

// translate makes a draft comparable with the real build before it. It cannot if that build has a
// function which the faster compiler never saw.
func (m hashMap) translate(drafted, before *gpubin.Binary) (now *gpubin.Binary, comparable bool) {
	if before == nil || slices.ContainsFunc(before.Functions, func(f model.Function) bool { return !m.hasReal(f.Hash) }) {
		return nil, false
	}
	now = &gpubin.Binary{Functions: slices.Clone(drafted.Functions)}
	for i, f := range now.Functions {
		if mapped, known := m[f.Hash]; known {
			now.Functions[i].Hash = mapped
		}
	}
	return now, true
}
