package cache

import (
	"encoding/binary"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// An entry's file is a checksum, the body's length, and the body: the number of blobs, each blob
// (hash, size, extension's length, extension), then the payload. Numbers are big-endian.
const (
	sumSize    = len(digest.Sum{})
	headerSize = sumSize + 8
	blobFixed  = sumSize + 8 + 1
)

// checksum covers the name too, so a file that lands under another key is not believed.
func checksum(ref Ref, body []byte) digest.Sum {
	content := digest.Of(body)
	return digest.OfFields(string(ref.Kind), string(ref.Key[:]), string(content[:]))
}

func encodeEntry(ref Ref, e Entry) []byte {
	out := make([]byte, headerSize, headerSize+4+len(e.Blobs)*(blobFixed+maxExt)+len(e.Data))
	out = binary.BigEndian.AppendUint32(out, uint32(len(e.Blobs)))
	for _, b := range e.Blobs {
		out = binary.BigEndian.AppendUint64(append(out, b.Sum[:]...), uint64(b.Size))
		out = append(append(out, byte(len(b.Ext))), b.Ext...)
	}
	out = append(out, e.Data...)
	sum := checksum(ref, out[headerSize:])
	copy(out, sum[:])
	binary.BigEndian.PutUint64(out[sumSize:], uint64(len(out)-headerSize))
	return out
}

// decodeEntry returns the entry, or what is wrong with it.
func decodeEntry(ref Ref, raw []byte) (Entry, Damage) {
	if len(raw) < headerSize || uint64(len(raw)-headerSize) < binary.BigEndian.Uint64(raw[sumSize:]) {
		return Entry{}, Truncated
	}
	body := raw[headerSize:]
	if len(body) < 4 || uint64(len(body)) != binary.BigEndian.Uint64(raw[sumSize:]) || checksum(ref, body) != digest.Sum(raw) {
		return Entry{}, Altered
	}
	var e Entry
	count, rest := binary.BigEndian.Uint32(body), body[4:]
	for range count {
		if len(rest) < blobFixed || len(rest) < blobFixed+int(rest[blobFixed-1]) {
			return Entry{}, Altered
		}
		end := blobFixed + int(rest[blobFixed-1])
		b := Blob{Sum: digest.Sum(rest), Size: int64(binary.BigEndian.Uint64(rest[sumSize:])), Ext: string(rest[blobFixed:end])}
		if !ValidExt(b.Ext) {
			return Entry{}, Outside
		}
		e.Blobs, rest = append(e.Blobs, b), rest[end:]
	}
	e.Data = rest
	return e, ""
}
