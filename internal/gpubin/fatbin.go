package gpubin

import (
	"fmt"
)

const (
	fatbinMagic           = "\x50\xed\x55\xba"
	fatbinHeaderSize      = 16
	fatbinEntryHeaderSize = 64

	fatbinPTX   = 1
	fatbinCubin = 2

	fatbinLZ4  = 0x2000
	fatbinZstd = 0x8000
)

type fatbinEntry struct {
	kind, arch, flags, packedSize, size uint64
	payload                             span
}

// unpackFatbin visits the images of the fatbin that s starts with, and returns its size.
func (u unpacker) unpackFatbin(s span) (uint64, error) {
	header, err := s.read(0, fatbinHeaderSize)
	if err != nil {
		return 0, err
	}
	headerSize := max(u16(header, 6), fatbinHeaderSize)
	body, err := s.slice(headerSize, u64(header, 8))
	if err != nil {
		return 0, err
	}
	entries, err := fatbinEntries(body)
	if err != nil {
		return 0, err
	}
	hasSASS := map[uint64]bool{}
	for _, e := range entries {
		hasSASS[e.arch] = hasSASS[e.arch] || e.kind == fatbinCubin
	}
	for _, e := range entries {
		u.fallback = e.kind == fatbinPTX && hasSASS[e.arch]
		if err := u.unpackFatbinEntry(e); err != nil {
			return 0, err
		}
	}
	return headerSize + body.size, nil
}

func fatbinEntries(s span) ([]fatbinEntry, error) {
	var entries []fatbinEntry
	for s.size > 0 {
		h, err := s.read(0, fatbinEntryHeaderSize)
		if err != nil {
			return nil, err
		}
		headerSize := u32(h, 4)
		if headerSize < fatbinEntryHeaderSize {
			return nil, errOverlap
		}
		payload, err := s.slice(headerSize, u64(h, 8))
		if err != nil {
			return nil, err
		}
		entries = append(entries, fatbinEntry{
			kind: u16(h, 0), packedSize: u32(h, 16), arch: u32(h, 28), flags: u64(h, 40), size: u64(h, 56), payload: payload,
		})
		s = s.from(headerSize + payload.size)
	}
	return entries, nil
}

func (u unpacker) unpackFatbinEntry(e fatbinEntry) error {
	if e.kind != fatbinPTX && e.kind != fatbinCubin {
		u.arch = fmt.Sprintf("lto_%d", e.arch)
		return u.emit(ltoFormat, e.payload)
	}
	if e.flags&(fatbinLZ4|fatbinZstd) != 0 {
		packed, err := e.payload.read(0, e.packedSize)
		if err != nil {
			return err
		}
		expand := expandZstd
		if e.flags&fatbinLZ4 != 0 {
			expand = expandLZ4
		}
		data, err := expand(packed, e.size)
		if err != nil {
			return err
		}
		e.payload = spanOf(data)
	}
	if e.kind == fatbinPTX {
		return u.emit(ptxFormat, e.payload)
	}
	return u.emit(cubinFormat, e.payload)
}
