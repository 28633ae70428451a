package remote

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// actionFormat is part of every address, so two formats share a server without meeting.
const actionFormat = "kdev action 1"

// action is a cache entry as a server holds it under /ac/.
type action struct {
	Data  []byte   `json:"data"`
	Files []output `json:"files"`
}

// output is a blob, and its name under /cas/.
type output struct {
	cache.Blob
	SHA256 digest.Sum `json:"sha256"`
}

func actionPath(ref cache.Ref) string {
	return "ac/" + digest.OfFields(actionFormat, string(ref.Kind), ref.Key.String()).String()
}

func (o output) path() string { return "cas/" + o.SHA256.String() }

// The numbers of the fields in Bazel's remote_execution.proto.
const (
	resultOutputFiles = 2
	resultStdoutRaw   = 5
	filePath          = 1
	fileDigest        = 2
	digestHash        = 1
	digestSizeBytes   = 2
)

// The wire types of protocol buffers.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// encode writes an ActionResult, as bazel-remote takes nothing else. kdev reads only its stdout.
// The output files let a server keep the blobs with the entry, and answer 404 once one is gone.
func (a action) encode(ref cache.Ref) (message []byte) {
	for _, o := range a.Files {
		sized := binary.AppendUvarint(append(field(digestHash, []byte(o.SHA256.String())), digestSizeBytes<<3|wireVarint), uint64(o.Size))
		message = append(message, field(resultOutputFiles, append(field(filePath, []byte(o.Sum.String())), field(fileDigest, sized)...))...)
	}
	body, _ := json.Marshal(a) // Plain data cannot fail.
	seal := sealOf(ref, body)
	return append(message, field(resultStdoutRaw, append(seal[:], body...))...)
}

// sealOf covers the address too, so that an answer meant for another key is not believed.
func sealOf(ref cache.Ref, body []byte) digest.Sum {
	return digest.OfFields(actionPath(ref), string(body))
}

func field(number byte, value []byte) []byte {
	return append(binary.AppendUvarint([]byte{number<<3 | wireBytes}, uint64(len(value))), value...)
}

func decodeAction(ref cache.Ref, message []byte) (a action, ok bool) {
	const sealSize = len(digest.Sum{})
	sealed := findField(message, resultStdoutRaw)
	if len(sealed) < sealSize || digest.Sum(sealed) != sealOf(ref, sealed[sealSize:]) || json.Unmarshal(sealed[sealSize:], &a) != nil {
		return action{}, false
	}
	return a, !slices.ContainsFunc(a.Files, func(o output) bool { return o.Size < 0 || o.Size > maxBlobSize || !cache.ValidExt(o.Ext) })
}

// findField passes over the fields that a server may add. It returns nil for a damaged message.
func findField(message []byte, number uint64) []byte {
	for {
		tag, n := binary.Uvarint(message)
		if n <= 0 {
			return nil
		}
		message = message[n:]
		var size uint64
		switch value, n := binary.Uvarint(message); {
		case tag&7 == wireFixed64:
			size = 8
		case tag&7 == wireFixed32:
			size = 4
		case tag&7 == wireVarint && n > 0:
			size = uint64(n)
		case tag&7 == wireBytes && n > 0:
			size, message = value, message[n:]
		default:
			return nil
		}
		if size > uint64(len(message)) {
			return nil
		}
		if tag == number<<3|wireBytes {
			return message[:size]
		}
		message = message[size:]
	}
}
