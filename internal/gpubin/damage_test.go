//go:build !quick

package gpubin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime/metrics"
	"testing"
)

// readDamaged fails if Read panics, gives nothing, or allocates far more than the input accounts for.
func readDamaged(t *testing.T, data []byte) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	original, before := bytes.Clone(data), allocated()
	b, err := Read(data)
	if (b == nil) == (err == nil) {
		t.Errorf("got %v and %v", b, err)
	}
	if used := allocated() - before; used > 64<<20+1000*uint64(len(data)) {
		t.Errorf("%d bytes of input took %d", len(data), used)
	}
	if !bytes.Equal(data, original) {
		t.Error("the input was changed")
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(readDamaged)
}

func TestRandomDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, seed := range seeds(t) {
		for range damageRounds {
			data := bytes.Clone(seed)
			for range 1 + random.IntN(8) {
				value := []uint32{0, 1, 0x7fffffff, 0xffffffff, random.Uint32(), random.Uint32N(256)}[random.IntN(6)]
				binary.LittleEndian.PutUint32(data[4*random.IntN(len(data)/4):], value)
			}
			readDamaged(t, data)
		}
	}
}

// damageRounds keeps the test to a second or two. FuzzRead goes further.
const damageRounds = 40

// A file that is still being written must not pass for one with less code, or none.
func TestACutFileIsAnError(t *testing.T) {
	for _, path := range []string{
		build(t, kernels(t), nvccCubin), build(t, kernels(t), nvccObject), build(t, kernels(t), nvccFatbin),
		build(t, kernels(t), hipccBundle), build(t, shader, glslc),
	} {
		data := contents(t, path)
		for _, size := range []int{len(data) / 8, len(data) / 2, len(data) * 3 / 4} {
			if _, err := Read(data[:size]); err == nil || errors.Is(err, ErrNoDeviceCode) {
				t.Errorf("%s cut to %d bytes: %v", path, size, err)
			}
		}
	}
}

func BenchmarkReadCubin(b *testing.B) {
	data := contents(b, build(b, kernels(b), nvccCubin))
	for b.Loop() {
		if _, err := Read(data); err != nil {
			b.Fatal(err)
		}
	}
}
