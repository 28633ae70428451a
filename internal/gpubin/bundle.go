package gpubin

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
)

// The containers of clang's offloading drivers.
const (
	bundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	compressedBundleMagic = "CCOB"
	offloadMagic          = "\x10\xff\x10\xad"

	// maxTargetID is far above the longest triple with a processor and its features.
	maxTargetID = 1024
)

// bundleArch finds the target in an id like "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+".
func bundleArch(id string) string {
	if at := max(strings.Index(id, "-gfx"), strings.Index(id, "-sm_")); at >= 0 {
		return id[at+1:]
	}
	return ""
}

// unpackBundle visits the images of the bundle that s starts with, and returns its size.
func (u unpacker) unpackBundle(s span) (uint64, error) {
	const entrySize = 24
	count, err := s.read(uint64(len(bundleMagic)), 8)
	if err != nil {
		return 0, err
	}
	at, end, content := uint64(len(bundleMagic)+8), uint64(0), uint64(0)
	for range u64(count, 0) {
		entry, err := s.read(at, entrySize)
		if err != nil {
			return 0, err
		}
		id, idErr := s.read(at+entrySize, min(u64(entry, 16), maxTargetID))
		part, err := s.slice(u64(entry, 0), u64(entry, 8))
		if err := cmp.Or(idErr, err); err != nil {
			return 0, err
		}
		at += entrySize + uint64(len(id))
		end, content = max(end, u64(entry, 0)+part.size), content+part.size
		if content > end || part.size > 0 && u64(entry, 0) < at {
			return 0, errOverlap
		}
		if !hasMagic(id, "host-") {
			u.arch = bundleArch(string(id))
			if err := u.unpackMember(part); err != nil {
				return 0, err
			}
		}
	}
	return max(at, end), nil
}

func (u unpacker) unpackCompressedBundle(s span) (uint64, error) {
	h, err := s.read(0, 32)
	if err != nil {
		return 0, err
	}
	var headerSize, total, size uint64
	switch version := u16(h, 4); version {
	case 1: // It has no total size, so it must be last.
		headerSize, total, size = 20, s.size, u32(h, 8)
	case 2:
		headerSize, total, size = 24, u32(h, 8), u32(h, 12)
	case 3:
		headerSize, total, size = 32, u64(h, 8), u64(h, 16)
	default:
		return 0, fmt.Errorf("version %d is newer than this kdev reads", version)
	}
	packed, err := s.read(headerSize, total-headerSize)
	if err != nil {
		return 0, err
	}
	expand := expandZstd
	if u16(h, 6) == 0 {
		expand = expandZlib
	}
	data, err := expand(packed, size)
	if err != nil {
		return 0, err
	}
	return total, u.unpackMember(spanOf(data))
}

// unpackOffloadBinary reads what --offload-new-driver embeds: one image and a table of strings about it.
func (u unpacker) unpackOffloadBinary(s span) (uint64, error) {
	const headerSize, entrySize, maxStrings = 32, 40, 64
	h, err := s.read(0, headerSize)
	if err != nil {
		return 0, err
	}
	if version := u32(h, 4); version != 1 {
		return 0, fmt.Errorf("version %d is newer than this kdev reads", version)
	}
	if s, err = s.slice(0, u64(h, 8)); err != nil {
		return 0, err
	}
	entry, err := s.read(u64(h, 16), entrySize)
	if err != nil {
		return 0, err
	}
	pairs, pairsErr := s.read(u64(entry, 8), 16*min(u64(entry, 16), maxStrings))
	part, err := s.slice(u64(entry, 24), u64(entry, 32))
	if err := cmp.Or(pairsErr, err); err != nil {
		return 0, err
	}
	for ; len(pairs) > 0; pairs = pairs[16:] {
		key, keyErr := s.from(u64(pairs, 0)).head(maxTargetID)
		value, err := s.from(u64(pairs, 8)).head(maxTargetID)
		if err := cmp.Or(keyErr, err); err != nil {
			return 0, err
		}
		if hasMagic(key, "arch\x00") {
			value, _, _ = bytes.Cut(value, []byte{0})
			u.arch = string(value)
		}
	}
	return s.size, u.unpackMember(part)
}
