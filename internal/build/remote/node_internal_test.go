package remote

import (
	"context"
	"io"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

func TestTheReplyToACancelledAskIsNotTakenForTheNext(t *testing.T) {
	n := &node{sender: sender{to: io.Discard}, replies: make(chan parcel, 2)}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	n.Fetch(cancelled, cache.Manifest, cache.Key{1})
	n.replies <- parcel{Entry: cache.Entry{Data: []byte("first")}}
	n.replies <- parcel{Entry: cache.Entry{Data: []byte("second")}}
	if entry, _ := n.Fetch(t.Context(), cache.Manifest, cache.Key{2}); string(entry.Data) != "second" {
		t.Errorf("got %q", entry.Data)
	}
}
