package workspace

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

func TestAServerStartsWhileACommandLooksForOne(t *testing.T) {
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		path := serverFile(store, "/p").Path
		looking := flock.New(path + ".lock")
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || looking.RLock() != nil {
			t.Fatal("cannot take the lock")
		}
		time.AfterFunc(lookTime/10, func() { _ = looking.Close() })
		release, err := Announce(store, "/p", Server{URL: "http://localhost"})
		if err != nil {
			t.Fatal(err)
		}
		defer release()
		if _, err := Announce(store, "/p", Server{}); err == nil {
			t.Error("a second server started")
		}
	})
}
