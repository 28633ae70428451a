package gpubin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxImage bounds one image in memory. The largest cubins in vendor libraries are a tenth of it.
const maxImage = 1 << 30

var (
	errTruncated = errors.New("a part lies beyond the end of the data")
	errOverlap   = errors.New("parts overlap")
	errTooLarge  = fmt.Errorf("an image is larger than the limit of %d MiB", maxImage>>20)
)

// span is a range of a file or of memory. A file's bytes are read only when asked for.
type span struct {
	file         io.ReaderAt
	data         []byte
	offset, size uint64
}

func spanOf(data []byte) span { return span{data: data, size: uint64(len(data))} }

func (s span) slice(offset, size uint64) (span, error) {
	if offset > s.size || size > s.size-offset {
		return span{}, errTruncated
	}
	s.offset, s.size = s.offset+offset, size
	return s, nil
}

// from is what follows offset: nothing, if that is past the end.
func (s span) from(offset uint64) span {
	offset = min(offset, s.size)
	s.offset, s.size = s.offset+offset, s.size-offset
	return s
}

// read gives bytes that the caller must not change.
func (s span) read(offset, size uint64) ([]byte, error) {
	part, err := s.slice(offset, size)
	switch {
	case err != nil:
		return nil, err
	case size > maxImage:
		return nil, errTooLarge
	case s.file == nil:
		return s.data[part.offset : part.offset+size : part.offset+size], nil
	}
	data := make([]byte, size)
	if _, err := s.file.ReadAt(data, int64(part.offset)); err != nil {
		return nil, err
	}
	return data, nil
}

// head reads up to limit bytes from the start.
func (s span) head(limit uint64) ([]byte, error) { return s.read(0, min(limit, s.size)) }

func (s span) all() ([]byte, error) { return s.read(0, s.size) }

// budget keeps work linear when damaged tables name the same bytes many times.
type budget struct{ left uint64 }

func (b *budget) spend(size uint64) error {
	if size > b.left {
		return errOverlap
	}
	b.left -= size
	return nil
}

// All the formats are little-endian. Callers check lengths.

func u16(b []byte, at int) uint64 { return uint64(binary.LittleEndian.Uint16(b[at:])) }
func u32(b []byte, at int) uint64 { return uint64(binary.LittleEndian.Uint32(b[at:])) }
func u64(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at:]) }

func roundUp[T int | uint64](n, unit T) T { return (n + unit - 1) / unit * unit }
