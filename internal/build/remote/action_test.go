package remote

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

var (
	someRef    = cache.Ref{Kind: cache.Result, Key: cache.Key{1}}
	someAction = action{Data: []byte("{}"), Files: []output{{cache.Blob{Sum: digest.Sum{0xaa}, Size: 300, Ext: ".cubin"}, digest.Sum{0xbb}}}}
)

func TestActionIsAnActionResult(t *testing.T) {
	zeros := strings.Repeat("0", 62)
	// output_files { path: "aa0…" digest { hash: "bb0…" size_bytes: 300 } } stdout_raw: …
	want := "\x12\x89\x01" + "\x0a\x40aa" + zeros + "\x12\x45" + "\x0a\x40bb" + zeros + "\x10\xac\x02" + "\x2a"
	if got := someAction.encode(someRef); !bytes.HasPrefix(got, []byte(want)) {
		t.Errorf("got %q, want it to start with %q", got, want)
	}
}

func TestActionSurvivesWhatAServerAdds(t *testing.T) {
	// execution_metadata { worker: "w" }, as bazel-remote adds, then exit_code and a field of each fixed size.
	added := []byte("\x4a\x03\x0a\x01w" + "\x20\x00" + "\x7d1234" + "\x7912345678")
	if got, ok := decodeAction(someRef, slices.Concat(added, someAction.encode(someRef), added)); !ok || !reflect.DeepEqual(got, someAction) {
		t.Errorf("got %v, %v", got, ok)
	}
}

func TestDamageNeverGivesAnotherAction(t *testing.T) {
	message := someAction.encode(someRef)
	for i := range message {
		if _, ok := decodeAction(someRef, message[:i]); ok {
			t.Errorf("took the first %d bytes", i)
		}
		for bit := range 8 {
			message[i] ^= 1 << bit
			if got, ok := decodeAction(someRef, message); ok && !reflect.DeepEqual(got, someAction) {
				t.Errorf("bit %d of byte %d gave %v", bit, i, got)
			}
			message[i] ^= 1 << bit
		}
	}
}

func TestActionNamesOnlyBlobsThatTheCacheCanHold(t *testing.T) {
	for _, blob := range []cache.Blob{{Size: -1}, {Size: maxBlobSize + 1}, {Ext: "./../x"}} {
		if _, ok := decodeAction(someRef, action{Files: []output{{Blob: blob}}}.encode(someRef)); ok {
			t.Errorf("took %v", blob)
		}
	}
}
