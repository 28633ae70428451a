package remote

import (
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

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

// encode writes an ActionResult, as bazel-remote takes nothing else. kdev reads only its stdout.
// The output files let a server keep the blobs with the entry, and answer 404 once one is gone.
func (a action) encode(ref cache.Ref) (message []byte) {
	for _, o := range a.Files {
		sized := protowire.AppendTag(appendField(nil, digestHash, []byte(o.SHA256.String())), digestSizeBytes, protowire.VarintType)
		sized = protowire.AppendVarint(sized, uint64(o.Size))
		message = appendField(message, resultOutputFiles, appendField(appendField(nil, filePath, []byte(o.Sum.String())), fileDigest, sized))
	}
	body, _ := json.Marshal(a) // Plain data cannot fail.
	seal := sealOf(ref, body)
	return appendField(message, resultStdoutRaw, append(seal[:], body...))
}

// sealOf covers the address too, so that an answer meant for another key is not believed.
func sealOf(ref cache.Ref, body []byte) digest.Sum {
	return digest.OfFields(actionPath(ref), string(body))
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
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
func findField(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			return value
		}
		message = message[size:]
	}
}
