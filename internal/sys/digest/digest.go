// Package digest names content by its BLAKE3 hash.
package digest

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/blake3"
)

// Sum is a BLAKE3-256 hash. Its text form is 64 hex digits.
type Sum [32]byte

// Of hashes data.
func Of(data []byte) Sum { return blake3.Sum256(data) }

// OfFields hashes a list of strings so that no two lists collide by concatenation.
func OfFields(fields ...string) Sum {
	size := 0
	for _, f := range fields {
		size += len(f) + binary.MaxVarintLen32
	}
	var small [1024]byte // Most lists fit on the stack.
	buf := slices.Grow(small[:0], size)
	for _, f := range fields {
		buf = append(binary.AppendUvarint(buf, uint64(len(f))), f...)
	}
	return Of(buf)
}

// Name is a file name that stands for a list of strings.
func Name(fields ...string) string { return OfFields(fields...).String()[:32] }

// OfFile hashes a file without holding it in memory.
func OfFile(path string) (Sum, error) {
	f, err := os.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer func() { _ = f.Close() }()
	h := blake3.New()
	if _, err := io.Copy(h, f); err != nil {
		return Sum{}, err
	}
	return Sum(h.Sum(nil)), nil
}

// IsZero reports whether s was never set.
func (s Sum) IsZero() bool { return s == Sum{} }

func (s Sum) String() string { return hex.EncodeToString(s[:]) }

// Short is a prefix for people to read.
func (s Sum) Short() string { return hex.EncodeToString(s[:6]) }

// MarshalText implements encoding.TextMarshaler.
func (s Sum) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Sum) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return fmt.Errorf("a hash has %d hex digits, not %d", hex.EncodedLen(len(s)), len(text))
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// Stream hashes many small pieces. BLAKE3 is only fast on large blocks, so it buffers them.
type Stream struct {
	hasher *blake3.Hasher
	buf    []byte
}

const streamBlock = 32 << 10

// Bytes adds a delimited field.
func (s *Stream) Bytes(field []byte) {
	if s.buf == nil {
		s.buf = make([]byte, 0, 1024)
	}
	s.buf = append(binary.AppendUvarint(s.buf, uint64(len(field))), field...)
	if len(s.buf) >= streamBlock {
		s.flush()
	}
}

// Text adds a delimited field.
func (s *Stream) Text(field string) { s.Bytes([]byte(field)) }

// Int adds a number.
func (s *Stream) Int(n int) { s.buf = binary.AppendVarint(s.buf, int64(n)) }

// Sum is the hash of all that was added.
func (s *Stream) Sum() Sum {
	if s.hasher == nil { // A hasher takes more memory than most streams.
		return Of(s.buf)
	}
	s.flush()
	return Sum(s.hasher.Sum(nil))
}

func (s *Stream) flush() {
	if s.hasher == nil {
		s.hasher = blake3.New()
	}
	_, _ = s.hasher.Write(s.buf) // Hashing cannot fail.
	s.buf = s.buf[:0]
}
